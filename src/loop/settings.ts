// The schema of .tiergate/loop.yaml. The file comes with a repository, so it may name commands, but no provider or key.
import { join, sep } from 'node:path';
import { z } from 'zod';
import { AGENT_IDS } from '../agents/index.ts';
import { MAX_USD } from '../config/schema.ts';
import { LOOP_FILE, readLoopFile, refuseFlawedCheck } from '../evidence/gate.ts';
import { UsageError } from '../lib/errors.ts';

const text = z.string().trim().min(1);
const texts = z
  .union([z.array(text), text, z.null()])
  .default([])
  .transform((given) => [given ?? []].flat());
const checks = texts.superRefine((scripts, context) => {
  for (const script of scripts) refuseFlawedCheck(script, context);
});
const names = texts.transform((given) => given.flatMap((each) => each.split(/[\s,;]+/)).filter(Boolean));
const variableNames = names.refine(
  (all) => all.every((name) => /^[A-Za-z_]\w*$/.test(name)),
  'must list the names of variables, such as NPM_TOKEN, with no $, * or value.',
);

/**
 * One text may hold several patterns, separated by commas, semicolons, spaces or line breaks. A file name may contain
 * those too, so the whole text and its larger parts also count. An extra pattern only queues more work.
 */
function splitPatterns(written: string): string[] {
  // In a block of lines, people write list marks and comments as they would in YAML.
  const lines = (written.includes('\n') ? written.replace(/^ *- +|(^| )#.*/gm, '') : written).split('\n');
  const parts = (line: string) => line.split(/[,;](?![^{]*})/).map((part) => part.trim());
  const words = (part: string) => (part.startsWith('!') ? [part] : [part, ...part.split(/\s+(?![^{]*})/)]);
  const all = lines.flatMap((line) => [line, ...parts(line).flatMap(words)]);
  const unquoted = all.map((pattern) => pattern.replace(/^["'`]|["'`]$/g, '').replace(/(?<=[{,]) +(?=[^{]*})/g, ''));
  return [...new Set(unquoted)].filter(Boolean);
}

const minutes = z.number().positive().max(1440);

export const loopSchema = z.strictObject({
  worker: z
    .union([z.enum(AGENT_IDS), z.array(z.string()).min(1)], {
      error: `must be one of ${AGENT_IDS.join(', ')}, or a command as a list of texts, such as [node, worker.js].`,
    })
    .default('claude'),
  workerTier: z
    .enum(['opus', 'sonnet', 'cheap'], { error: 'must be opus, sonnet or cheap: Fable never verifies its own work.' })
    .default('sonnet'),
  signals: texts,
  setup: checks,
  gate: checks,
  scanners: checks,
  env: variableNames,
  signalEnv: variableNames,
  protected: texts.transform((given) => given.flatMap(splitPatterns)),
  maxChangedLines: z.int().min(1).default(400),
  ship: text.nullable().default(null),
  notify: text.nullable().default(null),
  quorum: names.refine((all) => [0, 3].includes(all.length), 'must name three models, or none.'),
  dailyUsd: z.number().min(0).max(MAX_USD).default(5),
  maxIterations: z.int().min(1).max(1000).default(10),
  workerMinutes: minutes.default(30),
  commandMinutes: minutes.default(10),
});

/** `file` is absent where the workspace has none, and these are the defaults. */
export type LoopSettings = z.infer<typeof loopSchema> & { file?: string };

/** A pattern is matched against paths from the repository's root, so one that starts elsewhere would match nothing. */
function anchorPattern(pattern: string, root: string, file: string): string[] {
  const slashed = pattern.replaceAll('\\', '/');
  const inner = slashed.replace(`${root.replaceAll(sep, '/')}/`, '/');
  if (/^!?(~\/|[A-Za-z]:\/)|(^!?|\/)\.\.(\/|$)/.test(inner)) {
    throw new UsageError(`${file}: protected: ${pattern} is not in the repository. Write it as a path from ${root}.`);
  }
  // In a repository at /app, /app/core may mean either.
  return inner === slashed ? [pattern] : [pattern, inner];
}

export function readLoopSettings(root: string): LoopSettings {
  const settings = readLoopFile(root, loopSchema);
  if (!settings) return loopSchema.parse({});
  const file = join(root, LOOP_FILE);
  return { ...settings, protected: settings.protected.flatMap((pattern) => anchorPattern(pattern, root, file)), file };
}
