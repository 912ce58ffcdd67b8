// Node 20 has no zstd, so this is the reference decoder as WebAssembly. Importing the file loads it.
import { ZSTDDecoder } from 'zstddec';

interface Libzstd {
  memory: { buffer: ArrayBuffer };
  malloc(bytes: number): number;
  free(address: number): void;
  /** The size of the output, or a negative error code. */
  ZSTD_decompress(output: number, capacity: number, input: number, size: number): number;
}

const OUTPUT_TOO_SMALL = -70;
const FIRST_CAPACITY = 1024 * 1024;
/** Twice the longest string, and well within 32-bit addresses. */
const MAX_CAPACITY = 1024 * 1024 * 1024;

// The package's own `decode` hides the error code, and we must tell a corrupt body from one that is too large.
let libzstd: Libzstd;
class ZstdLoader extends ZSTDDecoder {
  override _init(loaded: Parameters<ZSTDDecoder['_init']>[0]): void {
    libzstd = loaded.instance.exports as unknown as Libzstd;
    super._init(loaded);
  }
}
await new ZstdLoader().init();

/** Decoding in one go needs no window, so neither the window nor the size that a frame declares is ever allocated. */
function decodeWithin(coded: Buffer, capacity: number): Buffer | 'too large' | 'corrupt' {
  const input = libzstd.malloc(coded.length + capacity);
  if (input === 0) return 'too large';
  const output = input + coded.length;
  try {
    Buffer.from(libzstd.memory.buffer).set(coded, input);
    const size = libzstd.ZSTD_decompress(output, capacity, input, coded.length);
    if (size < 0) return size === OUTPUT_TOO_SMALL ? 'too large' : 'corrupt';
    return Buffer.from(libzstd.memory.buffer.slice(output, output + size));
  } finally {
    libzstd.free(input);
  }
}

/** WebAssembly never gives memory back, so the room for the output starts small. */
export function decodeZstd(coded: Buffer, maxBytes: number): Buffer | 'too large' | 'corrupt' {
  const limit = Math.min(maxBytes, MAX_CAPACITY);
  for (let capacity = Math.max(FIRST_CAPACITY, coded.length * 8); ; capacity *= 4) {
    const decoded = decodeWithin(coded, Math.min(capacity, limit));
    if (decoded !== 'too large' || capacity >= limit) return decoded;
  }
}
