// Agents' JSON settings: read from the user's files, and written only to the run's own folder.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { UsageError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/yaml/parse.ts';

/** Comments and trailing commas are allowed. A complaint does not quote the text, which may hold a key. */
export function parseJsonSettings(text: string, source: string): JsonObject {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [first] = errors;
  if (!first && isObject(value)) return value;
  const line = text.slice(0, first?.offset).split('\n').length;
  const problem = first ? `${printParseErrorCode(first.error)} on line ${line}` : 'it is not an object';
  throw new UsageError(`${source} cannot be read as JSON settings (${problem}). Mend it and run again.`);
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

/** Objects are merged at every depth. Anything else in `ours` replaces what was there. */
export function mergeSettings(theirs: JsonObject, ours: JsonObject): JsonObject {
  const merged = Object.entries(ours).map(([key, value]) => {
    const under = theirs[key];
    return [key, isObject(under) && isObject(value) ? mergeSettings(under, value) : value];
  });
  return { ...theirs, ...Object.fromEntries(merged) };
}
