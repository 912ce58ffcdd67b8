// The baseline: the findings that a project has accepted for now. It holds no messages, since one may quote a secret.
import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { z } from 'zod';
import type { WorkflowContext } from '../../adviser/context.ts';
import { UsageError } from '../../lib/errors.ts';
import { FileTransaction } from '../../lib/file-transaction.ts';
import { parseObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { subtract } from '../diff-policy/lists.ts';
import { checkFolder } from '../workspace-files.ts';
import type { ScanFindings, SecurityFinding } from './findings.ts';

const DEFAULT_FILE = '.tiergate/security-baseline.json';
const MAX_MIB = 16;

const entrySchema = z.looseObject({
  fingerprint: z.string().regex(/^[0-9a-f]{32}$/),
  tool: z.string(),
  rule: z.string(),
  path: z.string().nullable(),
});
const baselineSchema = z.object({ version: z.literal(1), findings: z.array(entrySchema) });

export interface SecurityBaseline {
  file: string;
  entries: z.infer<typeof entrySchema>[];
}

export interface ClassifiedFinding extends Omit<SecurityFinding, 'suppressed'> {
  status: 'new' | 'baseline' | 'suppressed';
}

/** A file that the user names must exist, unless it is about to be written. */
export function readBaseline({ root, directory }: WorkflowContext, named?: string, isUpdate = false): SecurityBaseline {
  if (named === undefined) checkFolder(root, dirname(DEFAULT_FILE));
  const file = named === undefined ? join(root, DEFAULT_FILE) : resolve(directory, named);
  if (!existsSync(file) && (named === undefined || isUpdate)) return { file, entries: [] };
  const json = parseObject(readTextFile(file, MAX_MIB));
  const { data, error } = baselineSchema.safeParse(json);
  if (data) return { file, entries: data.findings };
  const [issue] = error.issues;
  const problem = json ? `${issue?.path.join('.')}: ${issue?.message}` : 'it is not one JSON object';
  throw new UsageError(
    `${file} is not a baseline (${problem}). Restore it, or delete it and write it again with --update-baseline.`,
  );
}

/** Replaces the entries of the tools that ran. An entry that stays keeps whatever a person has added to it. */
export function updateBaseline({ file, entries }: SecurityBaseline, scan: ScanFindings): SecurityBaseline {
  const toKey = ({ fingerprint }: { fingerprint: string }) => fingerprint;
  const found = scan.findings.flatMap(({ fingerprint, tool, rule, path, suppressed }) =>
    suppressed ? [] : { fingerprint, tool, rule, path },
  );
  const gone = new Set(subtract(entries, found, toKey).filter(({ tool }) => scan.tools.includes(tool)));
  const next = [...entries.filter((entry) => !gone.has(entry)), ...subtract(found, entries, toKey)];
  // One sorted line for each, so that two branches' changes merge.
  const lines = next.map((entry) => `\n    ${JSON.stringify(entry)}`).sort();
  const text = `{\n  "version": 1,\n  "findings": [${lines.join(',')}\n  ]\n}\n`;
  if (Buffer.byteLength(text) > MAX_MIB * 1024 * 1024)
    throw new UsageError(`A baseline of ${next.length} findings would be over ${MAX_MIB} MiB. Narrow the scan.`);
  const transaction = new FileTransaction();
  transaction.write(file, text, 0o644);
  transaction.commit(file);
  return { file, entries: next };
}

/** Each entry accepts one finding, so a second copy of an accepted flaw is new. */
export function classifyFindings(findings: SecurityFinding[], { entries }: SecurityBaseline): ClassifiedFinding[] {
  const open = findings.filter(({ suppressed }) => !suppressed);
  const fresh = new Set(subtract<{ fingerprint: string }>(open, entries, ({ fingerprint }) => fingerprint));
  return findings.map((finding) => {
    const { suppressed, ...rest } = finding;
    return { ...rest, status: suppressed ? 'suppressed' : fresh.has(finding) ? 'new' : 'baseline' };
  });
}
