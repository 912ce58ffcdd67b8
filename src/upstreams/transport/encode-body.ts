// Encodes a request body. Messages that the history cache has are encoded once, and their bytes are reused.
import { type JsonObject, toWellFormedJson } from '../../lib/json.ts';
import { isCacheable, memoize } from '../../lib/memoize.ts';

const COMMA = Buffer.from(',');

/** Allocated outside Node's buffer pool, because a slice would keep a whole pool page alive as long as the message. */
const encodeItem = memoize((value: object) => {
  const json = toWellFormedJson(value);
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(json));
  bytes.write(json);
  return bytes;
});

function hasCacheableItems(value: unknown): value is object[] {
  return Array.isArray(value) && value.some(isCacheable);
}

/** Returns the same bytes as encoding the whole body at once. */
export function encodeBody(body: JsonObject): Buffer {
  if (!Object.values(body).some(hasCacheableItems)) return Buffer.from(toWellFormedJson(body));
  const pieces: Buffer[] = [];
  let text = '{';
  let separator = '';
  for (const [name, value] of Object.entries(body)) {
    if (value === undefined) continue;
    text += `${separator}${toWellFormedJson(name)}:`;
    separator = ',';
    if (!hasCacheableItems(value)) {
      text += toWellFormedJson(value);
      continue;
    }
    pieces.push(Buffer.from(`${text}[`));
    value.forEach((item, index) => {
      if (index > 0) pieces.push(COMMA);
      pieces.push(encodeItem(item));
    });
    text = ']';
  }
  pieces.push(Buffer.from(`${text}}`));
  return Buffer.concat(pieces);
}
