// Runs one task in one arm. The job and the result are plain JSON, and nothing here reads or writes a trial's state.
import { randomUUID } from 'node:crypto';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { WorkflowError } from '../adviser/context.ts';
import { toRelativePath } from '../adviser/files.ts';
import { git } from '../adviser/git/run.ts';
import { loadPrompt } from '../adviser/prompts.ts';
import type { BudgetConfig } from '../budget/caps.ts';
import type { MeteredSpend } from '../budget/meter.ts';
import { toNanos, toUsd } from '../core/money.ts';
import { createRunConfig } from '../launch/run-config.ts';
import { UsageError } from '../lib/errors.ts';
import { createOutputScrubber, type LoopContext } from '../loop/context.ts';
import { withClone } from '../loop/git/clone.ts';
import { commitChanges } from '../loop/git/commit.ts';
import type { RemoteRequest, RemoteResult } from '../loop/remote/send.ts';
import { describeExit, type SupervisedResult } from '../loop/sandbox/supervise.ts';
import { listOwnFiles, listToolchains, resolveExisting } from '../loop/sandbox/visibility.ts';
import { runAgent } from '../loop/stages/agent.ts';
import { toOneLine } from '../loop/truncate.ts';
import { listArmTiers, toArmConfig } from './arms.ts';
import { createOwner, judgeWork } from './hidden-tests.ts';
import type { ArmVersions, Trial, TrialArm, TrialRun, TrialTask, TrialVerdict } from './types.ts';

/** In a checkout, such a folder holds installed tools, and not the project's own code. */
const TOOL_FOLDER = /(?:^|\/)(?:\.[^/]+|node_modules|vendor|v?env)(?:\/|$)/;

export interface TrialJob {
  task: TrialTask;
  arm: TrialArm;
  worker: Trial['worker'];
  /** Jobs with the same id share one cap in the store. */
  budget: { id: string; usd: number };
  /** Paths that hold answers, besides the repository and the store. */
  hidden: string[];
}

/** What the agent's part of a job needs. It holds nothing of the solution or the hidden tests. */
type AttemptJob = Omit<TrialJob, 'task'> & { task: Pick<TrialTask, 'prompt' | 'base' | 'setup'> };

/** With neither an interruption nor a commit, the agent changed nothing. */
export type TrialAttempt = Pick<TrialRun, 'costUsd' | 'requests' | 'overBudget' | 'commit'> & {
  interruption?: TrialVerdict;
};

const COMMIT_MESSAGE = 'Trial\n';

export function buildTaskPrompt({ prompt }: Pick<TrialTask, 'prompt'>): string {
  return `${prompt}\n\n${loadPrompt('trial')}\n`;
}

/** The parts of checkouts that the sandbox would show as programs, as after `npm link` or with scripts/ on the PATH. */
function listOwnPrograms(checkouts: string[]): string[] {
  const [home] = resolveExisting([homedir()]);
  return resolveExisting(listToolchains(process.env)).filter((path) =>
    checkouts.some((checkout) => {
      const inner = checkout === home ? undefined : toRelativePath(checkout, path);
      return inner !== undefined && !TOOL_FOLDER.test(inner);
    }),
  );
}

/** Every place that may hold a later commit or a hidden test. Throws if the settings would show one to the worker. */
export async function listAnswerPaths(loop: LoopContext, hidden: string[]): Promise<string[]> {
  const { config } = loop.services;
  const worktrees = (await git(loop, ['worktree', 'list', '--porcelain'])).match(/(?<=^worktree ).+/gm) ?? [];
  const alternates = (await git(loop, ['count-objects', '-v'])).match(/(?<=^alternate: ).+/gm) ?? [];
  const common = resolve(loop.root, (await git(loop, ['rev-parse', '--git-common-dir'])).trim());
  const paths = resolveExisting([...worktrees, ...alternates, common, ...hidden]);
  for (const shown of resolveExisting(config.loop.read)) {
    const exposed = [...paths, ...listOwnFiles(config)].find((path) => toRelativePath(shown, path) !== undefined);
    if (exposed)
      throw new UsageError(`\`loop.read\` shows ${exposed} to the worker, with the answers. Narrow ${shown} there.`);
  }
  return [...paths, ...listOwnPrograms(resolveExisting(worktrees))];
}

/** Why the worker's files say nothing about the arm, if that is so. Some agents exit with 0 after a failed call. */
function findInterruption(loop: LoopContext, exit: SupervisedResult, spend: MeteredSpend): TrialVerdict | undefined {
  if (spend.stopped) return { outcome: 'stopped', reason: spend.stopped };
  if (exit.timedOut)
    return {
      outcome: 'stopped',
      reason: `The worker ran out of time (workerMinutes is ${loop.settings.workerMinutes}).`,
    };
  if (spend.failed) return { outcome: 'broken', reason: `The worker's last request failed: ${spend.failed}` };
  if (exit.code === 0 && spend.requests > 0) return undefined;
  const printed = toOneLine(createOutputScrubber(loop)(exit.output).slice(-300), 300);
  const ending = exit.code === 0 ? 'called no model' : describeExit(exit);
  return { outcome: 'broken', reason: `The worker ${ending}. ${printed}`.trim() };
}

function toBroken(loop: LoopContext, error: unknown): TrialVerdict {
  if (loop.signal.aborted || !(error instanceof WorkflowError || error instanceof UsageError)) throw error;
  return { outcome: 'broken', reason: toOneLine(error.message, 500) };
}

/** A trial spends under its own cap, in place of the loop's. */
export function withTrialCap(budgets: BudgetConfig, { id, usd }: TrialJob['budget']): BudgetConfig {
  return { ...budgets, loop: undefined, trial: { id, limit: toNanos(usd) } };
}

/** Runs the agent on this machine. */
export async function attemptTask(context: LoopContext, job: AttemptJob): Promise<TrialAttempt> {
  const { task, arm, worker, budget } = job;
  const loop = { ...context, settings: { ...context.settings, worker, setup: task.setup } };
  const hidden = await listAnswerPaths(loop, job.hidden);
  const config = createRunConfig(toArmConfig(loop.services.config, arm));
  config.budgets = withTrialCap(config.budgets, budget);
  const overrides = {
    tier: arm.tier ?? ('auto' as const),
    allowedTiers: listArmTiers(arm),
    workspace: loop.workspace,
    // Every arm sends the same first message, and must not be given another's contract or failing checks.
    scope: `trial:${randomUUID()}`,
  };
  const run = { costUsd: 0, overBudget: false };
  const owner = createOwner();
  try {
    return await withClone(loop, owner, task.base, async (clone) => {
      const sandbox = { ...clone, repository: [...clone.repository, ...hidden] };
      const input = createOutputScrubber(loop)(buildTaskPrompt(task));
      const { exit, before, spend } = await runAgent(loop, sandbox, {
        owner,
        from: task.base,
        config,
        overrides,
        input,
      });
      const requests = Object.fromEntries([...spend.byTier].map(([tier, share]) => [tier, share.requests]));
      Object.assign(run, { costUsd: toUsd(spend.cost), requests, overBudget: spend.stopped !== undefined });
      const interruption = findInterruption(loop, exit, spend);
      if (interruption) return { ...run, interruption };
      return {
        ...run,
        commit: await commitChanges(loop, clone, { parent: task.base, before, message: COMMIT_MESSAGE }),
      };
    });
  } catch (error) {
    return { ...run, interruption: toBroken(loop, error) };
  }
}

export async function buildTrialRequest(
  loop: LoopContext,
  { task, arm, worker, budget, hidden }: TrialJob & { arm: { versions: ArmVersions } },
): Promise<Omit<RemoteRequest, 'save'>> {
  const prompt = createOutputScrubber(loop)(task.prompt);
  return {
    title: `Trial task ${task.id} in ${arm.name}`,
    owner: createOwner(),
    base: task.base,
    message: COMMIT_MESSAGE,
    settings: { ...loop.settings, worker, setup: task.setup, gate: [] },
    // A remote worker may run on this very machine.
    task: { kind: 'trial', prompt, arm, budget, hidden: await listAnswerPaths(loop, hidden) },
  };
}

export function toAttempt({ spend, failure, commit, requestsByTier }: RemoteResult): TrialAttempt {
  const run = { costUsd: toUsd(spend.cost), requests: requestsByTier, overBudget: failure?.kind === 'budget' };
  if (!failure) return { ...run, commit };
  const outcome = failure.kind === 'worker' ? 'broken' : 'stopped';
  return { ...run, interruption: { outcome, reason: toOneLine(failure.message, 500) } };
}

/** Throws only if the user interrupts, or if no job could run here. */
export async function judgeAttempt(
  loop: LoopContext,
  { task, arm }: TrialJob,
  attempt: TrialAttempt,
): Promise<TrialRun> {
  const { interruption, commit = task.base, ...run } = attempt;
  const verdict = interruption ?? (await judgeWork(loop, task, commit).catch((error) => toBroken(loop, error)));
  return { task: task.id, arm: arm.name, ...run, ...verdict };
}
