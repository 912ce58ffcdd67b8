// Writes AWS's binary event stream from the description of its format, with none of AWS's code.
import { crc32 } from 'node:zlib';

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const withChecksum = (bytes: Buffer) => Buffer.concat([bytes, uint32(crc32(bytes))]);

export function encodeMessage(headers: Record<string, string>, payload: object): Buffer {
  const STRING = 7;
  const head = Buffer.concat(
    Object.entries(headers).flatMap(([name, value]) =>
      [[name.length], name, [STRING, value.length >> 8, value.length & 255], value].map((part) => Buffer.from(part)),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = withChecksum(Buffer.concat([uint32(16 + head.length + body.length), uint32(head.length)]));
  return withChecksum(Buffer.concat([prelude, head, body]));
}
