// Runs what is left of a trial.
import { requireModel } from '../adviser/model-call.ts';
import { formatUsd } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import type { LoopContext } from '../loop/context.ts';
import { withDispatcher } from '../loop/remote/dispatch.ts';
import type { RemoteOutcome } from '../loop/remote/send.ts';
import { requireWorker } from '../loop/stages/agent.ts';
import {
  attemptTask,
  buildTrialRequest,
  judgeAttempt,
  listAnswerPaths,
  type TrialAttempt,
  type TrialJob,
  toAttempt,
  withTrialCap,
} from './run-task.ts';
import { loadRuns, saveRun } from './state.ts';
import { isJudged, type Trial, type TrialRun } from './types.ts';

/** More would only spend money on a worker or a provider that is not working. */
const MAX_BROKEN_IN_A_ROW = 3;

/** Throws unless workers can run, and run without seeing the answers. */
export async function checkCanRun(
  loop: LoopContext,
  { worker, arms }: { worker: Trial['worker']; arms: { tier?: string }[] },
) {
  if (!loop.services.config.loop.sandbox)
    throw new UsageError('Without the sandbox a worker can read the answers. Remove `loop.sandbox: false`.');
  requireWorker({ ...loop, settings: { ...loop.settings, worker } });
  for (const { tier } of arms) requireModel(loop, tier ?? 'sonnet');
  await listAnswerPaths(loop, []);
}

export function describeRun({ task, arm, outcome, costUsd, reason }: TrialRun): string {
  const cost = costUsd === undefined ? '' : `, ${formatUsd(costUsd)}`;
  return `${task} in ${arm}: ${outcome}${cost}.${outcome === 'stopped' || outcome === 'broken' ? ` ${reason}` : ''}`;
}

/**
 * Each task runs in every arm before the next task starts, so that a stop leaves pairs. The arms take turns to go first,
 * since a later one may find the provider's cache warm. Returns whether a cap ended it.
 */
export async function runTrial(loop: LoopContext, trial: Trial, usd: number): Promise<boolean> {
  const { id, worker, arms, tasks, file } = trial;
  const budget = { id, usd };
  const findRun = await loadRuns(loop, trial);
  const jobs = tasks.flatMap((task, index) => {
    const first = index % arms.length;
    const open = [...arms.slice(first), ...arms.slice(0, first)].filter(
      ({ name }) => !isJudged(findRun(task.id, name)),
    );
    return open.map((arm) => ({ task, arm, worker, budget, hidden: file ? [file] : [] }));
  });
  const findEarlier = ({ task, arm }: TrialJob) => findRun(task.id, arm.name);
  // Runs that broke before go last, so that they cannot keep the others from running.
  const brokeBefore = (job: TrialJob) => Number(findEarlier(job)?.outcome === 'broken');
  const left = jobs
    .filter((job) => !findEarlier(job)?.commit)
    .sort((one, other) => brokeBefore(one) - brokeBefore(other));
  let broken = 0;
  let isOverBudget = false;

  async function record(run: TrialRun): Promise<void> {
    await saveRun(loop, trial, run);
    loop.say(describeRun(run));
    isOverBudget ||= run.overBudget === true;
    broken = run.outcome === 'broken' ? broken + 1 : 0;
  }

  /** If the trial ends before the verdict, its next run judges this work and does not pay for it again. */
  async function saveUnjudged({ task, arm }: TrialJob, { interruption, commit = task.base, ...run }: TrialAttempt) {
    const verdict = { outcome: 'stopped', reason: 'Its work has not been judged yet.' } as const;
    if (!interruption) await saveRun(loop, trial, { task: task.id, arm: arm.name, ...run, ...verdict, commit });
  }

  async function finish(job: TrialJob, outcome: RemoteOutcome, isStopping: boolean): Promise<void> {
    if (outcome === 'cancelled')
      return record({ task: job.task.id, arm: job.arm.name, outcome: 'stopped', reason: 'Its job was cancelled.' });
    if (outcome) loop.addSpend(outcome.spend);
    if (isStopping && (!outcome || loop.signal.aborted)) return;
    const attempt = outcome ? toAttempt(outcome) : await attemptTask(loop, job);
    if (!outcome) await saveUnjudged(job, attempt);
    await record(await judgeAttempt(loop, job, attempt));
  }

  for (const job of jobs) {
    const { commit, costUsd, requests, overBudget } = findEarlier(job) ?? {};
    if (commit) await record(await judgeAttempt(loop, job, { commit, costUsd, requests, overBudget }));
  }
  await withDispatcher(loop, withTrialCap(loop.services.config.budgets, budget), async (dispatcher) => {
    while (!isOverBudget) {
      if (broken >= MAX_BROKEN_IN_A_ROW)
        return loop.say(
          `${broken} runs in a row broke, so no more are started. Remove the cause, and run the trial again.`,
        );
      const job = (await dispatcher.hasRoom()) && left.shift();
      if (job)
        dispatcher.start(
          async () => ({
            ...(await buildTrialRequest(loop, job)),
            save: (result) => saveUnjudged(job, toAttempt(result)),
          }),
          (...ended) => finish(job, ...ended),
        );
      else if (!(await dispatcher.finishNext())) return;
    }
  });
  return isOverBudget;
}
