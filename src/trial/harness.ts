// Lets another harness run a trial's tasks: gives it the tasks without their answers, and judges the patches it returns.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { git } from '../adviser/git/run.ts';
import { getErrorMessage, UsageError } from '../lib/errors.ts';
import type { LoopContext } from '../loop/context.ts';
import { withClone } from '../loop/git/clone.ts';
import { applyPatch } from './commits.ts';
import { createOwner, judgeWork } from './hidden-tests.ts';
import { buildTaskPrompt } from './run-task.ts';
import { describeRun } from './run-trial.ts';
import { loadRuns, saveRun } from './state.ts';
import { readRunsFile } from './task-file.ts';
import { isJudged, type Trial, type TrialTask, type TrialVerdict } from './types.ts';

export function requireEmptyFolder(folder: string): void {
  try {
    mkdirSync(folder, { recursive: true });
    if (readdirSync(folder).length === 0) return;
  } catch (error) {
    throw new UsageError(`Cannot write to ${folder} (${getErrorMessage(error)}). Name another folder.`);
  }
  throw new UsageError(`${folder} is not empty. Name a new folder.`);
}

/** Writes tasks.json, and for each task a repository that holds only the commit to start from. */
export async function exportTrial(loop: LoopContext, { name, arms, tasks }: Trial, folder: string) {
  for (const { id, base } of tasks) {
    const target = join(folder, id);
    await withClone(loop, createOwner(), base, async ({ root, gitFlags }) => {
      const flags = ['--quiet', '--no-local', '--depth=1', '--no-tags', '--template='];
      await git(loop, [...gitFlags, 'clone', ...flags, '--', root, target]);
    });
    await git({ ...loop, root: target }, ['remote', 'remove', 'origin']);
  }
  const exported = {
    name,
    arms: arms.map(({ versions: _, ...arm }) => arm),
    tasks: tasks.map((task) => ({ id: task.id, prompt: buildTaskPrompt(task), base: task.base, setup: task.setup })),
  };
  writeFileSync(join(folder, 'tasks.json'), `${JSON.stringify(exported, null, 2)}\n`);
  return exported;
}

async function judgePatch(loop: LoopContext, task: TrialTask, patch: string): Promise<TrialVerdict> {
  try {
    return await judgeWork(loop, task, await applyPatch(loop, task.base, readFileSync(patch)));
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { outcome: 'broken', reason: `${patch} could not be judged: ${error.message}` };
  }
}

/** A verdict is never replaced, since the best of several tries would flatter an arm. */
export async function scoreRuns(loop: LoopContext, trial: Trial, file: string): Promise<void> {
  const { runs, mistake } = readRunsFile(file);
  const checked = runs.map((run, index) => {
    const fail = (key: string, problem: string) => mistake(['runs', index, key], problem);
    const task = trial.tasks.find(({ id }) => id === run.task);
    if (!task) throw fail('task', 'the trial has no such task. Use an id from the exported tasks.json.');
    const arms = trial.arms.map(({ name }) => name);
    if (!arms.includes(run.arm)) throw fail('arm', `the trial has no such arm. Use one of: ${arms.join(', ')}.`);
    if (runs.findIndex((other) => other.task === run.task && other.arm === run.arm) < index)
      throw fail('task', 'this task is given twice for this arm. Keep one.');
    const patch = resolve(dirname(file), run.patch ?? '');
    if (!run.error && !(existsSync(patch) && statSync(patch).isFile()))
      throw fail('patch', "must be the path of a patch file, from this file's folder.");
    return { ...run, task, patch };
  });
  const findRun = await loadRuns(loop, trial);
  for (const { task, arm, patch, error, costUsd } of checked) {
    if (isJudged(findRun(task.id, arm))) {
      loop.say(`${task.id} in ${arm} has a verdict already, which is kept.`);
      continue;
    }
    const verdict = error ? { outcome: 'broken' as const, reason: error } : await judgePatch(loop, task, patch);
    const run = { task: task.id, arm, costUsd, ...verdict };
    await saveRun(loop, trial, run);
    loop.say(describeRun(run));
  }
}
