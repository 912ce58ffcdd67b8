// Builds the commits that a trial tests. They go to the user's object folder, with no branch, so git later prunes them.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isLockFile } from '../adviser/git/generated-files.ts';
import { git } from '../adviser/git/run.ts';
import { toConfigFlags } from '../lib/git.ts';
import type { LoopContext } from '../loop/context.ts';
import { listChangedPaths, readCommitTree } from '../loop/diff-policy/changes.ts';
import { traceGate } from '../loop/diff-policy/gate/trace.ts';
import { getDiffPolicy } from '../loop/diff-policy/policy.ts';
import { isSurelyTestFile, isTestSupport } from '../loop/diff-policy/test-changes/files.ts';
import { DEFAULT_IDENTITY_FLAGS, readSafeGitSettings } from '../loop/git/clone.ts';
import type { TrialTask } from './types.ts';

type IndexGit = (args: string[], input?: string | Buffer) => Promise<string>;

/** A child of `parent`, with what `edit` does to an index of its own. */
async function buildCommit(loop: LoopContext, parent: string, edit: (run: IndexGit) => Promise<unknown>) {
  const flags = [...toConfigFlags(await readSafeGitSettings(loop)), ...DEFAULT_IDENTITY_FLAGS];
  const folder = mkdtempSync(join(tmpdir(), 'tiergate-index-'));
  const env = { GIT_INDEX_FILE: join(folder, 'index') };
  const run: IndexGit = async (args, input) => (await git(loop, [...flags, ...args], { env, input })).trim();
  try {
    await run(['read-tree', parent]);
    await edit(run);
    return await run(['commit-tree', await run(['write-tree']), '-p', parent], 'Trial\n');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function applyPatch(loop: LoopContext, base: string, patch: Buffer): Promise<string> {
  const args = ['apply', '--cached', '--whitespace=nowarn'];
  return buildCommit(loop, base, async (run) => patch.toString().trim() !== '' && run(args, patch));
}

/** Whether a path is a test, or by its name may decide how tests run or what they run with. */
export function isTestingPath(path: string): boolean {
  const { gate, dependencies } = getDiffPolicy();
  const rules = [gate.files, gate.doubtful, gate.keys, gate.lines, dependencies.keys, dependencies.lines];
  return [isSurelyTestFile, isTestSupport, isLockFile, ...rules].some((rule) => rule(path));
}

/**
 * `work`, with the tests, their settings and the scripts that the test command runs as the task has them. Whatever the
 * worker added to those, changed or removed is undone.
 */
export async function addHiddenTests(loop: LoopContext, task: TrialTask, work: string): Promise<string> {
  const reference = task.solution ?? task.base;
  const [wanted, found] = await Promise.all([readCommitTree(loop, reference), readCommitTree(loop, work)]);
  const commands = [...task.setup, ...task.test];
  // The worker's tree is traced too, since a new file, such as a GNUmakefile, can take an old one's place.
  const traces = [await traceGate(wanted, commands), await traceGate(found, commands)];
  const paths = (await listChangedPaths(loop, work, reference)).filter(
    (path) => isTestingPath(path) || traces.some(({ uses }) => uses.has(path)),
  );
  return buildCommit(loop, work, async (run) => {
    // A mode of 0 removes the path.
    const absent = { mode: '0', id: '0'.repeat(work.length) };
    const entries = paths.map((path) => ({ path, ...(wanted.entries.get(path) ?? absent) }));
    for (const [path, text] of Object.entries(task.files))
      entries.push({ path, mode: '100644', id: await run(['hash-object', '-w', '--stdin'], text) });
    const lines = entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`);
    await run(['update-index', '-z', '--index-info'], lines.join(''));
  });
}
