// Agents' JSON settings: read from the user's files, and written only to the run's own folder.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { UsageError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';

/** Comments and trailing commas are allowed. The error does not quote the text, which may hold a key. */
export function parseJsonSettings(text: string, source: string): JsonObject {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [first] = errors;
  if (!first && isObject(value)) return value;
  const line = text.slice(0, first?.offset).split('\n').length;
  const problem = first ? `${printParseErrorCode(first.error)} on line ${line}` : 'it is not an object';
  throw new UsageError(`${source} cannot be read as JSON settings (${problem}). Fix it and run again.`);
}

/** A file that is not there has no settings. */
export function readJsonSettings(path: string): JsonObject {
  return existsSync(path) ? parseJsonSettings(readTextFile(path), path) : {};
}

export function writeJsonSettings(folder: string, settings: JsonObject): string {
  const path = join(folder, 'settings.json');
  writeFileSync(path, JSON.stringify(settings, null, 2), { flag: 'wx', mode: 0o600 });
  return path;
}

/** Objects are merged at every depth. Anything else in `overrides` replaces what was there. */
export function mergeSettings(base: JsonObject, overrides: JsonObject): JsonObject {
  const merged = Object.entries(overrides).map(([key, value]) => {
    const existing = base[key];
    return [key, isObject(existing) && isObject(value) ? mergeSettings(existing, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}
