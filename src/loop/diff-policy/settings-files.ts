// Parses multi-purpose settings files, such as package.json and pyproject.toml, so that single keys can be compared.
import { posix } from 'node:path';
import { type ParseError, parse } from 'jsonc-parser';
import { getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';
import { globToRegExp } from '../../lib/glob.ts';

export type SettingsTable = Record<string, unknown>;

export function toTable(value: unknown): SettingsTable {
  return typeof value === 'object' && value !== null ? (value as SettingsTable) : {};
}

function parseIniSections(text: string): SettingsTable {
  const sections = text.split(/^(?=\[)/m).map((section) => section.trim());
  return Object.fromEntries(sections.map((section) => [/^\[([^\]]*)/.exec(section)?.[1] ?? '', section]));
}

/** Undefined for a file that does not parse. */
export function parseSettingsFile(path: string, text: string): SettingsTable | undefined {
  if (text.trim() === '') return {};
  const extension = posix.extname(path).toLowerCase();
  if (extension === '.cfg') return parseIniSections(text);
  try {
    if (!extension.startsWith('.json')) return getStaticTOMLValue(parseTOML(text));
    const errors: ParseError[] = [];
    const value: unknown = parse(text, errors, { allowTrailingComma: true });
    return errors.length > 0 ? undefined : toTable(value);
  } catch {
    return undefined;
  }
}

/** The values at dotted keys, in which `*` stands for any text. */
export function selectValues(settings: SettingsTable, keys: string[]): unknown[] {
  const selectChildren = (values: unknown[], name: string) => {
    const pattern = globToRegExp(name);
    return values.flatMap((value) =>
      Object.entries(toTable(value)).flatMap(([key, inner]) => (pattern.test(key) ? [inner] : [])),
    );
  };
  return keys.flatMap((key) => key.split('.').reduce(selectChildren, [settings]));
}
