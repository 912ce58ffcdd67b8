// Finds tasks in the history or in a file, and keeps those whose tests fail before and pass after.
import { realpathSync } from 'node:fs';
import { toRelativePath } from '../adviser/files.ts';
import { resolveCommit } from '../adviser/git/commits.ts';
import { git } from '../adviser/git/run.ts';
import { LOOP_FILE } from '../evidence/gate.ts';
import { UsageError } from '../lib/errors.ts';
import { digest } from '../lib/hash.ts';
import { singleQuote } from '../lib/shell-quote.ts';
import type { LoopContext } from '../loop/context.ts';
import { listChangedPaths, readCommitTree } from '../loop/diff-policy/changes.ts';
import { isSurelyTestFile } from '../loop/diff-policy/test-changes/files.ts';
import { openJournal, toWorkspaceStore } from '../loop/state/journals.ts';
import { isTestingPath } from './commits.ts';
import { checkHiddenTests, type TaskCheck } from './hidden-tests.ts';
import { readTaskFile, type TaskEntry } from './task-file.ts';
import type { TrialTask } from './types.ts';

const MAX_COMMITS = 2000;
/** A larger commit is more than its message can ask for. */
const MAX_CHANGED_FILES = 20;
/** When this many commits in a row cannot pass their own tests, the commands do not fit the older history. */
const MAX_FAILING_IN_A_ROW = 10;
const TRAILER = /^(?:[\w-]+-by|Change-Id|Tiergate-Item): .*$|^\(cherry picked from commit \w+\)$/gim;

/** Its answer is in the history that the worker is given. */
const RESTORES_OLD_CODE = /^(?:revert|reapply|re-?land)\b|\n(?:This )?reverts \S/i;
/** Every arm would be paid to miss, and would then seem as good as the others. */
const ASKS_FOR_NOTHING = /^(?:(?:fixup|squash|amend)! .*|[\w.!-]*)$/;

function canBePrompt(message: string): boolean {
  return !RESTORES_OLD_CODE.test(message) && !ASKS_FOR_NOTHING.test(message);
}

/** `fail` gives the error for a mistake in one of the entry's keys. */
async function toTask(
  loop: LoopContext,
  { id, commit, base: start, prompt, files = {}, setup = loop.settings.setup, test = loop.settings.gate }: TaskEntry,
  fail: (key: string, problem: string) => Error,
): Promise<TrialTask> {
  async function requireCommit(key: string, ref: string): Promise<string> {
    const found = ref.startsWith('-') ? null : await resolveCommit(loop, ref);
    if (!found) throw fail(key, `${ref} is not a commit in ${loop.root}. Correct it, or fetch that commit.`);
    return found;
  }
  const solution = commit && (await requireCommit('commit', commit));
  const base = await requireCommit('base', start ?? (commit ? `${commit}^` : 'HEAD'));
  const message = solution && (await git(loop, ['log', '-1', '--no-show-signature', '--format=%B', solution, '--']));
  const words = prompt ?? message?.replace(TRAILER, '').trim();
  if (words === undefined) throw fail('prompt', 'a task needs a `prompt`, or a `commit` whose message is one.');
  if (test.length === 0)
    throw new UsageError(`No test command was found. Give one with --test, or as \`gate\` in ${LOOP_FILE}.`);

  const hidden = Object.keys(files);
  if (solution && [test].flat().some((line) => line.includes('{tests}'))) {
    const { entries } = await readCommitTree(loop, solution);
    hidden.push(...(await listChangedPaths(loop, base, solution)).filter((path) => entries.has(path)));
  }
  const tests = [...new Set(hidden)].filter(isSurelyTestFile).map((path) => singleQuote(`./${path}`));
  return {
    id: id ?? `task-${digest(base, words.normalize()).slice(0, 6)}`,
    prompt: words,
    base,
    solution,
    files,
    setup: [setup].flat(),
    test: [test].flat().map((line) => line.replaceAll('{tests}', () => tests.join(' '))),
  };
}

/** Checks take long, so their results are kept, unless a repaired set-up could change them. */
async function checkTask(loop: LoopContext, task: TrialTask): Promise<TaskCheck> {
  const checks = openJournal<TaskCheck>(toWorkspaceStore(loop), 'trial-checks');
  const name = digest(JSON.stringify([task.base, task.solution, task.files, task.setup, task.test]));
  const [known] = await checks.entries({ run: name });
  const check = known?.value ?? (await checkHiddenTests(loop, task));
  const { flaw } = check;
  if (!known && !flaw?.mayBeSetup) await checks.save(checks.entry(name, check, { lasting: false }));
  const label = task.solution ? `${task.id} (${task.solution.slice(0, 8)})` : task.id;
  loop.say(flaw ? `${label} is dropped: ${flaw.reason}` : `${label} is kept.`);
  return check;
}

/** Newest first: the commits with one parent that change both a test and something else. */
async function listCandidates(loop: LoopContext): Promise<string[]> {
  const range = ['--min-parents=1', '--max-parents=1', `--max-count=${MAX_COMMITS}`, 'HEAD', '--'];
  const flags = ['--format=%x00%H', '--name-only', '--no-renames', '--no-show-signature', '--no-color'];
  return (await git(loop, ['log', ...flags, ...range])).split('\0').flatMap((record) => {
    const [commit = '', ...paths] = record.split('\n').filter(Boolean);
    const isSmall = paths.length <= MAX_CHANGED_FILES;
    return isSmall && paths.some(isSurelyTestFile) && !paths.every(isTestingPath) ? commit : [];
  });
}

export async function findTasksInHistory(loop: LoopContext, count: number): Promise<TrialTask[]> {
  const tasks: TrialTask[] = [];
  let failing = 0;
  for (const commit of await listCandidates(loop)) {
    if (tasks.length === count || failing === MAX_FAILING_IN_A_ROW) break;
    const task = await toTask(loop, { commit }, (_, problem) => new UsageError(problem));
    if (!canBePrompt(task.prompt) || tasks.some(({ id }) => id === task.id)) continue;
    const { flaw, minTests } = await checkTask(loop, task);
    failing = flaw?.mayBeSetup ? failing + 1 : 0;
    if (!flaw) tasks.push({ ...task, minTests });
  }
  return tasks;
}

export async function findTasksInFile(loop: LoopContext, file: string, count: number): Promise<TrialTask[]> {
  const { tasks: entries, mistake, ...shared } = readTaskFile(file);
  const tracked = toRelativePath(loop.root, realpathSync(file));
  const listed: TrialTask[] = [];
  for (const [index, entry] of entries.entries()) {
    const fail = (key: string, problem: string) => mistake(['tasks', index, key], problem);
    const task = await toTask(loop, { ...shared, ...entry }, fail);
    if (listed.some(({ id }) => id.toLowerCase() === task.id.toLowerCase()))
      throw fail('id', 'this task is given twice. Remove one, or give each its own id.');
    if (tracked && (await git(loop, ['rev-list', '-1', '--full-history', task.base, '--', `:(literal)${tracked}`])))
      throw fail('base', 'its history holds this file, which the worker could read. Name an earlier commit.');
    listed.push(task);
  }
  const tasks: TrialTask[] = [];
  for (const task of listed) {
    if (tasks.length === count) break;
    const { flaw, minTests } = await checkTask(loop, task);
    if (!flaw) tasks.push({ ...task, minTests });
  }
  return tasks;
}
