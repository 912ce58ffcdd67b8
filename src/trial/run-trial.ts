// Runs what is left of a trial.
import { requireModel } from '../adviser/model-call.ts';
import { formatUsd } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import type { LoopContext } from '../loop/context.ts';
import { withDispatcher } from '../loop/remote/dispatch.ts';
import type { RemoteOutcome } from '../loop/remote/send.ts';
import { requireWorker } from '../loop/stages/agent.ts';
import { buildTrialRequest, listAnswerPaths, runTrialJob, type TrialJob } from './run-task.ts';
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
  const findRun = await loadRuns(loop, trial);
  const jobs = tasks.flatMap((task, index) => {
    const first = index % arms.length;
    const open = [...arms.slice(first), ...arms.slice(0, first)].filter(
      ({ name }) => !isJudged(findRun(task.id, name)),
    );
    return open.map((arm) => ({ task, arm, worker, budget: { id, usd }, hidden: file ? [file] : [] }));
  });
  // Runs that broke before go last, so that they cannot keep the others from running.
  const brokeBefore = ({ task, arm }: (typeof jobs)[number]) =>
    Number(findRun(task.id, arm.name)?.outcome === 'broken');
  const left = jobs.toSorted((one, other) => brokeBefore(one) - brokeBefore(other));
  let broken = 0;
  let isOverBudget = false;

  async function finish(job: TrialJob, outcome: RemoteOutcome, isStopping: boolean): Promise<void> {
    if (isStopping && !outcome) return;
    const run: TrialRun =
      outcome === 'cancelled'
        ? { task: job.task.id, arm: job.arm.name, outcome: 'stopped', reason: 'Its job was cancelled.' }
        : await runTrialJob(loop, job, outcome);
    await saveRun(loop, trial, run);
    loop.say(describeRun(run));
    isOverBudget ||= run.overBudget === true;
    broken = run.outcome === 'broken' ? broken + 1 : 0;
  }

  await withDispatcher(loop, async (dispatcher) => {
    while (!isOverBudget) {
      if (broken === MAX_BROKEN_IN_A_ROW)
        return loop.say(
          `${broken} runs in a row broke, so no more are started. Remove the cause, and run the trial again.`,
        );
      const job = (await dispatcher.hasRoom()) && left.shift();
      if (job)
        dispatcher.start(
          () => buildTrialRequest(loop, job),
          (...ended) => finish(job, ...ended),
        );
      else if (!(await dispatcher.finishNext())) return;
    }
  });
  return isOverBudget;
}
