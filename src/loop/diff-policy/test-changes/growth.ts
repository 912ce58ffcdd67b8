// Imports that only gain names, and tables of cases that only gain rows. Neither is a change to the old tests.
import { groupBy, isSubsequence, subtract } from '../lists.ts';
import { isNewName, listNames, parseImport } from './imports.ts';
import { readName, type TestOutline, type TestStatement, toStatementKey } from './outline.ts';
import { isKind, toDepthChange, withAncestors } from './statements.ts';

/** A bracket that opens a list of values, with the tokens on both sides of it. */
const OPENS_LIST =
  /^(?:(?:[(,=!&]|:=|of|in)? \[ [^\]]|(?:[,=]|in) \( |(?!(?:const|let|var|struct|interface|[:<]) )\S+ \{ )/;
const NAMES_LIST = /^(parametrize|ids|ValueSource|CsvSource)$/;
const NAMES_ROW = /^(InlineData|TestCase|DataRow|case|test_case)$/;

/** The items of the bracket that opens at `start`, and the place where it closes. */
function listAt(tokens: string[], start: number): { rows: string[]; end: number } {
  const rows: string[][] = [[]];
  let end = start + 1;
  for (let depth = 0; end < tokens.length; end++) {
    const token = tokens[end] ?? '';
    depth += toDepthChange(token);
    if (depth < 0) break;
    if (depth === 0 && token === ',') rows.push([]);
    else rows.at(-1)?.push(token);
  }
  return { rows: rows.map((row) => row.join(' ')), end };
}

/** The frame is all but the rows. A row starts with its place in the frame, since a case may have several lists. */
function tableOf({ tokens }: TestStatement): { frame: string; rows: string[] } {
  const frame: string[] = [];
  const rows: string[][] = [];
  let awaitsList = tokens[0] !== '@' && tokens[0] !== '#';
  for (let at = 0; at < tokens.length; at++) {
    const [before = '', token = '', after = ''] = [tokens[at - 1], tokens[at], tokens[at + 1]];
    const isAttribute = token === '[' && NAMES_ROW.test(after);
    if (isAttribute || (awaitsList && OPENS_LIST.test(`${before} ${token} ${after}`))) {
      const list = listAt(tokens, at);
      rows.push(list.rows.map((row) => `${frame.length} ${row}`));
      [at, awaitsList] = [list.end, false];
    } else if (token !== '#') {
      frame.push(token);
      // What follows `each(...)` is the case itself.
      awaitsList = NAMES_LIST.test(token) || (awaitsList && before + token !== ')(');
    }
  }
  return { frame: frame.join(' '), rows: rows.flat() };
}

function gainsRows(old: TestStatement, now: TestStatement): boolean {
  const [had, has] = [tableOf(old).rows, tableOf(now).rows];
  // In a table with keys, a later row replaces one that has its key.
  const keyOf = (row: string) => /^\d+ (?:\w+|"[^"]*") :/.exec(row)?.[0];
  const keys = new Set(had.map(keyOf).filter(Boolean));
  return has.length > had.length && isSubsequence(had, has) && !subtract(has, had).some((row) => keys.has(keyOf(row)));
}

function gainsNames(old: TestStatement, now: TestStatement, oldNames: Set<string>): boolean {
  const [had, has] = [parseImport(old).items, parseImport(now).items];
  const gained = subtract(has, had);
  return gained.length > 0 && subtract(had, has).length === 0 && gained.every((item) => isNewName(item, oldNames));
}

/** The lists that checks are repeated over. Any other list is a test's input, or its expected value. */
function tablesAmong(parts: TestStatement[]): Set<TestStatement> {
  const checking = new Set(parts.filter(({ isCase, isAssertion }) => isCase || isAssertion).flatMap(withAncestors));
  const loops = new Set(parts.filter((part) => isKind('repeats', part) && checking.has(part)));
  const looped = new Set([...loops].flatMap(listNames));
  const others = parts.filter((part) => !loops.has(part));
  const usedOtherwise = new Set(others.flatMap((part) => subtract(listNames(part), [readName('helper', part) ?? ''])));
  const named = others.filter((part) => {
    const name = readName('helper', part) ?? '';
    return looped.has(name) && !usedOtherwise.has(name) && !/^(want|expected)/i.test(name);
  });
  return new Set([...[...loops].filter((loop) => isKind('data', loop)), ...named]);
}

function frameOf(part: TestStatement): string {
  return `${part.test}\0${isKind('import', part) ? parseImport(part).source : tableOf(part).frame}`;
}

/** Where its own lines end, and those of its block begin. */
function endOf({ firstLine, lastLine, children }: TestStatement): number {
  return Math.max(firstLine + 1, children[0]?.firstLine ?? lastLine + 1);
}

/** `old` as it would be had its imports and tables always been as long as they are `now`. */
export function grown(old: TestOutline, now: TestOutline): TestOutline {
  const lost = new Set(subtract(old.parts, now.parts, toStatementKey));
  if (lost.size === 0) return old;
  const candidates = groupBy(subtract(now.parts, old.parts, toStatementKey).reverse(), frameOf);
  const oldNames = new Set(old.parts.flatMap(listNames));
  const tables = tablesAmong(old.parts);
  const lines = old.lines.map((line) => [line]);
  const parts = old.parts.map((part) => {
    const longer = lost.has(part) && candidates.get(frameOf(part))?.pop();
    if (!longer) return part;
    const grows = isKind('import', part)
      ? gainsNames(part, longer, oldNames)
      : tables.has(part) && gainsRows(part, longer);
    if (!grows) return part;
    lines.fill([], part.firstLine, endOf(part));
    lines[part.firstLine] = now.lines.slice(longer.firstLine, endOf(longer));
    return { ...part, tokens: longer.tokens, text: longer.text };
  });
  return { parts, lines: lines.flat() };
}
