// What each statement of a test file does for the tests, and what keeps it from running.
import { getDiffPolicy } from '../policy.ts';
import { type CodeStatement, isKind, parseStatements, withAncestors } from './statements.ts';
import { detectLanguage, type SourceLanguage } from './tokens.ts';

/** These may name an assertion, and make none. */
const DEFINES = /\bdef \w|\b(function|func|fun|fn|void) \w+\(|^\w+\(\)\{/;
/** Matches `require('assert')` in `require('assert').equal(a, b)`. */
const INLINE_ASSERT = /\brequire\(['"](?:node:)?assert(?:\/strict)?['"]\)(?=(?:\.\w+){0,2}\()/g;

export interface TestStatement extends CodeStatement {
  path: string;
  /** Equal for two statements that differ only in layout. */
  text: string;
  /** The name of the innermost case that it is in, or that it is. */
  test?: string;
  isCase: boolean;
  isAssertion: boolean;
  /** How many markers skip it. */
  skips: number;
  /** How many things may keep it from running, or from failing. */
  obstacles: number;
}

export interface TestOutline {
  parts: TestStatement[];
  /** The file's lines, with those that are not test code left empty. */
  lines: string[];
}

export function toStatementKey({ test, text }: TestStatement): string {
  return `${test}\0${text}`;
}

export function readName(
  kind: 'case' | 'declaration' | 'helper' | 'patch',
  { code, tokens }: CodeStatement,
): string | undefined {
  const match = getDiffPolicy().code[kind].exec(code);
  if (!match) return undefined;
  // The title of a table's cases comes after the table.
  const from = /\.(each|for)\(/.test(code) ? tokens.findIndex((one, at) => one === ')' && tokens[at + 1] === '(') : 0;
  const title = tokens.slice(Math.max(0, from)).find((token) => token.startsWith('"'));
  return match.slice(1).find(Boolean) ?? title?.slice(1, -1) ?? '';
}

/** The function, the case or the file whose body it is in. For `break` and the like, the loop. */
function findEnclosingBody(statement: CodeStatement): CodeStatement {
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
  const conditions = new Set(statements.filter((one) => isKind('condition', one) && one.children.some(failsTest)));
  const asserts = (statement: CodeStatement) => {
    if (conditions.has(statement)) return true;
    if (isKind('import', statement) || DEFINES.test(statement.code)) return false;
    if (failsTest(statement)) return !conditions.has(statement.parent ?? statement);
    return isKind('assertion', statement) || (language === 'shell' && isKind('shellAssertion', statement));
  };
  return new Set(statements.filter(asserts));
}

/** Blocks under a condition, whose failures are caught, which nothing calls, or which a later one of the same name replaces. */
function deadBlocks(statements: CodeStatement[], assertions: Set<CodeStatement>): Set<CodeStatement> {
  const uses = new Map<string, number>();
  for (const token of statements.flatMap(({ tokens }) => tokens)) uses.set(token, (uses.get(token) ?? 0) + 1);
  const dead = new Set(statements.filter((statement) => isKind('never', statement)));
  for (const parent of new Set(statements.map((statement) => statement.parent))) {
    const defined = new Map<string, CodeStatement>();
    parent?.children.forEach((block, index, siblings) => {
      const previous = siblings[index - 1];
      const swallows =
        isKind('handler', block) && !block.children.some((one) => isKind('failure', one) || assertions.has(one));
      if (swallows && previous) dead.add(previous);
      if (isKind('condition', block) && !assertions.has(block)) dead.add(block);
      const name = block.children.length > 0 && !isKind('control', block) ? readName('declaration', block) : undefined;
      if (!name) return;
      const isClass = /\bclass /.test(block.code);
      const isRunners = isKind('case', block) || isKind('hookName', { code: name });
      if (!isClass && !isRunners && uses.get(name) === 1) dead.add(block);
      const replaced = /\b(def|class) /.test(block.code) ? defined.get(name) : undefined;
      if (replaced) dead.add(replaced);
      defined.set(name, block);
    });
  }
  return dead;
}

function classifyStatements(path: string, statements: CodeStatement[], language: SourceLanguage): TestStatement[] {
  const assertions = findAssertions(statements, language);
  const dead = deadBlocks(statements, assertions);
  const skipping = statements.filter((statement) => isKind('skipsBlock', statement));
  const skipped = new Set([
    ...statements.filter((statement) => isKind('skip', statement)),
    ...skipping.map(findEnclosingBody),
  ]);
  const reporting = new Set(statements.filter((one) => isKind('failure', one)).map(({ parent }) => parent));
  const names = new Map(statements.map((statement) => [statement, readName('case', statement)]));
  const stopped = new Set<CodeStatement>();
  return statements.map((statement) => {
    const chain = withAncestors(statement);
    const test = chain.map((outer) => names.get(outer)).find((name) => name !== undefined);
    const isCase = names.get(statement) !== undefined;
    const isAssertion = assertions.has(statement);
    const skips = chain.filter((outer) => skipped.has(outer)).length;
    const obstacles = chain.filter((outer) => dead.has(outer) || stopped.has(outer)).length;
    // What a `return` holds still runs, and so its block counts as stopped only from the next statement in it.
    if (isKind('stop', statement) && statement.children.length === 0 && !reporting.has(statement.parent)) {
      stopped.add(findEnclosingBody(statement));
    }
    return Object.assign(statement, {
      path,
      text: statement.tokens.join(' '),
      test,
      isCase,
      isAssertion,
      skips,
      obstacles,
    });
  });
}

export function hasChecks({ parts }: TestOutline): boolean {
  return parts.some(({ isCase, isAssertion }) => isCase || isAssertion);
}

/** With `inline`, the file is the product's, and only its blocks of tests count. */
export function outlineTests(path: string, source: string, inline = false): TestOutline {
  const language = detectLanguage(path);
  const all = parseStatements(source.replace(INLINE_ASSERT, 'assert'), language);
  const blocks = new Set(inline ? all.filter((statement) => isKind('inline', statement)) : []);
  const isTestCode = (statement: CodeStatement) =>
    !inline || withAncestors(statement).some((outer) => blocks.has(outer));
  const lines = source.split('\n');
  const outermost = [...blocks].filter(({ parent }) => !parent || !isTestCode(parent));
  const isOwn = lines.map(() => !inline);
  for (const { firstLine, lastLine } of outermost) isOwn.fill(true, firstLine, lastLine + 1);
  const parts = classifyStatements(path, all, language).filter(isTestCode);
  return { parts, lines: lines.map((line, index) => (isOwn[index] ? line : '')) };
}
