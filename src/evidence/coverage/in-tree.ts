// Coverage where the working tree can be read: its real tests, its packages' scripts, and the tests that have gone.

import { posix } from 'node:path';
import type { Coverage, RecordedCheck, WorkState } from '../../core/work.ts';
import { forEachInSlices } from '../../lib/slices.ts';
import { isProse, sourceLanguage } from '../file-kinds.ts';
import type { Runners } from '../shell/read.ts';
import { readSource, type WorkingTree } from '../tree/tree.ts';
import { assessCoverage, type PassingCheck } from './assess.ts';
import { findLostTest } from './losses.ts';
import { addToLayout, createLayout, findProject, isUnder, type WorkspaceLayout } from './projects.ts';
import { expandScript } from './scripts.ts';

const MAX_SEARCHED_SOURCES = 2000;

async function readLayout(tree: WorkingTree): Promise<WorkspaceLayout> {
  const texts = new Map<string, string>();
  const read = (path: string) => {
    if (!texts.has(path)) texts.set(path, readSource(tree, path));
    return texts.get(path) ?? '';
  };
  const layout = createLayout(read);
  const rust: string[] = [];
  await forEachInSlices([...tree.files.keys()], (path) => {
    addToLayout(layout, path);
    if (path.endsWith('.rs')) rust.push(path);
  });

  const crates = new Set<string>();
  const testFiles = new Set(layout.tests.get('rust'));
  for (const [index, path] of rust.entries()) {
    const manifest = posix.join(findProject(layout, path, 'rust'), 'Cargo.toml');
    if (crates.has(manifest) || testFiles.has(path)) continue;
    if (index >= MAX_SEARCHED_SOURCES || /#\[(cfg\(test\)|test)\]/.test(readSource(tree, path))) crates.add(manifest);
  }
  if (crates.size > 0) layout.tests.set('rust', [...testFiles, ...crates]);
  return layout;
}

/** A run in a copy that the tree leaves out, such as a worktree or a linked folder, says nothing about the tree. */
function holdsFolder({ files }: WorkingTree, folder: string): boolean {
  for (const path of files.keys()) if (path !== folder && isUnder(path, folder)) return true;
  return false;
}

/** Outside a repository, only the edits tell of a file that is gone. */
function listChanged(tree: WorkingTree, { edits }: WorkState): string[] {
  const edited = tree.isRepository ? [] : edits.flatMap(({ files }) => files);
  return [...new Set([...tree.changed, ...edited.filter((path) => sourceLanguage(path) && !tree.files.has(path))])];
}

export async function assessTree(runners: Runners, state: WorkState, tree: WorkingTree): Promise<Coverage> {
  const { fingerprint = '', testsAtFailure } = state.tree ?? {};
  const [codeHash] = fingerprint.split('.');
  const lastCodeEdit = state.edits.findLast(
    ({ inferred, files }) => !inferred && !(files.length > 0 && files.every(isProse)),
  );
  const onThisCode = state.checks.filter(
    (check) =>
      check.proves &&
      check.fingerprint?.startsWith(`${codeHash}.`) &&
      check.generation >= (lastCodeEdit?.generation ?? 0),
  );
  const changed = listChanged(tree, state);
  if (onThisCode.length === 0) return assessCoverage({ state, changed, layout: createLayout(), passes: [] });

  const layout = await readLayout(tree);
  const toPass = async (check: RecordedCheck): Promise<PassingCheck> => {
    const { tests } = check;
    const ranHere = tests && holdsFolder(tree, tests.directory);
    return { check, selections: ranHere ? await expandScript(runners, tree, layout, tests) : [] };
  };
  const [loss, all] = await Promise.all([findLostTest(tree, testsAtFailure), Promise.all(onThisCode.map(toPass))]);
  const assess = (passes: PassingCheck[]) => assessCoverage({ state, changed, layout, loss, passes });

  const current = all.filter(
    ({ check }) => check.fingerprint === fingerprint && check.generation === state.mutationGeneration,
  );
  const coverage = assess(current);
  if (coverage.level === 'full' || coverage.nothingToRun || current.length === onThisCode.length) return coverage;
  const beforeProse = assess(all);
  if (beforeProse.level !== 'full' && !beforeProse.nothingToRun) return coverage;
  return { level: 'partial', missing: 'prose has changed since the checks passed', nothingToRun: true };
}
