// Turns the command's options into a trial, new or resumed, and says what the rest of it is likely to cost.
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { readPosition } from '../adviser/git/commits.ts';
import type { Config } from '../core/config.ts';
import { toUsd } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import { digest } from '../lib/hash.ts';
import { readTextFile } from '../lib/text-file.ts';
import { detectLoopSettings } from '../loop/commands/init-detect.ts';
import type { LoopContext } from '../loop/context.ts';
import { ASSUMED_TOKENS, estimateStageCost } from '../loop/estimate.ts';
import { explainRoute, loadRouter } from '../routing/router.ts';
import { parseArms, readArmVersions, toArmConfig } from './arms.ts';
import { findTasksInFile, findTasksInHistory } from './find-tasks.ts';
import { loadRuns, loadTrial } from './state.ts';
import { isJudged, type Trial, type TrialArm } from './types.ts';

export const DEFAULT_ARMS = 'opus,auto';
export const DEFAULT_COUNT = 20;
const OPTIONS = ['arms', 'tasks', 'count', 'test', 'agent'] as const;

export interface TrialRequest {
  name: string;
  arms?: string;
  /** The path of a task file. */
  tasks?: string;
  count?: number;
  test?: string;
  agent?: Trial['worker'];
}

/** The options come first, then loop.yaml, and without that file what `init` would write there. */
export function withTrialSettings(loop: LoopContext, { test, agent }: TrialRequest): LoopContext {
  const { file, worker, setup, gate } = loop.settings;
  const found = file ? { worker, setup, signals: gate } : detectLoopSettings(loop.root, process.env);
  const chosen = { worker: agent ?? found.worker ?? worker, setup: found.setup, gate: test ? [test] : found.signals };
  return { ...loop, settings: { ...loop.settings, ...chosen } };
}

function hashOptions(request: TrialRequest): Record<string, string> {
  const { arms, tasks } = request;
  const values = { ...request, arms: arms && parseArms(arms), tasks: tasks && readTextFile(tasks) };
  return Object.fromEntries(
    OPTIONS.flatMap((key) => (values[key] ? [[key, digest(JSON.stringify(values[key]))]] : [])),
  );
}

/** What has changed since the trial started, as in `balanced: rules`. */
export function listStale(config: Config, { arms }: Trial): { arm: string; changed: string[] }[] {
  return arms.flatMap((arm) => {
    const now = readArmVersions(config, arm);
    const changed = (['contracts', 'rules', 'models'] as const).filter((part) => now[part] !== arm.versions[part]);
    return changed.length > 0 ? { arm: arm.name, changed } : [];
  });
}

/** The stored trial of this name, if there is one. Throws if going on with it would mix results that differ in kind. */
export async function loadResumable(loop: LoopContext, request: TrialRequest): Promise<Trial | undefined> {
  const trial = await loadTrial(loop, request.name);
  if (!trial) return undefined;
  const [other] = Object.entries(hashOptions(request)).find(([key, hash]) => trial.startedWith[key] !== hash) ?? [];
  if (other) {
    throw new UsageError(
      `The trial "${trial.name}" was started with another --${other}. Leave that out to resume it, or start a new trial with --name.`,
    );
  }
  const changed = [...new Set(listStale(loop.services.config, trial).flatMap(({ changed }) => changed))];
  if (changed.length === 0) return trial;
  throw new UsageError(
    `The trial "${trial.name}" is stale, since its ${changed.join(' and ')} changed. Undo that, or start a new trial with --name.`,
  );
}

/** Finds and checks the tasks, which calls no model. The trial is not stored yet. */
export async function createTrial(loop: LoopContext, request: TrialRequest): Promise<Trial> {
  const { name, count } = request;
  const arms = parseArms(request.arms ?? DEFAULT_ARMS).map((arm) => ({
    ...arm,
    versions: readArmVersions(loop.services.config, arm),
  }));
  if (!(await readPosition(loop)).commit) throw new UsageError(`${loop.root} has no commit yet. Make the first.`);
  const file = request.tasks && resolve(request.tasks);
  const tasks = file
    ? await findTasksInFile(loop, file, count ?? Infinity)
    : await findTasksInHistory(loop, count ?? DEFAULT_COUNT);
  if (tasks.length === 0) {
    throw new UsageError(
      'No task has tests that fail before and pass after. Check the test command (--test) and `setup`, or write tasks in a file (--tasks).',
    );
  }
  return { id: randomUUID(), name, worker: loop.settings.worker, arms, tasks, file, startedWith: hashOptions(request) };
}

/** A small fix on the model that the arm gives such work to. */
export function assumeRunUsd(loop: LoopContext, arm: TrialArm): number {
  const router = loadRouter({ ...toArmConfig(loop.services.config, arm), mode: 'preview' });
  const model = arm.tier ?? explainRoute(router, 'Add a function that parses the date.').model;
  return toUsd(estimateStageCost(loop, model, ASSUMED_TOKENS.work));
}

/** An arm's own finished runs replace the assumption once there are any. */
export async function estimateRest(loop: LoopContext, trial: Trial): Promise<{ runs: number; likelyUsd: number }> {
  const findRun = await loadRuns(loop, trial);
  const rest = { runs: 0, likelyUsd: 0 };
  for (const arm of trial.arms) {
    const judged = trial.tasks.map(({ id }) => findRun(id, arm.name)).filter(isJudged);
    const costs = judged.flatMap(({ costUsd }) => costUsd ?? []);
    const each = costs.length > 0 ? costs.reduce((sum, usd) => sum + usd) / costs.length : assumeRunUsd(loop, arm);
    rest.runs += trial.tasks.length - judged.length;
    rest.likelyUsd += each * (trial.tasks.length - judged.length);
  }
  return rest;
}
