// Coverage where the working tree can be read: its real tests, its packages' scripts, and the tests that have gone.
import { posix } from 'node:path';
import { isObject, parseObject } from '../../core/json.ts';
import type { Check, Coverage, TestSelection, WorkState } from '../../core/work.ts';
import { isProse, manifestLanguage } from '../file-kinds.ts';
import { type Runners, readTestSelections } from '../shell/read.ts';
import { forEachInSlices, readSource, type Tree } from '../tree/tree.ts';
import { assessCoverage, type Pass } from './assess.ts';
import { findLostTest } from './losses.ts';
import { addToLayout, createLayout, findProject, type Layout } from './projects.ts';

const PACKAGE_MANAGERS = ['npm', 'pnpm', 'yarn', 'bun'];
const MAX_SCRIPT_DEPTH = 4;
const MAX_SEARCHED_SOURCES = 2000;

async function readLayout(tree: Tree): Promise<Layout> {
  const texts = new Map<string, string>();
  const read = (path: string) => {
    if (!texts.has(path)) texts.set(path, readSource(tree, path));
    return texts.get(path) ?? '';
  };
  const layout = createLayout(read);
  const rust: string[] = [];
  await forEachInSlices(tree.files.keys(), (path) => {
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

function readScript(manifest: string, name: string): string | undefined {
  const scripts = parseObject(manifest)?.scripts;
  return isObject(scripts) && typeof scripts[name] === 'string' ? scripts[name] : undefined;
}

/** A package script, followed by the test commands in it. */
function expandScript(runners: Runners, layout: Layout, outer: TestSelection, depth = 0): TestSelection[] {
  const { task, members, recursive } = outer;
  if (!task || !PACKAGE_MANAGERS.includes(task.program) || members.length > 0 || recursive) return [outer];
  // A package manager that is started in a subfolder runs the script of the package around it.
  const directory = findProject(layout, posix.join(outer.directory, 'package.json'), 'javascript');
  const script = depth < MAX_SCRIPT_DEPTH && readScript(layout.read(posix.join(directory, 'package.json')), task.name);
  const inner = (script ? readTestSelections(runners, script, directory) : []).flatMap((selection) => {
    const targets = [...selection.targets, ...outer.targets];
    return expandScript(
      runners,
      layout,
      { ...selection, targets, filters: [...selection.filters, ...outer.filters] },
      depth + 1,
    );
  });
  return [{ ...outer, directory }, ...inner];
}

/** A test script that the task itself has rewritten is judged by what it selects, and no longer speaks for its project. */
async function findRewrittenScripts(tree: Tree, layout: Layout): Promise<Set<string>> {
  const manifests = [...tree.changed].filter((path) => manifestLanguage(path) === 'javascript');
  const rewritten = [...(await tree.readBase(manifests))].filter(([path, before]) => {
    const script = readScript(before, 'test');
    return script !== undefined && script !== readScript(layout.read(path), 'test');
  });
  return new Set(rewritten.map(([path]) => path));
}

export async function assessTree(runners: Runners, state: WorkState, tree: Tree): Promise<Coverage> {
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
  const changed = [...tree.changed];
  if (onThisCode.length === 0) return assessCoverage({ state, changed, layout: createLayout(), passes: [] });

  const layout = await readLayout(tree);
  const [rewritten, loss] = await Promise.all([findRewrittenScripts(tree, layout), findLostTest(tree, testsAtFailure)]);
  const isTrusted = ({ task, directory }: TestSelection) =>
    task?.name !== 'test' || !rewritten.has(posix.join(directory, 'package.json'));
  const toPass = (check: Check): Pass => {
    const selections = check.tests ? expandScript(runners, layout, check.tests) : [];
    return { check, selections: selections.length > 1 ? selections.filter(isTrusted) : selections };
  };
  const assess = (checks: Check[]) => assessCoverage({ state, changed, layout, loss, passes: checks.map(toPass) });

  const current = onThisCode.filter(
    (check) => check.fingerprint === fingerprint && check.generation === state.mutationGeneration,
  );
  const coverage = assess(current);
  if (coverage.level === 'full' || coverage.nothingToRun || current.length === onThisCode.length) return coverage;
  const beforeProse = assess(onThisCode);
  if (beforeProse.level !== 'full' && !beforeProse.nothingToRun) return coverage;
  return { level: 'partial', missing: 'prose has changed since the checks passed', nothingToRun: true };
}
