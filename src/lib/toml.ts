import { type AST, getStaticTOMLValue, ParseError, parseTOML } from 'toml-eslint-parser';
import { UsageError } from './errors.ts';
import type { JsonObject } from './json.ts';

export function parseTomlTree(text: string): AST.TOMLProgram {
  return parseTOML(text, { tomlVersion: '1.1' });
}

/** The error does not quote the text, which may hold a key. */
export function parseTomlSettings(text: string, file: string): JsonObject {
  try {
    return getStaticTOMLValue(parseTomlTree(text)) as JsonObject;
  } catch (error) {
    const problem = error instanceof ParseError ? `${error.message} on line ${error.lineNumber}` : 'too deeply nested';
    throw new UsageError(`${file} cannot be read as TOML (${problem}). Fix it and run again.`);
  }
}
