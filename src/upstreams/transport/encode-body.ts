// A request's body as bytes. What has not changed since the conversation's last request is not written out again.
import { type JsonObject, toWellFormedJson } from '../../lib/json.ts';
import { isCacheable, memoize } from '../../lib/memoize.ts';

const COMMA = Buffer.from(',');

/** Not cut from Node's shared pool, a whole page of which would live as long as the message. */
const encodeItem = memoize((value: object) => {
  const json = toWellFormedJson(value);
  const bytes = Buffer.allocUnsafeSlow(Buffer.byteLength(json));
  bytes.write(json);
  return bytes;
});

function hasCacheableItems(value: unknown): value is object[] {
  return Array.isArray(value) && value.some(isCacheable);
}

/** The same bytes as the JSON of the whole. */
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
