// Most of a history is long strings that are sent on unchanged. Escaping and encoding them again would cost more than
// parsing them did, so JSON is written with the bytes in which they arrived.
import { randomUUID } from 'node:crypto';
import { writeJson } from './exact-json.ts';

/** A string, and its JSON literal exactly as `JSON.stringify` would write it. */
export interface EncodedString {
  text: string;
  /** The literal in UTF-8. */
  bytes: Buffer;
  /** The literal's length as a JavaScript string. */
  length: number;
}

export type JsonPiece = string | EncodedString;

/** Random and never sent, so that no text from outside can pass for a placeholder. */
let marker: string | undefined;

/** A short string that stands for the long one at `index` in a list. */
export function toPlaceholder(index: number): string {
  marker ??= randomUUID();
  return marker + index;
}

/** The index that a placeholder stands for, or undefined for any other string. */
export function readPlaceholder(text: string): number | undefined {
  return marker && text.startsWith(marker) ? Number(text.slice(marker.length)) : undefined;
}

/** What `writeJson` gives, in pieces. Each of the `known` strings that the value holds is a piece of its own. */
export function writeJsonPieces(value: unknown, known: EncodedString[] = []): JsonPiece[] {
  if (known.length === 0) return [writeJson(value)];
  const used: EncodedString[] = [];
  const placeholder = toPlaceholder(0);
  const json = writeJson(value, (_name, field) => {
    const found = typeof field === 'string' && known.find(({ text }) => text === field);
    if (!found) return field;
    used.push(found);
    return placeholder;
  });
  const pieces: JsonPiece[] = [];
  for (const [index, between] of json.split(`"${placeholder}"`).entries()) pieces.push(between, used[index] ?? '');
  return pieces;
}
