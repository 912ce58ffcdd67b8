// Turns a scanner's report into findings, each with a fingerprint that does not depend on its line or its checkout.
import { readFileSync, statSync } from 'node:fs';
import { isAbsolute, join, posix } from 'node:path';
import { unescape as decodePercent } from 'node:querystring';
import { stripVTControlCharacters } from 'node:util';
import { toRelativePath } from '../../adviser/files.ts';
import { realPath } from '../../evidence/workspace.ts';
import { UsageError } from '../../lib/errors.ts';
import { digest } from '../../lib/hash.ts';
import type { Scrubber } from '../../lib/secrets/scrub.ts';
import { decodeText, readTextFile } from '../../lib/text-file.ts';
import { toOneLine } from '../truncate.ts';
import { readNpmAudit } from './npm-audit.ts';
import { readSarif, type ScannerReport, type ScannerResult } from './sarif.ts';

const MAX_REPORT_MIB = 128;
const MAX_SOURCE_BYTES = 4 * 1024 * 1024;
/** A region may be a whole function, or a line of minified code. Only its start identifies the finding. */
const MAX_REGION = { lines: 5, chars: 1000 };
const LOOPBACK_ORIGIN = /^https?:\/\/(localhost|127\.0\.0\.1)(:\d+)?(?=\/|$)/i;

export interface SecurityFinding {
  /** Equal findings in one file share it, so they are counted. */
  fingerprint: string;
  tool: string;
  rule: string;
  cvss: number;
  path: string | null;
  line: number | null;
  message: string;
  suppressed: boolean;
}

export interface ScanFindings {
  tools: string[];
  findings: SecurityFinding[];
}

/** A path from the root where the file is under it. A web address loses its query, and on loopback also its port. */
function toFindingPath(root: string, uri: string, base = ''): string {
  if (/^https?:/i.test(uri)) return uri.replace(/[?#].*/s, '').replace(LOOPBACK_ORIGIN, 'http://localhost');
  const toPath = (text: string) =>
    posix.normalize(decodePercent(text.replace(/^file:(\/\/(localhost)?)?(\/(?=\w:))?/i, '')).replaceAll('\\', '/'));
  const own = toPath(uri);
  const whole = isAbsolute(own) ? own : toPath(base + uri);
  if (!isAbsolute(whole)) return /^\w:/.test(whole) ? own : whole;
  return toRelativePath(root, realPath(whole) ?? whole) ?? own;
}

/** Empty for anything but a file under the root. */
function readSourceLines(root: string, path: string): string[] {
  const real = realPath(join(root, path));
  if (!real || toRelativePath(root, real) === undefined) return [];
  const stat = statSync(real);
  return stat.isFile() && stat.size <= MAX_SOURCE_BYTES ? decodeText(readFileSync(real)).split('\n') : [];
}

/**
 * The flagged code. A scanner's own fingerprints come last, since some hold the line's number or the checkout's path,
 * and some are the same for every result.
 */
function identify({ snippet, line, endLine, fingerprints, message }: ScannerResult, lines: () => string[]) {
  const fromSource = () => (line ? lines().slice(line - 1, Math.max(endLine ?? 0, line)) : []);
  const flagged = (snippet?.split('\n') ?? fromSource()).slice(0, MAX_REGION.lines);
  const code = flagged.map((each) => each.slice(0, MAX_REGION.chars).replace(/\s+/g, '')).join('');
  return code || `${message.replace(/\b(line |:)\d+/gi, '')}${line ? fingerprints : ''}`;
}

function toFindings({ results }: ScannerReport, root: string, scrub: Scrubber): SecurityFinding[] {
  const paths = new Map<string, string>();
  const sources = new Map<string, string[]>();
  function remember<T>(known: Map<string, T>, key: string, compute: () => T): T {
    const value = known.get(key) ?? compute();
    known.set(key, value);
    return value;
  }
  return results.map((result) => {
    const { tool, rule, cvss, uri, base, line, suppressed } = result;
    const path = uri ? remember(paths, `${base}\0${uri}`, () => toFindingPath(root, uri, base)) : null;
    const message = result.message.replaceAll(`${root}/`, '');
    const lines = () => (path ? remember(sources, path, () => readSourceLines(root, path)) : []);
    const fingerprint = digest(tool, rule, path ?? '', identify({ ...result, message }, lines));
    const shown = toOneLine(scrub(stripVTControlCharacters(message)), 500);
    return { fingerprint, tool, rule, cvss, path, line: line || null, message: shown, suppressed };
  });
}

function parseReport(text: string): ScannerReport {
  if (text.trim() === '') throw new UsageError('is empty');
  let json: unknown;
  try {
    json = JSON.parse(text);
  } catch {
    // The parser's message would quote the report, which may quote a secret.
    throw new UsageError('is not whole JSON: it was cut short, or has other text in it');
  }
  return readNpmAudit(json) ?? readSarif(json);
}

/** `root` is the checkout that was scanned. `name` is what an error calls the file. */
export function readReport(file: string, name: string, root: string, scrub: Scrubber): ScanFindings {
  const text = readTextFile(file, MAX_REPORT_MIB);
  try {
    const report = parseReport(text);
    return { tools: report.tools, findings: toFindings(report, realPath(root) ?? root, scrub) };
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(scrub(`${name} ${error.message}.`)) : error;
  }
}

/** Joins several scans, with the most severe finding first. */
export function mergeScans(scans: ScanFindings[]): ScanFindings {
  return {
    tools: [...new Set(scans.flatMap(({ tools }) => tools))],
    findings: scans.flatMap(({ findings }) => findings).sort((a, b) => b.cvss - a.cvss),
  };
}

/** As in `S307 at src/app.py:3`. */
export function nameFinding({ tool, rule, path, line }: Omit<SecurityFinding, 'suppressed'>): string {
  return toOneLine(`${rule || tool}${path ? ` at ${path}${line ? `:${line}` : ''}` : ''}`, 300);
}
