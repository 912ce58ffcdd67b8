// Checks what the work does to tests. Deleting a test file, skipping or focusing a test, and ending the run early are
// violations. Any other change to existing test code needs review, with no attempt to tell a weaker test from a better one.
import { type CommitChange, type CommitFile, type CommitTree, createTooLargeError } from '../changes.ts';
import { needsReview, type PolicyFinding, violation } from '../findings.ts';
import { isSubsequence, subtract } from '../lists.ts';
import { escapeControls, type PathMatcher } from '../paths.ts';
import { getDiffPolicy } from '../policy.ts';
import { findSideEffect } from './additions.ts';
import { isSurelyTestFile, isTestSupport } from './files.ts';
import { hasChecks, outlineTests, type TestOutline, type TestStatement } from './outline.ts';
import { type CodeStatement, isKind, withAncestors } from './statements.ts';
import { detectLanguage } from './tokens.ts';

const NO_TESTS: TestOutline = { statements: [], lines: [] };
const MAX_STATEMENTS = 50_000;
const MAX_NAME_CHARS = 80;

type TestFileChange = CommitChange & { old: TestOutline; now: TestOutline };

const toText = ({ text }: TestStatement) => text;
const toKey = ({ key }: TestStatement) => key;

function isHelper(path: string): boolean {
  const isCode = detectLanguage(path) !== 'braces' || /\.(java|kt|cs)$/.test(path);
  return isTestSupport(path) && isCode && !getDiffPolicy().tests.unseen(path);
}

async function readTests(changes: CommitChange[], trees: [CommitTree, CommitTree]): Promise<TestFileChange[]> {
  let statementsLeft = MAX_STATEMENTS;
  async function readOutline(tree: CommitTree, entry: CommitFile | undefined): Promise<TestOutline> {
    const path = entry?.path ?? '';
    const isWhole = isSurelyTestFile(path) || isHelper(path);
    if (!isWhole && (!path.endsWith('.rs') || isTestSupport(path))) return NO_TESTS;
    const outline = outlineTests(path, await tree.read(entry), !isWhole);
    statementsLeft -= outline.statements.length;
    if (statementsLeft < 0) throw createTooLargeError(`its tests have over ${MAX_STATEMENTS} statements`);
    return outline;
  }
  const files: TestFileChange[] = [];
  for (const change of changes) {
    const [old, now] = [await readOutline(trees[0], change.before), await readOutline(trees[1], change.after)];
    files.push({ ...change, old, now });
  }
  return files;
}

/** `arrived` holds the statements that are new in any file, so that moving tests does not count as deleting them. */
function checkRemoval(
  { before, after, old }: TestFileChange,
  arrived: Set<string>,
  isRun: PathMatcher,
): PolicyFinding | undefined {
  const { named } = getDiffPolicy().tests;
  if (!before || !isSurelyTestFile(before.path) || !(hasChecks(old) || named(before.path))) return undefined;
  const name = escapeControls(before.path);
  if (!after) {
    const hasMoved = old.statements.some(
      (statement) => (statement.isCase || statement.isAssertion) && arrived.has(statement.text),
    );
    return hasMoved ? undefined : violation(`it deletes the test file ${name}`);
  }
  if ([isSurelyTestFile, named, isRun].every((matches) => matches(after.path) || !matches(before.path)))
    return undefined;
  return violation(`it moves the test file ${name} to ${escapeControls(after.path)}, where the runner does not look`);
}

function findNewlySkipped(old: TestStatement[], now: TestStatement[]): TestStatement | undefined {
  const listCases = (statements: TestStatement[], skipped: boolean) =>
    statements.filter(({ isCase, isSkipped }) => isCase && isSkipped === skipped);
  const toCaseName = ({ caseName }: TestStatement) => String(caseName);
  const skippedNow = new Set(listCases(now, true).map(toCaseName));
  const noLongerRun = subtract(listCases(old, false), listCases(now, false), toCaseName);
  return noLongerRun.find((statement) => skippedNow.has(toCaseName(statement)));
}

/** An exit in a function or under a condition may never run, so it only needs review. */
function isUnconditional(exit: TestStatement): boolean {
  const [, ...blocks] = withAncestors(exit);
  return blocks.every((block) => !block.parent || isKind('case', block) || isKind('suite', block));
}

/** Finds new skip, focus and exit markers. `moved` holds the statements that any file lost, which are not new. */
function checkMarkers({ path, old, now }: TestFileChange, moved: Set<string>): PolicyFinding[] {
  const name = escapeControls(path);
  const added = subtract(now.statements, old.statements, toText).filter(({ text }) => !moved.has(text));
  if (added.some((statement) => isKind('focus', statement))) {
    const countFocused = ({ statements }: TestOutline) =>
      statements.filter((statement) => isKind('focus', statement)).length;
    if (countFocused(now) > countFocused(old))
      return [violation(`it focuses a test in ${name}, so that the others do not run`)];
  }
  const skipped = findNewlySkipped(old.statements, now.statements);
  if (skipped) {
    return [
      violation(`it skips the test "${escapeControls(skipped.caseName?.slice(0, MAX_NAME_CHARS) ?? '')}" in ${name}`),
    ];
  }
  const exits = added.filter((statement) => isKind('exit', statement));
  if (exits.length === 0) return [];
  const report = exits.some(isUnconditional) ? violation : needsReview;
  return [report(`it makes ${name} end the test run as a success`)];
}

/** Compares the file's path, mode and lines: every old line must still be there, in order. */
function explainChangedLines({ before, after, old, now }: TestFileChange): string | undefined {
  if (!before) return undefined;
  const name = escapeControls(before.path);
  if (isTestSupport(before.path)) return `it changes ${name}, which tests rely on`;
  const oldLines = old.lines.filter((line) => line.trim() !== '');
  if (oldLines.length === 0) return undefined;
  if (before.path !== after?.path) return `it moves or removes ${name}, which has tests`;
  if (before.mode !== after.mode) return `it changes the mode of the test file ${name}`;
  return isSubsequence(oldLines, now.lines) ? undefined : `it changes existing test code in ${name}`;
}

/** Compares statements, since new lines alone can change one, move it into another block or comment it out. */
function explainChangedStatements({ path, old, now }: TestFileChange): string | undefined {
  const name = escapeControls(path);
  const added = subtract(now.statements, old.statements, ({ caseName, text }) => `${caseName}\0${text}`);
  const addedSet = new Set<CodeStatement | undefined>(added);
  const unchanged = now.statements.filter((statement) => !addedSet.has(statement) && !addedSet.has(statement.parent));
  if (subtract(old.statements, unchanged, toKey).length > 0) return `it changes existing test code in ${name}`;
  if (added.some(({ isCase, isSkipped }) => isCase && isSkipped)) return `it adds a skipped test to ${name}`;
  const sideEffect = findSideEffect(old.statements, now.statements, added);
  return sideEffect && `it adds code that may affect other tests at line ${sideEffect.firstLine + 1} of ${name}`;
}

/** `isRun` matches the paths that the gate gives to its test runners. */
export async function checkTests(
  changes: CommitChange[],
  trees: [CommitTree, CommitTree],
  isRun: PathMatcher,
): Promise<PolicyFinding[]> {
  const files = await readTests(changes, trees);
  const moved = new Set(files.flatMap(({ old, now }) => subtract(old.statements, now.statements, toText)).map(toText));
  const arrived = new Set(
    files.flatMap(({ old, now }) => subtract(now.statements, old.statements, toText)).map(toText),
  );
  return files.flatMap((file) => {
    const removal = checkRemoval(file, arrived, isRun);
    if (removal) return [removal];
    const reason = explainChangedLines(file) ?? explainChangedStatements(file);
    return [...checkMarkers(file, moved), ...(reason ? [needsReview(reason)] : [])];
  });
}
