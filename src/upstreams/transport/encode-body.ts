// Encodes a request body. Messages that the history cache has are encoded once, and their bytes are reused.

import { writeJson } from '../../lib/exact-json.ts';
import { type JsonObject, toWellFormedJson } from '../../lib/json.ts';
import { writeJsonPieces } from '../../lib/json-pieces.ts';
import { getOrigin, isCacheable, memoizeFinal } from '../../lib/memoize.ts';
import { forEachInSlices } from '../../lib/slices.ts';

/** UTF-8, as a buffer or as a string with one character for each byte, which is far cheaper to make and to keep. */
type Bytes = Buffer | string;

function toBytes(json: string): string {
  return Buffer.from(toWellFormedJson(json)).toString('latin1');
}

const encodeItem = memoizeFinal((value: object): Bytes[] =>
  writeJsonPieces(value, getOrigin(value)?.strings).map((piece) =>
    typeof piece === 'string' ? toBytes(piece) : piece.bytes,
  ),
);

function joinBytes(pieces: Bytes[]): Buffer {
  const joined = Buffer.allocUnsafe(pieces.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const piece of pieces) {
    if (typeof piece === 'string') joined.write(piece, at, 'latin1');
    else joined.set(piece, at);
    at += piece.length;
  }
  return joined;
}

function hasCacheableItems(value: unknown): value is object[] {
  return Array.isArray(value) && value.some(isCacheable);
}

export function encodeAtOnce(body: JsonObject): Buffer {
  return Buffer.from(toWellFormedJson(writeJson(body)));
}

/** Gives the same bytes as `encodeAtOnce`. */
export async function encodeBody(body: JsonObject): Promise<Buffer> {
  if (!Object.values(body).some(hasCacheableItems)) return encodeAtOnce(body);
  const pieces: Bytes[] = [];
  let text = '{';
  function add(piece: Bytes): void {
    if (typeof piece === 'string') text += piece;
    else {
      pieces.push(text, piece);
      text = '';
    }
  }

  let separator = '';
  for (const [name, value] of Object.entries(body)) {
    if (value === undefined) continue;
    add(toBytes(`${separator}${writeJson(name)}:`));
    separator = ',';
    if (!hasCacheableItems(value)) {
      add(toBytes(writeJson(value)));
      continue;
    }
    await forEachInSlices(value, (item, index) => {
      add(index === 0 ? '[' : ',');
      encodeItem(item).forEach(add);
    });
    add(']');
  }
  return joinBytes([...pieces, `${text}}`]);
}
