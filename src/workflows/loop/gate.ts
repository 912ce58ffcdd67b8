// The workspace's own set-up and checks, run in a sandbox.
import { UsageError } from '../../core/errors.ts';
import { endingOf } from '../supervise.ts';
import { inClone } from './clone.ts';
import { runConfined } from './commands.ts';
import type { Failing } from './items.ts';
import type { Loop } from './loop.ts';
import type { Sandbox } from './sandbox/sandbox.ts';
import { describeWithheld } from './sandbox/withheld.ts';
import { bothEnds } from './text.ts';

const DETAIL_CHARS = 3000;

/** The shell's exit codes for a program that it cannot start. */
const CANNOT_START: Record<number, string> = {
  126: 'A program there is not executable, so commit its mode, or name its interpreter',
  127: 'A clone holds only tracked files, so `setup` must install the rest, or `loop.read` must show it to the sandbox',
};

async function failureOf(loop: Loop, owner: string, sandbox: Sandbox, kind: 'setup' | 'gate', command: string) {
  const ran = await runConfined(loop, sandbox, command, { owner });
  if (ran.code === 0) return undefined;
  const hint = CANNOT_START[ran.code ?? 0] ?? describeWithheld(loop, `${command}\n${ran.output}`);
  const reason = `the ${kind} command \`${command}\` ${endingOf(ran)}${hint ? `. ${hint}` : ''}`;
  return { reason, detail: bothEnds(ran.output, DETAIL_CHARS), cannotRun: kind === 'setup' || hint !== undefined };
}

/** Runs the commands in order, up to the first that does not pass. */
async function firstFailure(loop: Loop, owner: string, sandbox: Sandbox, kind: 'setup' | 'gate') {
  for (const command of loop.settings[kind]) {
    const failing = await failureOf(loop, owner, sandbox, kind, command);
    if (failing) return failing;
  }
  return undefined;
}

export function setUp(loop: Loop, owner: string, sandbox: Sandbox): Promise<Failing | undefined> {
  return firstFailure(loop, owner, sandbox, 'setup');
}

export function runChecks(loop: Loop, owner: string, sandbox: Sandbox): Promise<Failing | undefined> {
  return firstFailure(loop, owner, sandbox, 'gate');
}

/** Give it a fresh clone, so that nothing but the commit can make it pass. */
export async function runGate(loop: Loop, owner: string, sandbox: Sandbox): Promise<Failing | undefined> {
  return (await setUp(loop, owner, sandbox)) ?? runChecks(loop, owner, sandbox);
}

export function gateOn(loop: Loop, owner: string, commit: string): Promise<Failing | undefined> {
  return inClone(loop, owner, commit, (sandbox) => runGate(loop, owner, sandbox));
}

/** Throws if the gate cannot run on a commit that no worker has touched. That is no worker's failure. */
export function requireRunnable(untouched: Failing | undefined): void {
  if (!untouched?.cannotRun) return;
  throw new UsageError(`The gate cannot run on a fresh checkout: ${untouched.reason}.\n${untouched.detail}`.trim());
}

/** Goes on past a check that merely fails, since that may be the very one which the work mends. */
export function requireRunnableOn(loop: Loop, owner: string, base: string): Promise<void> {
  return inClone(loop, owner, base, async (sandbox) => {
    requireRunnable(await setUp(loop, owner, sandbox));
    for (const command of loop.settings.gate) requireRunnable(await failureOf(loop, owner, sandbox, 'gate', command));
  });
}
