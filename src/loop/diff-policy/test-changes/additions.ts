// Checks the statements that were added to a file of tests. New lines alone can disable an old test, with a mock or an
// early return, so only the kinds of statement that are known to be harmless pass without review.
import { subtract } from '../lists.ts';
import { isNewName, listImportedItems, listNames } from './imports.ts';
import { findEnclosingBody, readName, type TestStatement } from './outline.ts';
import { type CodeStatement, isKind, withAncestors } from './statements.ts';

const CLASS = /\bclass \w/;
const FUNCTION = /\b(def|function|func|fn|fun) \w/;
/** In Python and Ruby, such a definition replaces an earlier one of the same name. */
const REPLACING_DEFINITION = /\b(def|class) /;

function isClassMember({ parent }: CodeStatement): boolean {
  return CLASS.test(parent?.code ?? '');
}

function isLoopOfCases(statement: TestStatement): boolean {
  const { children } = statement;
  return isKind('repeats', statement) && children.length > 0 && children.every((child) => isKind('case', child));
}

function isPlainImport(statement: TestStatement, oldNames: Set<string>): boolean {
  // Inside a class, PHP's `use` mixes methods in.
  if (isKind('blindImport', statement) || isClassMember(statement)) return false;
  return listImportedItems(statement).every((item) => item.endsWith('*') || isNewName(item, oldNames));
}

/** The line of the last of `statements` in each case. Those outside any case are under `undefined`. */
function findLastLines(statements: TestStatement[]): Map<string | undefined, number> {
  return new Map(statements.map(({ caseName, firstLine }) => [caseName, firstLine]));
}

/** The first added statement that may skip, cut short, replace or catch the failure of old code. */
function findInterference(now: TestStatement[], added: Set<CodeStatement>): TestStatement | undefined {
  const isOld = (block: CodeStatement | undefined) => block !== undefined && !added.has(block);
  const oldDefinitions = new Map<CodeStatement | undefined, Set<string>>();
  for (const statement of now.filter(isOld)) {
    const name = readName('declaration', statement);
    if (name)
      oldDefinitions.set(statement.parent, (oldDefinitions.get(statement.parent) ?? new Set<string>()).add(name));
  }
  const replacesOld = (statement: CodeStatement) =>
    REPLACING_DEFINITION.test(statement.code) &&
    oldDefinitions.get(statement.parent)?.has(readName('declaration', statement) ?? '');

  return now.find((statement) => {
    if (isOld(statement)) return false;
    const endsBlock = isKind('skipsBlock', statement) || isKind('stop', statement);
    if (endsBlock && isOld(findEnclosingBody(statement))) return true;
    return (isKind('handler', statement) && isOld(statement.parent)) || replacesOld(statement);
  });
}

/** The first added statement that is not a case, an assertion, or a plain helper, import or step for those. */
function findUnrecognised(old: TestStatement[], now: TestStatement[], added: Set<TestStatement>) {
  const oldNames = new Set(old.flatMap(listNames));
  const oldTokens = new Set(old.flatMap(({ tokens }) => tokens));
  // Words in strings count too, as in a shell's "$sum". A helper's own definition is not a use of it.
  const usedByNewCode = new Set(
    [...added].flatMap((statement) =>
      subtract(statement.text.match(/\w+/g) ?? [], [readName('helper', statement) ?? '']),
    ),
  );
  const importedNames = new Set(now.filter((statement) => isKind('import', statement)).flatMap(listNames));
  const isScript = !old.some(({ isCase }) => isCase);
  const lastOldLines = findLastLines(now.filter((statement) => !added.has(statement)));
  const lastAssertionLines = findLastLines(now.filter(({ isAssertion }) => isAssertion));
  const harmless = new Set<CodeStatement | undefined>();

  function isPlainHelper(statement: TestStatement, name: string): boolean {
    const isMember = isClassMember(statement);
    if (isKind('hookName', { code: name }) || (isMember ? oldTokens : oldNames).has(name)) return false;
    // A member that no new code uses may be a hook for the runner, and an unused value may be there for a side effect.
    return usedByNewCode.has(name) || (!isMember && FUNCTION.test(statement.code));
  }

  /** After the last old statement of a case or a script, and leading up to a new assertion. */
  function isFinalStep({ caseName, firstLine }: TestStatement): boolean {
    if (caseName === undefined && !isScript) return false;
    return (lastOldLines.get(caseName) ?? -1) < firstLine && firstLine <= (lastAssertionLines.get(caseName) ?? -1);
  }

  function isHarmless(statement: TestStatement): boolean {
    if (isKind('tampering', statement) || importedNames.has(readName('patch', statement) ?? '')) return false;
    if (harmless.has(statement.parent) || statement.isCase || statement.isAssertion) return true;
    if (isKind('suite', statement) || isLoopOfCases(statement)) return true;
    if (isKind('import', statement)) return isPlainImport(statement, oldNames);
    const name = readName('helper', statement);
    // A function is hoisted, so even at the end of a case it can replace something that the case uses.
    if (name && (statement.caseName === undefined || FUNCTION.test(statement.code)))
      return isPlainHelper(statement, name);
    return isFinalStep(statement);
  }

  for (const statement of added) {
    if (!isHarmless(statement)) return statement;
    harmless.add(statement);
  }
  return undefined;
}

/** The first added statement that may affect other tests. Every statement of `old` must still be in `now`. */
export function findSideEffect(old: TestStatement[], now: TestStatement[], added: TestStatement[]) {
  const globalSetup = new Set<CodeStatement>(
    now.filter((statement) => statement.caseName === undefined && isKind('globalEffect', statement)),
  );
  const inGlobalSetup = added.find((statement) => withAncestors(statement).some((block) => globalSetup.has(block)));
  if (inGlobalSetup || old.length === 0) return inGlobalSetup;
  return findInterference(now, new Set(added)) ?? findUnrecognised(old, now, new Set(added));
}
