// `trial run`, `status`, `export` and `score`.
import { resolve } from 'node:path';
import { AGENT_IDS } from '../../../agents/index.ts';
import { formatUsd } from '../../../core/money.ts';
import { flawInCheck } from '../../../evidence/strict-shell.ts';
import { UsageError } from '../../../lib/errors.ts';
import type { LoopContext } from '../../../loop/context.ts';
import { parseArms } from '../../../trial/arms.ts';
import { exportTrial, requireEmptyFolder, scoreRuns } from '../../../trial/harness.ts';
import {
  assumeRunUsd,
  createTrial,
  DEFAULT_ARMS,
  DEFAULT_COUNT,
  estimateRest,
  loadResumable,
  type TrialRequest,
  withTrialSettings,
} from '../../../trial/plan.ts';
import { reportTrial } from '../../../trial/report.ts';
import { checkCanRun, runTrial } from '../../../trial/run-trial.ts';
import { readSpentUsd, requireTrial, saveTrial, withTrialLock } from '../../../trial/state.ts';
import { readTaskFile } from '../../../trial/task-file.ts';
import type { Trial } from '../../../trial/types.ts';
import { parseChoice, parseUsd } from '../../arguments.ts';
import { withLoopContext } from '../../context/loop.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport } from '../../output.ts';
import { formatTasks, formatTrial } from './format.ts';

const EXIT_CODES = { incomplete: 1, budget: 3, stale: 4 };

interface TrialOptions extends WorkspaceOptions, Omit<TrialRequest, 'count' | 'agent'> {
  count?: string;
  agent?: string;
  budget?: string;
  dryRun?: boolean;
}

function toRequest({ name, arms, tasks, count, test, agent }: TrialOptions): TrialRequest {
  if (!/^[\w.-]{1,64}$/.test(name)) throw new UsageError('--name must be up to 64 letters, digits, dots and hyphens.');
  if (count !== undefined && !/^[1-9]\d{0,5}$/.test(count))
    throw new UsageError('--count must be a whole number above 0.');
  if (tasks === '') throw new UsageError('--tasks needs the path of a file.');
  const flaw = test !== undefined && (test.trim() === '' ? 'needs a command.' : flawInCheck(test));
  if (flaw) throw new UsageError(`--test: ${flaw}`);
  const worker = agent === undefined ? undefined : parseChoice(agent, AGENT_IDS, 'an agent');
  return { name, arms, tasks, test, count: count ? Number(count) : undefined, agent: worker };
}

/** Prints the results, and returns their exit code. */
async function show(loop: LoopContext, trial: Trial, command: string, options: TrialOptions): Promise<number> {
  const report = await reportTrial(loop, trial);
  printReport(command, report, options, () => formatTrial(report));
  if (report.stale.length > 0) return EXIT_CODES.stale;
  return report.complete ? 0 : EXIT_CODES.incomplete;
}

async function describeRest(loop: LoopContext, trial: Trial): Promise<string> {
  const { runs, likelyUsd } = await estimateRest(loop, trial);
  const spent = formatUsd(await readSpentUsd(loop, trial));
  return `Runs left: ${runs}, likely to cost about ${formatUsd(likelyUsd)}. Spent so far: ${spent}.`;
}

/** The estimate comes before the search for tasks, which can take long. */
function describeNewTrial(loop: LoopContext, { arms = DEFAULT_ARMS, tasks, count }: TrialRequest): string {
  const most = tasks ? Math.min(readTaskFile(tasks).tasks.length, count ?? Infinity) : (count ?? DEFAULT_COUNT);
  const each = parseArms(arms).reduce((sum, arm) => sum + assumeRunUsd(loop, arm), 0);
  return `Each task is likely to cost about ${formatUsd(each)} in all arms, so ${formatUsd(each * most)} for ${most}.`;
}

function dryRun(loop: LoopContext, request: TrialRequest, options: TrialOptions): Promise<number> {
  return withTrialLock(loop, request.name, async () => {
    const trial = (await loadResumable(loop, request)) ?? (await createTrial(loop, request));
    const report = { ...(await reportTrial(loop, trial)), estimate: await estimateRest(loop, trial) };
    const rest = await describeRest(loop, trial);
    printReport('trial run', report, options, () => [...formatTasks(report), '', rest]);
    return 0;
  });
}

export function run(options: TrialOptions): Promise<number> {
  const request = toRequest(options);
  const usd = options.budget === undefined ? undefined : parseUsd(options.budget, 'tiergate trial --budget 20');
  return withLoopContext(options, async (context) => {
    const loop = withTrialSettings(context, request);
    if (options.dryRun) return dryRun(loop, request, options);
    return withTrialLock(loop, request.name, async () => {
      const stored = await loadResumable(loop, request);
      if (usd === undefined) {
        const cost = stored ? await describeRest(loop, stored) : describeNewTrial(loop, request);
        throw new UsageError(`${cost} Give the most that the trial may spend in all with --budget USD.`);
      }
      await checkCanRun(
        loop,
        stored ?? { worker: loop.settings.worker, arms: parseArms(request.arms ?? DEFAULT_ARMS) },
      );
      const trial = stored ?? (await createTrial(loop, request));
      await saveTrial(loop, trial);
      loop.say(`${await describeRest(loop, trial)} Budget: ${formatUsd(usd)}. Worker: ${[trial.worker].flat()[0]}.`);
      const isOverBudget = await runTrial(loop, trial, usd).catch((error: unknown) => {
        if (!loop.signal.aborted) throw error;
      });
      const code = await show(loop, trial, 'trial run', options);
      return isOverBudget ? EXIT_CODES.budget : code;
    });
  });
}

export function status(options: TrialOptions): Promise<number> {
  const { name } = toRequest(options);
  return withLoopContext(options, async (loop) => show(loop, await requireTrial(loop, name), 'trial status', options));
}

export function exportTasks(path: string, options: TrialOptions): Promise<number> {
  const request = toRequest(options);
  const folder = resolve(path);
  return withLoopContext(options, (context) => {
    const loop = withTrialSettings(context, request);
    return withTrialLock(loop, request.name, async () => {
      requireEmptyFolder(folder);
      const trial = (await loadResumable(loop, request)) ?? (await createTrial(loop, request));
      await saveTrial(loop, trial);
      const exported = await exportTrial(loop, trial, folder);
      printReport('trial export', exported, options, () => [
        `Wrote tasks.json and a repository for each task to ${folder}.`,
        "Show an agent only its own task's repository, since a later task's holds the answers to earlier ones.",
      ]);
      return 0;
    });
  });
}

export function score(file: string, options: TrialOptions): Promise<number> {
  const { name } = toRequest(options);
  return withLoopContext(options, (loop) =>
    withTrialLock(loop, name, async () => {
      const trial = await requireTrial(loop, name);
      await scoreRuns(loop, trial, resolve(file));
      return show(loop, trial, 'trial score', options);
    }),
  );
}
