// The headers of image files, which is all that the proxy and the simulators read. Each ends in its size as text, so
// that the simulators need no parser for each format.
const number = (value: number, bytes: number, order: 'BE' | 'LE') => {
  const buffer = Buffer.alloc(bytes);
  buffer[`writeUInt${order}`](value, 0, bytes);
  return buffer;
};

function format(type: string, header: (width: number, height: number) => (string | Buffer)[]) {
  return (width: number, height: number) => {
    const pieces = [...header(width, height), `size=${width}x${height}`];
    const bytes = Buffer.concat(
      pieces.map((piece) => (typeof piece === 'string' ? Buffer.from(piece, 'latin1') : piece)),
    );
    return { type, data: bytes.toString('base64') };
  };
}

export const png = format('image/png', (width, height) => [
  '\x89PNG\r\n\x1a\n\0\0\0\rIHDR',
  number(width, 4, 'BE'),
  number(height, 4, 'BE'),
]);

export const gif = format('image/gif', (width, height) => ['GIF89a', number(width, 2, 'LE'), number(height, 2, 'LE')]);

/** Metadata with a thumbnail's frame header in it, and a Huffman table, come before the picture's own. */
export const jpeg = format('image/jpeg', (width, height) => [
  '\xff\xd8\xff\xe1\0\x0c\xff\xc0\0\x11\x08\0\x01\0\x01\0\xff\xc4\0\x03\0\xff\xc2\0\x11\x08',
  number(height, 2, 'BE'),
  number(width, 2, 'BE'),
]);

const riff = (chunk: string) => `RIFF\0\0\0\0WEBP${chunk}\0\0\0\0`;

export const webp = {
  lossy: format('image/webp', (width, height) => [
    `${riff('VP8 ')}\0\0\0\x9d\x01\x2a`,
    number(width, 2, 'LE'),
    number(height, 2, 'LE'),
  ]),
  lossless: format('image/webp', (width, height) => [
    `${riff('VP8L')}/`,
    number(width - 1 + (height - 1) * 2 ** 14, 4, 'LE'),
  ]),
  extended: format('image/webp', (width, height) => [
    `${riff('VP8X')}\0\0\0\0`,
    number(width - 1, 3, 'LE'),
    number(height - 1, 3, 'LE'),
  ]),
};

/** The longer side of any PNG, or of an image that was made here. */
export function longerSide(data: string): number {
  const head = Buffer.from(data.slice(0, 120), 'base64');
  const text = head.toString('latin1');
  if (text.slice(12, 16) === 'IHDR' && head.length >= 24) return Math.max(head.readUInt32BE(16), head.readUInt32BE(20));
  return Math.max(...(/size=(\d+)x(\d+)/.exec(text)?.slice(1) ?? [0]).map(Number));
}
