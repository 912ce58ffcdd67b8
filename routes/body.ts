import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { countValues, createTooManyValuesError } from '../src/core/count-values.ts';
import { CodingError, decodeContent, parseContentEncoding } from '../src/lib/codings.ts';
import { RequestError } from '../src/lib/errors.ts';
import { parseJson } from '../src/lib/exact-json.ts';
import { findExceededLimit, isObject, type JsonObject, MAX_DEPTH, MAX_VALUES } from '../src/lib/json.ts';

function tooLargeError(maxBytes: number): RequestError {
  const fix = 'Send less, or raise server.maxBodyBytes (TIERGATE_MAX_BODY_BYTES).';
  return new RequestError(413, `The request body is larger than ${maxBytes} bytes. ${fix}`, { code: 'body_too_large' });
}

function readChunks(incoming: IncomingMessage, maxBytes: number): Promise<Buffer[]> {
  if (Number(incoming.headers['content-length']) > maxBytes) return Promise.reject(tooLargeError(maxBytes));
  return new Promise((resolve, reject) => {
    const cutOff = () => reject(new RequestError(400, 'The request body was cut off. Send it again.'));
    // The client may have disconnected during authentication. The stream would then never emit another event.
    if (incoming.destroyed) return cutOff();
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxBytes) return void chunks.push(chunk);
      // Keep reading and discard the rest. Closing the socket would show the client a reset instead of this error.
      chunks.length = 0;
      reject(tooLargeError(maxBytes));
    });
    incoming.on('end', () => resolve(chunks.splice(0)));
    incoming.on('error', cutOff);
  });
}

function parse(text: string): unknown {
  const exceeded = findExceededLimit(text);
  if (exceeded === 'depth') throw new RequestError(400, `The JSON is nested more than ${MAX_DEPTH} deep. Flatten it.`);
  if (exceeded === 'values') throw createTooManyValuesError('The request body');
  try {
    return parseJson(text);
  } catch (error) {
    // The parser's own message quotes the body.
    const position = /position (\d+)/.exec(String(error))?.[1];
    const where = position ? ` at position ${position}` : '';
    throw new RequestError(400, `The request body is not valid JSON${where}. Send one JSON object, in UTF-8.`);
  }
}

function toCodingRequestError({ kind, message }: CodingError, maxBytes: number): RequestError {
  if (kind === 'too large') return tooLargeError(maxBytes);
  if (kind === 'corrupt') return new RequestError(400, `The request body ${message}. Check its Content-Encoding.`);
  const accepted = 'gzip, deflate, br, zstd';
  return new RequestError(415, `The request body ${message}. Send it as it is, or in one of: ${accepted}.`, {
    headers: { 'accept-encoding': accepted },
  });
}

async function readDecoded(incoming: IncomingMessage, maxBytes: number): Promise<Buffer[]> {
  try {
    const coding = incoming.headers['content-encoding'];
    const codings = coding === undefined ? [] : parseContentEncoding(coding);
    const sent = await readChunks(incoming, maxBytes);
    return codings.length === 0
      ? sent
      : [await buffer(decodeContent(Readable.from([Buffer.concat(sent)]), codings, maxBytes))];
  } catch (error) {
    throw error instanceof CodingError ? toCodingRequestError(error, maxBytes) : error;
  }
}

/** A new buffer for each body would bring on many more full garbage collections, so one is kept for the next. */
let spare: Buffer | undefined;
let isSpareTaken = false;
const SPARE_BYTES = 2 * 1024 * 1024;

/** `read` must keep no part of the buffer that it is given. */
async function readJoined<T>(chunks: Buffer[], size: number, read: (bytes: Buffer) => Promise<T>): Promise<T> {
  if (chunks.length === 1) return read(chunks[0] as Buffer);
  if (size > SPARE_BYTES || isSpareTaken) return read(Buffer.concat(chunks.splice(0)));
  spare ??= Buffer.allocUnsafeSlow(SPARE_BYTES);
  isSpareTaken = true;
  let at = 0;
  for (const chunk of chunks.splice(0)) at += chunk.copy(spare, at);
  try {
    return await read(spare.subarray(0, at));
  } finally {
    isSpareTaken = false;
  }
}

/** Reads a request's JSON body. `parseCached` is tried first, and gives undefined to leave it to the usual parser. */
export async function readJson(
  incoming: IncomingMessage,
  maxBytes: number,
  parseCached?: (body: Buffer) => Promise<JsonObject | undefined>,
): Promise<JsonObject> {
  const chunks = await readDecoded(incoming, maxBytes);
  const size = chunks.reduce((sum, { length }) => sum + length, 0);
  const body = await readJoined(
    chunks,
    size,
    async (bytes) => (await parseCached?.(bytes)) ?? parse(bytes.toString().replace(/^\ufeff/, '')),
  );
  if (!isObject(body)) throw new RequestError(400, 'The request body must be one JSON object.');
  // Each JSON value takes at least two bytes, so a smaller body cannot exceed the limit.
  if (size > 2 * MAX_VALUES && countValues(body) > MAX_VALUES) {
    throw createTooManyValuesError('The request body, with its tool arguments,');
  }
  return body;
}
