// A parsed request can hold more JSON inside its strings, which is parsed in turn and so counts against the same limit.
import { RequestError } from '../lib/errors.ts';
import { isObject, LONG_NUMBER, MAX_VALUES, measureJson, parseObject } from '../lib/json.ts';
import { memoize } from '../lib/memoize.ts';

/**
 * tiergate gives clients data to send back, in a signature or as `encrypted_content`: this prefix, then JSON in base64.
 */
const PACKED_PREFIX = 'tiergate.';

export function createTooManyValuesError(subject: string): RequestError {
  const counted = `A number of ${LONG_NUMBER.digits} digits or more counts as ${LONG_NUMBER.extraValues + 1}.`;
  return new RequestError(413, `${subject} holds more than ${MAX_VALUES} JSON values. ${counted} Send fewer.`);
}

/** Small models write the object as a JSON string, and so encode it twice. */
function countInArguments(json: string): number {
  const inner = json.startsWith('"{') ? parseObject(`{"text":${json}}`)?.text : json;
  return typeof inner === 'string' ? measureJson(inner).values : 0;
}

function countInField(name: string, value: unknown): number {
  if (typeof value !== 'string') return countValues(value);
  if (name === 'arguments') return countInArguments(value);
  return value.startsWith(PACKED_PREFIX)
    ? measureJson(Buffer.from(value.slice(PACKED_PREFIX.length), 'base64url').toString()).values
    : 0;
}

const countInside = memoize((container: object): number => {
  let count = 0;
  if (Array.isArray(container)) for (const item of container) count += 1 + countValues(item);
  else for (const [name, value] of Object.entries(container)) count += 1 + countInField(name, value);
  return count;
});

/** The values inside a value, with those in its tool arguments and packed blocks. */
export function countValues(value: unknown): number {
  return Array.isArray(value) || isObject(value) ? countInside(value) : 0;
}
