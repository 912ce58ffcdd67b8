// Tests that have been skipped or deleted. A suite that passes without them does not show that they would.
import { digest } from '../../core/hash.ts';
import type { TestInventory } from '../../core/work.ts';
import { isTestFile, subjectName } from '../file-kinds.ts';
import { readSource, type Tree } from '../tree/tree.ts';

const MAX_FILES = 200;
const MAX_KEPT_FILES = 10;
const MAX_KEPT_NAMES = 200;
const COMMENT = /^[ \t]*\/\*[\s\S]{0,20000}?\*\/|^[ \t]*(\/\/|#(?!\[)).*/gm;
/** In each, the first group is the test's name. */
const DECLARATIONS = [
  /\b(?:x?it|x?test|specify|scenario)(?:\.\w+){0,2}[ (]\s{0,20}['"`]([^\n]{1,200}?)['"`]/g,
  /\b(?:def|func|function) ((?:test|Test|Example)\w*)/g,
  /(?:#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)[^{]{0,300}?(?:fn|fun|void|Task) (\w+|`[^`]+`)/g,
];
const SKIP_MARK =
  /\.(skip|only|todo|fixme|failing|fails|skipIf|ignore)\b|\b[xf](it|describe|test|context)[ (]|\b(skip|only|todo|ignore)\s{0,3}:\s{0,3}(true|['"`])|\bmark\.(skipif|xfail)\b|\bxfail\(|@(unittest\.)?(skip|expectedFailure)|\b(skipTest|SkipTest|markTestSkipped|markTestIncomplete)\b|\.Skip(f|Now)?\(|#\[ignore|@(Disabled|Ignore)\b|\bSkip ?= ?"|\[Ignore\b|^[ \t]*(skip|pending)( ['"].*)?$|^\/\/go:build ignore/gm;

function takeInventory(source: string): TestInventory {
  const code = source.replace(COMMENT, '');
  const names = DECLARATIONS.flatMap((pattern) =>
    [...code.matchAll(pattern)].map(([, name = '']) => digest(name).slice(0, 6)),
  );
  return { names, skips: code.match(SKIP_MARK)?.length ?? 0 };
}

function listChangedTests(tree: Tree): string[] {
  return [...tree.changed].filter((path) => isTestFile(path) || path.endsWith('.rs')).slice(0, MAX_FILES);
}

/** To be kept while a test fails, since a test that is not committed yet leaves no other trace when it is deleted. */
export function recordChangedTests(tree: Tree): Record<string, TestInventory> {
  const inventories = listChangedTests(tree).map((path) => [path, takeInventory(readSource(tree, path))] as const);
  const kept = inventories.filter(([, { names }]) => names.length > 0 && names.length <= MAX_KEPT_NAMES);
  return Object.fromEntries(kept.slice(0, MAX_KEPT_FILES));
}

/** Says which file has lost a test since the base, or since a test was seen to fail. */
export async function findLostTest(tree: Tree, atFailure?: Record<string, TestInventory>): Promise<string | undefined> {
  // What others have committed, as in a pull, is held against the work only after a failure.
  const paths = atFailure || tree.base === tree.head ? listChangedTests(tree) : [];
  const atBase = [...(await tree.readBase(paths))].map(([path, source]) => [path, takeInventory(source)] as const);
  const now = new Map(
    [...paths, ...Object.keys(atFailure ?? {})].map((path) => [path, takeInventory(readSource(tree, path))]),
  );
  // A test may have moved to another file.
  const present = new Set([...now.values()].flatMap(({ names }) => names));
  const deleted = [...tree.changed].filter((path) => !tree.files.has(path) && !isTestFile(path));
  const deletedSubjects = new Set(deleted.map(subjectName));

  for (const [path, before] of [...Object.entries(atFailure ?? {}), ...atBase]) {
    const { names = [], skips = 0 } = now.get(path) ?? {};
    if (skips > before.skips) return `a test in ${path} has been marked to be skipped`;
    const wentWithItsCode = !tree.files.has(path) && deletedSubjects.has(subjectName(path));
    // With no failure seen, a name that is gone while as many tests remain is taken for a renaming.
    const mayBeRenamed = !atFailure && names.length >= before.names.length;
    if (!wentWithItsCode && !mayBeRenamed && before.names.some((name) => !present.has(name))) {
      return `a test has been deleted from ${path}`;
    }
  }
  return undefined;
}
