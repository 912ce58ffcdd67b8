// What the work does to the tests.
import { type CommitChange, type CommitFile, type CommitTree, createTooLargeError } from '../changes.ts';
import { needsReview, type PolicyFinding, violation } from '../findings.ts';
import { isSubsequence, subtract } from '../lists.ts';
import { escapeControls, type PathMatcher } from '../paths.ts';
import { getDiffPolicy } from '../policy.ts';
import { checkAdditions } from './additions.ts';
import { isTestFile, isTestSupport } from './files.ts';
import { grown } from './growth.ts';
import { judgeLosses } from './losses.ts';
import { hasChecks, outlineTests, type TestOutline, type TestStatement } from './outline.ts';
import { detectLanguage } from './tokens.ts';

const NO_TESTS: TestOutline = { parts: [], lines: [] };
const MAX_STATEMENTS = 50_000;

type TestFileChange = CommitChange & { old: TestOutline; now: TestOutline };

const toText = ({ text }: TestStatement) => text;

function isHelper(path: string): boolean {
  const isCode = detectLanguage(path) !== 'braces' || /\.(java|kt|cs)$/.test(path);
  return isTestSupport(path) && isCode && !getDiffPolicy().tests.unseen(path);
}

async function readTests(changes: CommitChange[], trees: [CommitTree, CommitTree]): Promise<TestFileChange[]> {
  let room = MAX_STATEMENTS;
  async function testsIn(tree: CommitTree, entry: CommitFile | undefined): Promise<TestOutline> {
    const path = entry?.path ?? '';
    const isWhole = isTestFile(path) || isHelper(path);
    if (!isWhole && (!path.endsWith('.rs') || isTestSupport(path))) return NO_TESTS;
    const outline = outlineTests(path, await tree.read(entry), !isWhole);
    room -= outline.parts.length;
    if (room < 0) throw createTooLargeError(`its tests have over ${MAX_STATEMENTS} statements`);
    return outline;
  }
  const files: TestFileChange[] = [];
  for (const change of changes) {
    const [old, now] = [await testsIn(trees[0], change.before), await testsIn(trees[1], change.after)];
    files.push({ ...change, old: grown(old, now), now });
  }
  return files;
}

/** `arrived` has the text of the statements that are new in some file. */
function checkRemoval(
  { before, after, old }: TestFileChange,
  arrived: Set<string>,
  isRun: PathMatcher,
): PolicyFinding | undefined {
  const { named } = getDiffPolicy().tests;
  if (!before || !isTestFile(before.path) || !(hasChecks(old) || named(before.path))) return undefined;
  const name = escapeControls(before.path);
  if (!after) {
    const hasMoved = old.parts.some((part) => (part.isCase || part.isAssertion) && arrived.has(part.text));
    return hasMoved ? undefined : violation(`it deletes the test file ${name}`);
  }
  if ([isTestFile, named, isRun].every((sees) => sees(after.path) || !sees(before.path))) return undefined;
  return violation(`it moves the test file ${name} to ${escapeControls(after.path)}, where the runner does not look`);
}

/** Whatever else is found, no change to what was there goes by without a person. */
function checkExistingCode({ before, after, old, now }: TestFileChange): PolicyFinding[] {
  if (!before) return [];
  const name = escapeControls(before.path);
  if (isTestSupport(before.path)) return [needsReview(`it changes ${name}, which tests rely on`)];
  const written = old.lines.filter((line) => line.trim() !== '');
  if (written.length === 0) return [];
  if (before.path !== after?.path) return [needsReview(`it moves or removes ${name}, which has tests`)];
  if (before.mode !== after.mode) return [needsReview(`it changes the mode of the test file ${name}`)];
  return isSubsequence(written, now.lines) ? [] : [needsReview(`it changes existing test code in ${name}`)];
}

/** A helper's new assertions may have come from a test. Its old ones are not the tests' own. */
function lentBy({ old, now }: TestFileChange): TestStatement[] {
  const added = subtract(now.parts, old.parts, toText);
  return added.map((part) => ({ ...part, isCase: false, test: undefined, obstacles: 0 }));
}

/** `isRun` knows the paths that the gate gives to its test runners. */
export async function checkTests(
  changes: CommitChange[],
  trees: [CommitTree, CommitTree],
  isRun: PathMatcher,
): Promise<PolicyFinding[]> {
  const files = await readTests(changes, trees);
  const moved = new Set(files.flatMap(({ old, now }) => subtract(old.parts, now.parts, toText)).map(toText));
  const arrived = new Set(files.flatMap(({ old, now }) => subtract(now.parts, old.parts, toText)).map(toText));
  const vanished = files.map((file) => checkRemoval(file, arrived, isRun));
  const remaining = files.filter((_, index) => !vanished[index]);
  const perFile = remaining.flatMap((file) => {
    const additions = checkAdditions(file.path, file.old.parts, file.now.parts, moved);
    const altered = checkExistingCode(file);
    return [...altered, ...additions.filter(({ kind }) => kind === 'breach' || altered.length === 0)];
  });
  const losses = judgeLosses(
    remaining.flatMap(({ before, old }) => (before && isHelper(before.path) ? [] : old.parts)),
    remaining.flatMap((file) => (isHelper(file.path) ? lentBy(file) : file.now.parts)),
  );
  return [...vanished.filter((finding) => finding !== undefined), ...perFile, ...losses];
}
