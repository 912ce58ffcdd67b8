// What a trial has found so far.
import { pairedDifferenceInterval, wilsonInterval } from '../lib/statistics.ts';
import type { LoopContext } from '../loop/context.ts';
import { toOneLine } from '../loop/truncate.ts';
import { listStale } from './plan.ts';
import { loadRuns, readSpentUsd } from './state.ts';
import { isJudged, type Trial, type TrialRun } from './types.ts';

/** An arm's runs in the order of the tasks, with a gap for each that has not run. */
type ArmRuns = (TrialRun | undefined)[];

/** Null if any cost is unknown, since a part of the sum would flatter the arm. */
function sumCosts(runs: TrialRun[]): number | null {
  return runs.reduce<number | null>(
    (sum, { costUsd }) => (sum === null || costUsd === undefined ? null : sum + costUsd),
    0,
  );
}

/** A profile's name does not say which tiers it used: a tier may have no key, and no task may call for another. */
function sumRequests(runs: TrialRun[]): Record<string, number> {
  const sums: Record<string, number> = {};
  for (const [tier, count] of runs.flatMap(({ requests = {} }) => Object.entries(requests)))
    if (count > 0) sums[tier] = (sums[tier] ?? 0) + count;
  return sums;
}

function summariseArm(name: string, runs: ArmRuns) {
  const count = (outcome?: TrialRun['outcome']) => runs.filter((run) => run?.outcome === outcome).length;
  const [solved, missed] = [count('solved'), count('missed')];
  const costUsd = sumCosts(runs.filter(isJudged));
  return {
    name,
    solved,
    missed,
    stopped: count('stopped'),
    broken: count('broken'),
    notRun: count(undefined),
    interval: wilsonInterval(solved, solved + missed),
    requests: sumRequests(runs.filter(isJudged)),
    costUsd,
    usdPerSolve: solved > 0 && costUsd !== null ? costUsd / solved : null,
  };
}

/** The tasks that `other` solved while `runs` were stopped or broke. An arm that keeps timing out shows only here. */
function countUnfinished(runs: ArmRuns, other: ArmRuns): number {
  return runs.filter((own, index) => own && !isJudged(own) && other[index]?.outcome === 'solved').length;
}

/** Over the tasks that have a verdict in both arms. */
function compareArms(runs: ArmRuns, baseline: ArmRuns) {
  const pairs = runs.flatMap((own, index) => {
    const other = baseline[index];
    return isJudged(own) && isJudged(other) ? { own, other } : [];
  });
  const differing = pairs.filter(({ own, other }) => own.outcome !== other.outcome);
  const wins = differing.filter(({ own }) => own.outcome === 'solved').length;
  const losses = differing.length - wins;
  const interval = pairedDifferenceInterval(wins, losses, pairs.length);
  const [cost, baselineCost] = [sumCosts(pairs.map(({ own }) => own)), sumCosts(pairs.map(({ other }) => other))];
  return {
    pairs: pairs.length,
    solvedByBoth: pairs.filter(({ own }) => own.outcome === 'solved').length - wins,
    wins,
    losses,
    unfinished: { arm: countUnfinished(runs, baseline), baseline: countUnfinished(baseline, runs) },
    difference: pairs.length > 0 ? (wins - losses) / pairs.length : null,
    interval,
    finding: interval.low > 0 ? ('more' as const) : interval.high < 0 ? ('fewer' as const) : ('unclear' as const),
    costRatio: cost !== null && baselineCost ? cost / baselineCost : null,
  };
}

export async function reportTrial(loop: LoopContext, trial: Trial) {
  const findRun = await loadRuns(loop, trial);
  const arms = trial.arms.map(({ name }) => ({ name, runs: trial.tasks.map(({ id }) => findRun(id, name)) }));
  const [baseline, ...others] = arms;
  return {
    name: trial.name,
    complete: arms.every(({ runs }) => runs.every(isJudged)),
    stale: listStale(loop.services.config, trial),
    spentUsd: await readSpentUsd(loop, trial),
    arms: arms.map(({ name, runs }) => summariseArm(name, runs)),
    comparisons: baseline
      ? others.map(({ name, runs }) => ({ arm: name, baseline: baseline.name, ...compareArms(runs, baseline.runs) }))
      : [],
    tasks: trial.tasks.map(({ id, solution, prompt }, index) => ({
      id,
      commit: solution ?? null,
      title: toOneLine(prompt.split('\n', 1)[0] ?? '', 60),
      runs: arms.flatMap(({ runs }) => runs[index] ?? []),
    })),
  };
}

export type TrialReport = Awaited<ReturnType<typeof reportTrial>>;
