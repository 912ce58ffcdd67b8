// An image's size in pixels, read from the few bytes of its base64 that state it.

/** A JPEG with more segments than this before its frame header is not a real picture. */
const MAX_JPEG_SEGMENTS = 1000;

/** Bytes past the end are read as zeros. */
function readBytes(base64: string, offset: number, length: number): Buffer {
  const start = Math.floor(offset / 3) * 4;
  const bytes = Buffer.alloc(length + 6);
  bytes.write(base64.slice(start, start + Math.ceil(length / 3) * 4 + 4), 'base64');
  return bytes.subarray(offset % 3);
}

function readJpegSides(base64: string): number[] {
  let offset = 2;
  for (let segments = 0; segments < MAX_JPEG_SEGMENTS; segments++) {
    const segment = readBytes(base64, offset, 9);
    const marker = segment.readUInt8(1);
    if (segment[0] !== 0xff) break;
    // The markers from C0 to CF start a frame, except for three that define tables or are reserved.
    const startsFrame = marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
    if (startsFrame) return [segment.readUInt16BE(5), segment.readUInt16BE(7)];
    offset += marker === 0xff ? 1 : 2 + segment.readUInt16BE(2);
  }
  return [];
}

function readSides(base64: string): number[] {
  const head = readBytes(base64, 0, 30);
  if (head.readUInt16BE(0) === 0xffd8) return readJpegSides(base64);
  if (head.toString('latin1', 0, 4) === 'GIF8') return [head.readUInt16LE(6), head.readUInt16LE(8)];
  // PNG and WebP both name their first chunk here.
  switch (head.toString('latin1', 12, 16)) {
    case 'IHDR':
      return [head.readUInt32BE(16), head.readUInt32BE(20)];
    case 'VP8 ':
      return [head.readUInt16LE(26) & 0x3fff, head.readUInt16LE(28) & 0x3fff];
    case 'VP8L':
      return [(head.readUInt32LE(21) & 0x3fff) + 1, ((head.readUInt32LE(21) >> 14) & 0x3fff) + 1];
    case 'VP8X':
      return [head.readUIntLE(24, 3) + 1, head.readUIntLE(27, 3) + 1];
    default:
      return [];
  }
}

/** The longer side of a PNG, JPEG, GIF or WebP image, or 0 if it cannot be read. */
export function readLongestSide(base64: string): number {
  return Math.max(0, ...readSides(base64));
}
