// Limits the JSON values in a reply, so that an upstream cannot make us parse millions of them.
import { MAX_VALUES } from '../lib/json.ts';
import { malformedResponse } from './errors.ts';

/** Smaller events are not counted. A long answer has millions of values in them, but each is freed once it is read. */
export const MAX_UNCOUNTED_EVENT_CHARS = 4096;

/**
 * Returns a function that counts values across all its calls, and throws past the limit. It counts inside strings too,
 * where tool arguments are. Real output stays far below the limit, since each comma costs the model about a token.
 */
export function createValueLimit(): (json: string) => void {
  let values = 0;
  return (json) => {
    for (const sign of ',[{') {
      for (let at = json.indexOf(sign); at !== -1; at = json.indexOf(sign, at + 1)) {
        if (++values > MAX_VALUES) throw malformedResponse(`contained more than ${MAX_VALUES} JSON values`);
      }
    }
  };
}
