// Reads a file of JSON lines of any size, holding one line at a time.
import { closeSync, openSync, readSync } from 'node:fs';
import { isObject, type JsonObject } from './json.ts';

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

function* readChunks(path: string): Generator<Buffer> {
  const file = openSync(path, 'r');
  try {
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let size = readSync(file, chunk); size > 0; size = readSync(file, chunk)) yield chunk.subarray(0, size);
  } finally {
    closeSync(file);
  }
}

function* readLines(path: string): Generator<string> {
  let begun: Buffer[] = [];
  for (const chunk of readChunks(path)) {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const rest = chunk.subarray(start, end);
      yield (begun.length > 0 ? Buffer.concat([...begun, rest]) : rest).toString();
      begun = [];
      start = end + 1;
    }
    begun.push(Buffer.from(chunk.subarray(start)));
  }
  yield Buffer.concat(begun).toString();
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** A line that holds no object, such as one that is still being written, is reported and left out. */
export function* readJsonLines(path: string, onDamaged?: () => void): Generator<JsonObject> {
  for (const text of readLines(path)) {
    // This also drops a byte order mark.
    const line = text.trim();
    const value = line && parseLine(line);
    if (isObject(value)) yield value;
    else if (line) onDamaged?.();
  }
}
