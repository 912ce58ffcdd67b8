// Decodes HTTP content codings, such as gzip, in a client's request or an upstream's reply.
import { pipeline, type Transform } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from 'node:zlib';

type ByteStream = AsyncIterable<Buffer>;
type ContentDecoder = (source: ByteStream, maxBytes: number) => ByteStream;

/** Limits the work, since each coding may expand to the whole size limit. */
const MAX_CODINGS = 2;

/** The message follows the name of what was coded, as in "The request body …". */
export class CodingError extends Error {
  readonly kind: 'unknown' | 'corrupt' | 'too large';

  constructor(kind: CodingError['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}

function createInflater(coding: string, open: (firstByte: number) => Transform): ContentDecoder {
  return async function* (source) {
    const chunks = source[Symbol.asyncIterator]();
    const first = await chunks.next();
    if (first.done) return;
    let sourceError: unknown;
    async function* input(): ByteStream {
      try {
        yield first.value;
        yield* { [Symbol.asyncIterator]: () => chunks };
      } catch (error) {
        sourceError = error;
        throw error;
      }
    }
    try {
      yield* pipeline(input, open(first.value[0] ?? 0), () => {});
    } catch (error) {
      throw error === sourceError ? error : new CodingError('corrupt', `is not valid ${coding} data, or is cut short`);
    }
  };
}

const unzstd: ContentDecoder = async function* (source, maxBytes) {
  const { decodeZstd } = await import('./zstd.ts');
  const decoded = decodeZstd(await buffer(limitBytes(source, maxBytes)), maxBytes);
  if (decoded === 'too large') throw createTooLargeError(maxBytes);
  if (decoded === 'corrupt') throw new CodingError('corrupt', 'is not valid zstd data, or is cut short');
  yield decoded;
};

const DECODERS = new Map<string, ContentDecoder>([
  ['gzip', createInflater('gzip', () => createGunzip())],
  ['x-gzip', createInflater('gzip', () => createGunzip())],
  // Some senders leave out the zlib wrapper that the standard asks for.
  [
    'deflate',
    createInflater('deflate', (firstByte) => ((firstByte & 0x8f) === 8 ? createInflate() : createInflateRaw())),
  ],
  ['br', createInflater('br', () => createBrotliDecompress())],
  ['zstd', unzstd],
]);

function createTooLargeError(maxBytes: number): CodingError {
  return new CodingError('too large', `is larger than ${maxBytes} bytes once decoded`);
}

async function* limitBytes(source: ByteStream, maxBytes: number): ByteStream {
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > maxBytes) throw createTooLargeError(maxBytes);
    yield chunk;
  }
}

/** The decoders that a Content-Encoding header calls for, in the order in which to run them. */
export function parseContentEncoding(header: string | string[] | undefined): ContentDecoder[] {
  const names = String(header ?? '')
    .split(',')
    .map((name) => name.trim())
    .filter((name) => !/^(identity)?$/i.test(name));
  const decoders = names.map((name) => {
    const decoder = DECODERS.get(name.toLowerCase());
    if (decoder) return decoder;
    throw new CodingError('unknown', `has the unknown content coding "${name.slice(0, 200)}"`);
  });
  if (names.length > MAX_CODINGS) throw new CodingError('unknown', `has more than ${MAX_CODINGS} content codings`);
  return decoders.reverse();
}

/** Stops as soon as more than `maxBytes` have come out of any stage. */
export function decodeContent(source: ByteStream, codings: ContentDecoder[], maxBytes: number): ByteStream {
  return codings.reduce((bytes, decoder) => limitBytes(decoder(bytes, maxBytes), maxBytes), source);
}
