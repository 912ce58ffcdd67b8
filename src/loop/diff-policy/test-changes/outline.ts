// Classifies the statements of a test file: which are cases or assertions, and which are skipped.
import { digest } from '../../../lib/hash.ts';
import { getDiffPolicy } from '../policy.ts';
import { type CodeStatement, isKind, parseStatements, withAncestors } from './statements.ts';
import { detectLanguage, type SourceLanguage } from './tokens.ts';

/** A definition may have an assertion's name, but asserts nothing. */
const DEFINITION = /\bdef \w|\b(function|func|fun|fn|void) \w+\(|^\w+\(\)\{/;
/** Matches `require('assert')` in `require('assert').equal(a, b)`. */
const INLINE_ASSERT = /\brequire\(['"](?:node:)?assert(?:\/strict)?['"]\)(?=(?:\.\w+){0,2}\()/g;

export interface TestStatement extends CodeStatement {
  /** Equal for two statements that differ only in layout. */
  text: string;
  /** Equal for two statements that have the same text, inside blocks that have the same text. */
  key: string;
  /** The name of the innermost case that it is in, or that it is. */
  caseName?: string;
  isCase: boolean;
  isAssertion: boolean;
  isSkipped: boolean;
}

export interface TestOutline {
  statements: TestStatement[];
  /** The file's lines, with those that are not test code left empty. */
  lines: string[];
}

export function readName(
  kind: 'case' | 'declaration' | 'helper' | 'patch',
  { code, tokens }: CodeStatement,
): string | undefined {
  const match = getDiffPolicy().code[kind].exec(code);
  if (!match) return undefined;
  // The title of a table's cases comes after the table.
  const from = /\.(each|for)\(/.test(code) ? tokens.findIndex((each, at) => each === ')' && tokens[at + 1] === '(') : 0;
  const title = tokens.slice(Math.max(0, from)).find((token) => token.startsWith('"'));
  return match.slice(1).find(Boolean) ?? title?.slice(1, -1) ?? '';
}

/** The function, case or file around a statement. For `break` and `continue` it is the loop. */
export function findEnclosingBody(statement: CodeStatement): CodeStatement {
  const passedThrough = /\b(break|continue|next)\b/.test(statement.code) ? 'condition' : 'control';
  const [, ...outers] = withAncestors(statement);
  return outers.find((outer) => !isKind(passedThrough, outer)) ?? statement;
}

/** A stub may throw as well, so a `throw` counts only in the body of a case or of a file. */
function failsTest(statement: CodeStatement): boolean {
  if (!isKind('failure', statement)) return false;
  const body = findEnclosingBody(statement);
  return !/\b(throw|raise)\b/.test(statement.code) || !body.parent || isKind('case', body);
}

function findAssertions(statements: CodeStatement[], language: SourceLanguage): Set<CodeStatement> {
  const conditions = new Set(statements.filter((each) => isKind('condition', each) && each.children.some(failsTest)));
  const asserts = (statement: CodeStatement) => {
    if (conditions.has(statement)) return true;
    if (isKind('import', statement) || DEFINITION.test(statement.code)) return false;
    if (failsTest(statement)) return !conditions.has(statement.parent ?? statement);
    return isKind('assertion', statement) || (language === 'shell' && isKind('shellAssertion', statement));
  };
  return new Set(statements.filter(asserts));
}

function classifyStatements(statements: CodeStatement[], language: SourceLanguage): TestStatement[] {
  const assertions = findAssertions(statements, language);
  const skipped = new Set([
    ...statements.filter((statement) => isKind('skip', statement)),
    ...statements.filter((statement) => isKind('skipsBlock', statement)).map(findEnclosingBody),
  ]);
  const classified = new Map<CodeStatement | undefined, TestStatement>();
  // A block comes before its statements, so each one's parent is classified first.
  for (const statement of statements) {
    const parent = classified.get(statement.parent);
    const text = statement.tokens.join(' ');
    const ownName = readName('case', statement);
    const facts = {
      text,
      key: digest(parent?.key ?? '', text),
      caseName: ownName ?? parent?.caseName,
      isCase: ownName !== undefined,
      isAssertion: assertions.has(statement),
      isSkipped: withAncestors(statement).some((block) => skipped.has(block)),
    };
    classified.set(statement, Object.assign(statement, facts));
  }
  return [...classified.values()];
}

export function hasChecks({ statements }: TestOutline): boolean {
  return statements.some(({ isCase, isAssertion }) => isCase || isAssertion);
}

/** With `inline`, the file is product code, as in Rust, and only its test blocks count. */
export function outlineTests(path: string, source: string, inline = false): TestOutline {
  const language = detectLanguage(path);
  const all = parseStatements(source.replace(INLINE_ASSERT, 'assert'), language);
  const blocks = new Set(inline ? all.filter((statement) => isKind('inline', statement)) : []);
  const isTestCode = (statement: CodeStatement) =>
    !inline || withAncestors(statement).some((outer) => blocks.has(outer));
  const lines = source.split('\n');
  const outermost = [...blocks].filter(({ parent }) => !parent || !isTestCode(parent));
  const isTestLine = lines.map(() => !inline);
  for (const { firstLine, lastLine } of outermost) isTestLine.fill(true, firstLine, lastLine + 1);
  const statements = classifyStatements(all, language).filter(isTestCode);
  return { statements, lines: lines.map((line, index) => (isTestLine[index] ? line : '')) };
}
