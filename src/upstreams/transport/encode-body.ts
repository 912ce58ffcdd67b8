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

/** A body as its pieces, most of which it shares with the history cache. Keeping it costs far less than a copy. */
export interface EncodedBody {
  pieces: Bytes[];
  length: number;
}

export function joinBody({ pieces, length }: EncodedBody): Buffer {
  if (pieces.length === 1 && Buffer.isBuffer(pieces[0])) return pieces[0];
  const joined = Buffer.allocUnsafe(length);
  let at = 0;
  // Each write has a fixed cost, so neighbouring strings are written together.
  let text = '';
  for (const piece of pieces) {
    if (typeof piece === 'string') {
      text += piece;
      continue;
    }
    at += joined.write(text, at, 'latin1');
    text = '';
    joined.set(piece, at);
    at += piece.length;
  }
  joined.write(text, at, 'latin1');
  return joined;
}

function hasCacheableItems(value: unknown): value is object[] {
  return Array.isArray(value) && value.some(isCacheable);
}

export function encodeAtOnce(body: JsonObject): Buffer {
  return Buffer.from(toWellFormedJson(writeJson(body)));
}

async function encodePieces(body: JsonObject): Promise<Bytes[]> {
  const pieces: Bytes[] = ['{'];
  for (const [name, value] of Object.entries(body)) {
    if (value === undefined) continue;
    pieces.push(toBytes(`${pieces.length > 1 ? ',' : ''}${writeJson(name)}:`));
    if (!hasCacheableItems(value)) {
      pieces.push(toBytes(writeJson(value)));
      continue;
    }
    await forEachInSlices(value, (item, index) => pieces.push(index === 0 ? '[' : ',', ...encodeItem(item)));
    pieces.push(']');
  }
  pieces.push('}');
  return pieces;
}

/** Once joined, it has the same bytes as `encodeAtOnce` gives. */
export async function encodeBody(body: JsonObject): Promise<EncodedBody> {
  const pieces = Object.values(body).some(hasCacheableItems) ? await encodePieces(body) : [encodeAtOnce(body)];
  return { pieces, length: pieces.reduce((sum, { length }) => sum + length, 0) };
}
