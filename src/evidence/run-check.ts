// Runs a check for real. Its output goes on to the user, and is read only to tell whether anything was checked.

import { once } from 'node:events';
import { constants } from 'node:os';
import type { Writable } from 'node:stream';
import spawn from 'cross-spawn';
import type { WorkspaceLocation } from '../core/tool-effect.ts';
import type { CheckResult, EvidenceKind, WorkChange } from '../core/work.ts';
import { toShellWord } from '../lib/shell-quote.ts';
import { markLaterEdits } from './acts.ts';
import { describeCommand, type Runners, readShell } from './shell/read.ts';

/** A runner's summary is at the end, and a wrapper's banner at the start. */
const KEPT_CHARS = 64_000;

export interface CheckRun {
  command: string[];
  /** What is started, if that is another form of `command`. */
  start?: string[];
  /** By default the runner's own kind, else `test`. */
  kind?: EvidenceKind;
  site: WorkspaceLocation;
  stdout: Writable;
  stderr: Writable;
}

/** Rejects if the command cannot be started. */
export async function runCheck(
  runners: Runners,
  { command, start = command, kind, site, stdout, stderr }: CheckRun,
): Promise<{ code: number; change: Extract<WorkChange, { type: 'evidence' }> }> {
  const [program = '', ...args] = start;
  const startedAt = Date.now();
  const child = spawn(program, args, { cwd: site.directory, stdio: ['inherit', 'pipe', 'pipe'] });
  let head = '';
  let tail = '';
  const keep = (chunk: Buffer) => {
    if (head.length < KEPT_CHARS) head += chunk;
    else tail = (tail + chunk).slice(-KEPT_CHARS);
  };
  child.stdout?.on('data', keep).pipe(stdout, { end: false });
  child.stderr?.on('data', keep).pipe(stderr, { end: false });
  const [exit, signal] = (await once(child, 'close')) as [number | null, NodeJS.Signals | null];
  const code = exit ?? 128 + (signal ? constants.signals[signal] : 0);

  const { kind: knownKind, ...check } = describeCommand(runners, command, site);
  const line = command.map(toShellWord).join(' ');
  const act = { kind: 'shell', command: line, output: head + tail, exit: { kind: 'code', code } } as const;
  const findings = readShell(runners, act, site);
  const read = findings.filter((finding) => finding.type === 'evidence');
  // The exit code decides, unless a runner that we know shows that its 0 proves nothing.
  const doubt = code === 0 ? read.find(({ result }) => result !== 'pass') : undefined;
  const result: CheckResult = signal ? 'unknown' : (doubt?.result ?? (code === 0 ? 'pass' : 'fail'));
  const detail = signal ? `ended by ${signal}` : (doubt?.detail ?? `exit code ${code}`);
  const own = read.find(({ name }) => name === check.name);
  const { covers, partOf } = own ?? check;
  const tests = (own ?? read.findLast((each) => each.tests))?.tests;
  const writesAfter =
    markLaterEdits(findings).some((each) => each.type === 'evidence' && each.writesAfter) || undefined;
  const evidence = {
    name: check.name,
    covers,
    partOf,
    tests,
    writesAfter,
    kind: kind ?? knownKind ?? 'test',
    result,
    detail,
  };
  return { code, change: { type: 'evidence', ...evidence, startedAt, ranFrom: startedAt } };
}
