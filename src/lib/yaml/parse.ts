// Parses the YAML that people write: settings, dispatch rules and the front matter of skills.
import { sep } from 'node:path';
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit, type YAMLError } from 'yaml';
import type { z } from 'zod';
import { getErrorMessage, UsageError } from '../errors.ts';
import { shippedPath } from '../package.ts';
import { precomputed } from '../precomputed.ts';
import { foldName } from '../suggest.ts';
import { type FailAtKey, type KeyPath, normaliseToSchema } from './normalise.ts';
import { describeProblem } from './schema-errors.ts';

export interface YamlSource {
  file: string;
  /** The line of the file on which the text starts, when that is not the first. */
  firstLine?: number;
}

/** By text. A program that routes many texts reads the same skills and rules each time, and parsing is most of that. */
const parsed = new Map<string, { schema: z.ZodType; value: unknown }>();
const MAX_PARSED = 200;
const SHIPPED_FOLDERS = ['skills', 'policies'].map((folder) => shippedPath(folder) + sep);

const INDENT_FIX = 'Check the indentation, and put quotes around a value that holds ": ".';
const SYNTAX_FIXES: Partial<Record<YAMLError['code'], string>> = {
  TAB_AS_INDENT: 'a tab is used to indent. Use spaces.',
  DUPLICATE_KEY: 'this key is given twice. Keep one.',
  MULTIPLE_DOCS: 'a second document starts here. Remove the "---" line.',
  BLOCK_AS_IMPLICIT_KEY: `a key stands where a value belongs. ${INDENT_FIX}`,
  MULTILINE_IMPLICIT_KEY: 'this is not a `key: value` line. Write a colon and a space after the key.',
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape. Use single quotes around a Windows path.',
  BAD_ALIAS: 'a value that starts with * or & needs quotes around it.',
};

function parse(text: string, { file, firstLine = 1 }: YamlSource) {
  const lineCounter = new LineCounter();
  // Text pasted from a web page is often indented with no-break spaces, which YAML takes for part of the key.
  const indented = text.replace(/^[ \u00a0]+/gm, (indent) => ' '.repeat(indent.length));
  const document = parseDocument(indented, { lineCounter, prettyErrors: false, merge: true, logLevel: 'error' });
  const mistake = (offset: number, problem: string) =>
    new UsageError(`${file}, line ${lineCounter.linePos(offset).line + firstLine - 1}: ${problem}`.trimEnd());
  return { document, mistake };
}

/** Where `path` is written, or else the nearest thing that holds it. */
function findOffset(document: Document, path: KeyPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    const pairs = isMap(node) ? node.items : [];
    const pair =
      pairs.find(({ key }) => String(key) === String(step)) ??
      pairs.find(({ key }) => foldName(String(key)) === foldName(String(step)));
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? node;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}

/** The error for a value that parsed but makes no sense, with its file, line and key. */
export function toYamlError(text: string, source: YamlSource, path: KeyPath, problem: string): UsageError {
  const { document, mistake } = parse(text, source);
  const key = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`)).join('');
  return mistake(findOffset(document, path), key ? `${key.replace(/^\./, '')}: ${problem}` : `the file ${problem}`);
}

export function toPlainValue(text: string, source: YamlSource): unknown {
  const { document, mistake } = parse(text, source);
  const [error] = document.errors;
  if (error)
    throw mistake(error.pos[0], SYNTAX_FIXES[error.code] ?? `not valid YAML (${error.message}). ${INDENT_FIX}`);
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document)) throw mistake(alias.range?.[0] ?? 0, `${SYNTAX_FIXES.BAD_ALIAS}`);
    },
    // YAML drops a leading "!" as a tag, which would turn `! grep TODO` into its opposite.
    Scalar(_, { tag, range }) {
      if (tag?.startsWith('!')) throw mistake(range?.[0] ?? 0, 'a value that starts with ! needs quotes around it.');
    },
    // YAML reads a blank as null, but null has a meaning of its own here: it lifts a cap.
    Pair(_, { value }) {
      if (isScalar(value) && value.value === null && value.source === '') value.value = undefined;
    },
  });
  try {
    return document.toJS() ?? {};
  } catch (error) {
    throw mistake(0, `not valid YAML (${getErrorMessage(error)}). Write its aliases out in full.`);
  }
}

/**
 * Parses and checks YAML. Keys and choices load in any letter case, a blank value counts as left out and an empty
 * text as an empty map. A strict object or a record with fixed keys refuses any other key.
 */
export function parseYaml<T>(text: string, schema: z.ZodType<T>, source: YamlSource): T {
  const known = parsed.get(text);
  if (known?.schema === schema) return structuredClone(known.value) as T;
  const fail: FailAtKey = (path, problem) => {
    throw toYamlError(text, source, path, problem);
  };
  // Generating a parser for the schema takes longer than checking one file without it.
  const options = { error: describeProblem, jitless: true };
  const result = schema.safeParse(normaliseToSchema(toPlainValue(text, source), schema, fail), options);
  if (result.success) {
    if (parsed.size >= MAX_PARSED) parsed.clear();
    parsed.set(text, { schema, value: structuredClone(result.data) });
    return result.data;
  }
  const [issue] = result.error.issues;
  return fail(issue?.path ?? [], issue?.message ?? 'is not valid.');
}

/** As `parseYaml`, for a `kind` of file that also ships. A shipped one is parsed by the build, and again if edited. */
export function parseShippable<T>(kind: string, text: string, schema: () => z.ZodType<T>, source: YamlSource): T {
  const read = () => parseYaml(text, schema(), source);
  const ships = SHIPPED_FOLDERS.some((folder) => source.file.startsWith(folder));
  return ships ? precomputed(`${kind}\n${text}`, read) : read();
}
