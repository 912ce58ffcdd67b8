// Sets strings, numbers, booleans, lists of them, and new tables of those.
import { isDeepStrictEqual } from 'node:util';
import { type AST, getStaticTOMLValue } from 'toml-eslint-parser';
import type { SettingPath } from '../../agents/shared/install.ts';
import { isObject } from '../../lib/json.ts';
import { parseTomlSettings, parseTomlTree } from '../../lib/toml.ts';
import {
  detectLineEnding,
  findLineStart,
  findNextLine,
  insertLines,
  type SettingsSyntax,
  type Splice,
  toDeletion,
} from './syntax.ts';

const formatKey = (path: SettingPath) =>
  path.map((key) => (/^[\w-]+$/.test(`${key}`) ? key : JSON.stringify(key))).join('.');

/** A header with its pairs. The pairs before the first header have none. */
interface TomlSection {
  path: SettingPath;
  header?: AST.TOMLTable;
  pairs: AST.TOMLKeyValue[];
}

function parseSections(text: string): TomlSection[] {
  const [{ body }] = parseTomlTree(text).body;
  const tables = body.filter((node) => node.type === 'TOMLTable');
  return [
    { path: [], pairs: body.filter((node) => node.type === 'TOMLKeyValue') },
    ...tables.map((header) => ({ path: header.resolvedKey, header, pairs: header.body })),
  ];
}

/** Every pair, with its whole path. */
function listPairs(sections: TomlSection[]): { path: SettingPath; pair: AST.TOMLKeyValue }[] {
  return sections.flatMap(({ path, pairs }) =>
    pairs.map((pair) => ({ path: [...path, ...getStaticTOMLValue(pair.key)], pair })),
  );
}

function formatPair([key, value]: [SettingPath[number], unknown]): string {
  const written = isObject(value) ? `{ ${Object.entries(value).map(formatPair).join(', ')} }` : JSON.stringify(value);
  return `${formatKey([key])} = ${written}`;
}

function appendTable(text: string, path: SettingPath, lines: string[]): Splice {
  return insertLines(text, text.length, [...(text ? [''] : []), `[${formatKey(path)}]`, ...lines]);
}

function set(text: string, path: SettingPath, value: unknown): Splice[] {
  if (isObject(value)) return [appendTable(text, path, Object.entries(value).map(formatPair))];
  const sections = parseSections(text);
  const range = listPairs(sections).find((found) => isDeepStrictEqual(found.path, path))?.pair.value.range;
  if (range) return [{ start: range[0], end: range[1], text: JSON.stringify(value) }];

  const parent = path.slice(0, -1);
  const line = formatPair([path.at(-1) ?? '', value]);
  const section = sections.find((candidate) => isDeepStrictEqual(candidate.path, parent));
  if (!section) return [appendTable(text, parent, [line])];
  const last = section.pairs.at(-1) ?? section.header;
  // Editors look for a schema on the first line.
  const top = text.startsWith('#:schema') ? findNextLine(text, 0) : 0;
  return [insertLines(text, last ? findNextLine(text, last.range[1]) : top, [line])];
}

/** A table goes with all that is under it, wherever that stands: an agent may refuse to start on half of one. */
function remove(text: string, path: SettingPath): Splice[] {
  const sections = parseSections(text);
  const isUnder = (found: { path: SettingPath }) => isDeepStrictEqual(found.path.slice(0, path.length), path);
  const eol = detectLineEnding(text);
  const headers = sections.filter(isUnder).flatMap(({ header }) => (header ? [header.key] : []));
  const pairs = listPairs(sections).filter(isUnder);
  return [...headers, ...pairs.map(({ pair }) => pair)]
    .sort((a, b) => b.range[0] - a.range[0])
    .map(({ type, range }) => {
      const start = findLineStart(text, range[0]);
      const blankLine = type === 'TOMLKey' && text.endsWith(eol + eol, start) ? eol.length : 0;
      return toDeletion(start - blankLine, findNextLine(text, range[1]));
    });
}

export const toml: SettingsSyntax = { read: parseTomlSettings, set, remove };
