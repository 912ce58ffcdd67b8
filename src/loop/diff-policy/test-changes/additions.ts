// What new statements can do to the tests that were there.
import { needsReview, type PolicyFinding, violation } from '../findings.ts';
import { subtract } from '../lists.ts';
import { escapeControls } from '../paths.ts';
import { judgeEndings } from './endings.ts';
import { isNewName, listNames, parseImport } from './imports.ts';
import { readName, type TestStatement, toStatementKey } from './outline.ts';
import { type CodeStatement, isKind, withAncestors } from './statements.ts';

const CLASS = /\bclass \w/;
const FUNCTION = /\b(def|function|func|fn|fun) \w/;

function isLoopOfCases(part: TestStatement): boolean {
  return isKind('repeats', part) && part.children.length > 0 && part.children.every((child) => isKind('case', child));
}

function isPlainImport(part: TestStatement, oldNames: Set<string>): boolean {
  // In a class, `use` mixes methods in.
  if (isKind('blindImport', part) || CLASS.test(part.parent?.code ?? '')) return false;
  return parseImport(part).items.every((item) => item.endsWith('*') || isNewName(item, oldNames));
}

/** The first new statement that is not a case, an assertion, or a plain helper or import for those. */
function findSideEffect(
  old: TestStatement[],
  now: TestStatement[],
  added: Set<TestStatement>,
): TestStatement | undefined {
  const oldNames = new Set(old.flatMap(listNames));
  const oldWords = new Set(old.flatMap(({ tokens }) => tokens));
  // A string may use a name too, as a shell's "$sum" does.
  const wordsIn = ({ text }: TestStatement) => text.match(/\w+/g) ?? [];
  const used = new Set([...added].flatMap((part) => subtract(wordsIn(part), [readName('helper', part) ?? ''])));
  const imported = new Set(now.filter((part) => isKind('import', part)).flatMap(listNames));
  const isScript = !old.some(({ isCase }) => isCase);
  const kept = now.filter((part) => !added.has(part));
  const lastLines = (parts: TestStatement[]) => new Map(parts.map(({ test, firstLine }) => [test, firstLine]));
  const [lastKept, lastAssertion] = [lastLines(kept), lastLines(now.filter(({ isAssertion }) => isAssertion))];
  const wrappers = new Set(kept.flatMap(withAncestors));
  const harmless = new Set<CodeStatement | undefined>();

  function isPlainHelper(part: TestStatement, name: string): boolean {
    const isMember = CLASS.test(part.parent?.code ?? '');
    if (isKind('hookName', { code: name }) || (isMember ? oldWords : oldNames).has(name)) return false;
    // A member that no new code names is there for the runner, and such a value for what working it out does.
    return used.has(name) || (!isMember && FUNCTION.test(part.code));
  }

  function isHarmless(part: TestStatement): boolean {
    if (wrappers.has(part) || isKind('tampering', part) || imported.has(readName('patch', part) ?? '')) return false;
    if (harmless.has(part.parent) || part.isCase || part.isAssertion || isKind('suite', part)) return true;
    if (isLoopOfCases(part)) return true;
    if (isKind('import', part)) return isPlainImport(part, oldNames);
    const name = readName('helper', part);
    // A function is hoisted, so that where it stands makes no difference.
    if (name && (part.test === undefined || FUNCTION.test(part.code))) return isPlainHelper(part, name);
    // A step after the last old statement may lead up to a new assertion.
    const isStep =
      (lastKept.get(part.test) ?? -1) < part.firstLine && part.firstLine <= (lastAssertion.get(part.test) ?? -1);
    return isStep && (part.test !== undefined || isScript);
  }

  for (const part of added) {
    if (!isHarmless(part)) return part;
    harmless.add(part);
  }
  return undefined;
}

/** `moved` has the text of the statements that other files lost. */
export function checkAdditions(
  path: string,
  old: TestStatement[],
  now: TestStatement[],
  moved: Set<string>,
): PolicyFinding[] {
  const name = escapeControls(path);
  const added = subtract(now, old, toStatementKey);
  const fresh = added.filter(({ text }) => !moved.has(text));
  const focused = (parts: TestStatement[]) => parts.filter((part) => isKind('focus', part)).length;
  if (focused(fresh) > 0 && focused(now) > focused(old)) {
    return [violation(`it focuses a test in ${name}, so that the others do not run`)];
  }
  const ending = judgeEndings(path, old, now, moved);
  if (ending) return [ending];
  if (fresh.some((part) => part.isCase && part.skips > 0)) return [needsReview(`it adds a skipped test to ${name}`)];

  // New lines alone can change a statement, or put it in a comment.
  if (subtract(old, now, toStatementKey).length > 0) return [needsReview(`it changes existing test code in ${name}`)];
  const meddler =
    fresh.find((part) => part.test === undefined && isKind('reaching', part)) ??
    (old.length > 0 ? findSideEffect(old, now, new Set(added)) : undefined);
  return meddler
    ? [needsReview(`it adds code that may bear on other tests at line ${meddler.firstLine + 1} of ${name}`)]
    : [];
}
