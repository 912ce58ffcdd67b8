// Tests that have been skipped or deleted. A suite that passes without them does not show that they would.
import { posix } from 'node:path';
import type { TestInventory } from '../../core/work.ts';
import { digest } from '../../lib/hash.ts';
import { mayBeTestFile, subjectName } from '../file-kinds.ts';
import { readSource, type WorkingTree } from '../tree/tree.ts';

const MAX_KEPT_FILES = 10;
const MAX_KEPT_TESTS = 200;
const HASH_LENGTH = 6;
const COMMENT = /^[ \t]*\/\*[\s\S]{0,20000}?\*\/|^[ \t]*(\/\/|#(?!\[)).*/gm;
/** In each, the first group is the test's name. */
const DECLARATIONS = [
  /\b(?:x?it|x?test|specify|scenario)(?:\.\w+){0,2}[ (]\s{0,20}['"`]([^\n]{1,200}?)['"`]/g,
  /\b(?:def|func|function|class) ((?:test|Test|Example)\w*)/g,
  /(?:#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)[^{]{0,300}?(?:fn|fun|void|Task) (\w+|`[^`]+`)/g,
];
const SKIP_MARKS = [
  // JavaScript
  /\b(it|test|describe|suite|context|ctx|specify|t|this)(\.\w+)?\.(skip|only|todo|fixme|failing|fails|skipIf|runIf|ignore)\s?[(.`]/g,
  /\b[xf](it|describe|test|context)[ (]/g,
  /(['"`],\s{0,20}|Deno\.test\()\{[^{}]{0,100}\b(skip|only|todo|ignore)\s{0,3}:\s{0,3}(true|['"`])/g,
  // Python and PHP
  /\b(pytest|mark)\.(skip|skipif|xfail|importorskip)\b|@(unittest\.)?(skip|expectedFailure)|\b__test__ = False/g,
  /\b(skipTest|SkipTest|markTestSkipped|markTestIncomplete)\b/g,
  // Go, Rust, Java, .NET and Ruby
  /\.Skip(f|Now)?\(|^\/\/go:build ignore|#\[ignore|@(Disabled|Ignore)\b|\bSkip ?= ?"|\[Ignore\b/gm,
  /^[ \t]*(skip|pending)( ['"].*)?$|, skip: (true|['"])/gm,
];
/** With some runners it turns off the tests of every other file. */
const ONLY_MARK = /^[ \t]*((it|test|describe|suite|context)\.only|fit|fdescribe)\(/m;
const RUNNER_SETTINGS =
  /(^|\/)(conftest\.py|(pytest|tox)\.ini|setup\.cfg|pyproject\.toml|package\.json|\.mocharc\.\w+|(jest|vitest?|ava|playwright)\.config\.\w+)$/;

/** A test is kept as the hash of its name followed by that of its body, so that it is still found if either changes. */
function takeInventory(source: string): TestInventory {
  const code = source.replace(COMMENT, '');
  const tests = DECLARATIONS.flatMap((pattern) =>
    [...code.matchAll(pattern)].map(({ 0: declaration, 1: name = '', index }, at, all) => {
      const body = code.slice(index + declaration.length, all[at + 1]?.index).replace(/\s/g, '');
      return [name, body].map((text) => digest(text).slice(0, HASH_LENGTH)).join('');
    }),
  );
  return { tests, skips: SKIP_MARKS.reduce((sum, mark) => sum + (code.match(mark)?.length ?? 0), 0) };
}

function splitHashes(test: string): string[] {
  return [test.slice(0, HASH_LENGTH), test.slice(HASH_LENGTH)];
}

function mayHoldTests(path: string): boolean {
  return mayBeTestFile(path) || path.endsWith('.rs');
}

/** To be kept while a test fails, since a test that is not committed yet leaves no other trace when it is deleted. */
export function recordChangedTests(tree: WorkingTree): Record<string, TestInventory> {
  const kept: [string, TestInventory][] = [];
  for (const path of [...tree.changed].filter(mayHoldTests)) {
    const inventory = takeInventory(readSource(tree, path));
    if (inventory.tests.length > 0 && inventory.tests.length <= MAX_KEPT_TESTS) kept.push([path, inventory]);
    if (kept.length === MAX_KEPT_FILES) break;
  }
  return Object.fromEntries(kept);
}

/** The test files that a runner's settings name soon after a word such as `ignore`. */
function listExcluded(settings: string): string[] {
  const passages = settings.match(/(ignore|exclude|deselect)[^\]]{0,300}/gi) ?? [];
  return passages.flatMap((passage) => passage.match(/(?<![\w.*-])\w[\w.-]*\.\w+/g) ?? []).filter(mayBeTestFile);
}

async function findExcludedTest(tree: WorkingTree, paths: string[]): Promise<string | undefined> {
  const atBase = await tree.readBase(paths);
  for (const path of paths) {
    const before = listExcluded(atBase.get(path) ?? '');
    const added = listExcluded(readSource(tree, path)).filter((name) => !before.includes(name));
    const test = added.length > 0 && [...tree.files.keys()].find((file) => added.includes(posix.basename(file)));
    if (test) return `${path} now has ${test} skipped`;
  }
  return undefined;
}

/** Says which file has lost a test since the base, or since a test was seen to fail. */
export async function findLostTest(
  tree: WorkingTree,
  atFailure?: Record<string, TestInventory>,
): Promise<string | undefined> {
  const relevant = [...tree.changed].filter((path) => mayHoldTests(path) || RUNNER_SETTINGS.test(path));
  // What others have committed, as in a pull, is held against the work only after a failure.
  const own = atFailure || relevant.length === 0 ? tree.changed : await tree.listChangedHere();
  const changedHere = relevant.filter((path) => own.has(path));
  const paths = changedHere.filter(mayHoldTests);

  const sourcesAtBase = await tree.readBase(paths);
  const atBase = [...sourcesAtBase].map(([path, source]) => [path, takeInventory(source)] as const);
  const now = new Map(
    [...paths, ...Object.keys(atFailure ?? {})].map((path) => [path, takeInventory(readSource(tree, path))]),
  );
  // A test may have moved to another file.
  const present = new Set([...now.values()].flatMap(({ tests }) => tests.flatMap(splitHashes)));
  const added = [...now].filter(([path]) => !sourcesAtBase.has(path));
  const deleted = [...tree.changed].filter((path) => !tree.files.has(path) && !mayBeTestFile(path));
  const deletedSubjects = new Set(deleted.map(subjectName));

  for (const [path, before] of [...Object.entries(atFailure ?? {}), ...atBase]) {
    const { tests = [], skips = 0 } = now.get(path) ?? {};
    if (skips > before.skips) return `a test in ${path} has been marked to be skipped`;
    const gone = before.tests.filter((test) => !tests.includes(test));
    const skippedIn = added.find(([, to]) => to.skips > before.skips && gone.some((test) => to.tests.includes(test)));
    if (skippedIn) return `a test in ${skippedIn[0]} has been marked to be skipped`;

    const wentWithItsCode = !tree.files.has(path) && deletedSubjects.has(subjectName(path));
    // With no failure seen, a test that is gone while as many remain is taken to have been rewritten.
    const mayBeRewritten = !atFailure && tests.length >= before.tests.length;
    const isLost = (test: string) => !splitHashes(test).some((hash) => present.has(hash));
    if (!wentWithItsCode && !mayBeRewritten && gone.some(isLost)) return `a test has been deleted from ${path}`;
  }

  const [exclusive] = added.find(([path]) => ONLY_MARK.test(readSource(tree, path))) ?? [];
  if (exclusive) return `${exclusive} has a test marked to run alone, so others are skipped`;
  return findExcludedTest(
    tree,
    changedHere.filter((path) => RUNNER_SETTINGS.test(path)),
  );
}
