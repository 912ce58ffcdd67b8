// Runs the workspace's `setup` and `gate` commands in a sandbox.
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import { withClone } from '../git/clone.ts';
import { runSandboxed } from '../sandbox/run-command.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { describeExit } from '../sandbox/supervise.ts';
import { describeWithheld } from '../sandbox/withheld.ts';
import type { WorkFailure } from '../state/items.ts';
import { truncateMiddle } from '../truncate.ts';

const MAX_DETAIL_CHARS = 3000;

/** The shell's exit codes for a program that it cannot start. */
const CANNOT_START_HINTS: Record<number, string> = {
  126: 'A program there is not executable, so commit its mode, or name its interpreter',
  127: 'A clone holds only tracked files, so `setup` must install the rest, or `loop.read` must show it to the sandbox',
};

type OnPass = (command: string, output: string) => void;

async function runGateCommand(
  loop: LoopContext,
  owner: string,
  sandbox: Sandbox,
  kind: 'setup' | 'gate',
  command: string,
  onPass?: OnPass,
) {
  const result = await runSandboxed(loop, sandbox, command, { owner });
  if (result.code === 0) return void onPass?.(command, result.output);
  const hint = CANNOT_START_HINTS[result.code ?? 0] ?? describeWithheld(loop, `${command}\n${result.output}`);
  const reason = `the ${kind} command \`${command}\` ${describeExit(result)}${hint ? `. ${hint}` : ''}`;
  return {
    reason,
    detail: truncateMiddle(result.output, MAX_DETAIL_CHARS),
    cannotRun: kind === 'setup' || hint !== undefined,
  };
}

/** Runs the commands in order, up to the first that does not pass. */
async function runUntilFailure(
  loop: LoopContext,
  owner: string,
  sandbox: Sandbox,
  kind: 'setup' | 'gate',
  onPass?: OnPass,
) {
  for (const command of loop.settings[kind]) {
    const failure = await runGateCommand(loop, owner, sandbox, kind, command, onPass);
    if (failure) return failure;
  }
  return undefined;
}

export function runSetup(loop: LoopContext, owner: string, sandbox: Sandbox): Promise<WorkFailure | undefined> {
  return runUntilFailure(loop, owner, sandbox, 'setup');
}

export function runChecks(
  loop: LoopContext,
  owner: string,
  sandbox: Sandbox,
  onPass?: OnPass,
): Promise<WorkFailure | undefined> {
  return runUntilFailure(loop, owner, sandbox, 'gate', onPass);
}

/** Run this in a fresh clone, so that only the commit's contents can make it pass. */
export async function runGate(loop: LoopContext, owner: string, sandbox: Sandbox): Promise<WorkFailure | undefined> {
  return (await runSetup(loop, owner, sandbox)) ?? runChecks(loop, owner, sandbox);
}

export function runGateOnCommit(loop: LoopContext, owner: string, commit: string): Promise<WorkFailure | undefined> {
  return withClone(loop, owner, commit, (sandbox) => runGate(loop, owner, sandbox));
}

/**
 * Takes the gate's result on a commit that no worker has touched, and throws if the gate could not run. That is a
 * problem of the settings, and must not count against a worker.
 */
export function requireRunnable(untouched: WorkFailure | undefined): void {
  if (!untouched?.cannotRun) return;
  throw new UsageError(`The gate cannot run on a fresh checkout: ${untouched.reason}.\n${untouched.detail}`.trim());
}

/** A check that runs and fails is accepted here, since the work may be meant to fix it. */
export function requireRunnableCommit(loop: LoopContext, owner: string, base: string): Promise<void> {
  return withClone(loop, owner, base, async (sandbox) => {
    requireRunnable(await runSetup(loop, owner, sandbox));
    for (const command of loop.settings.gate)
      requireRunnable(await runGateCommand(loop, owner, sandbox, 'gate', command));
  });
}
