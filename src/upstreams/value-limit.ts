// Keeps an upstream from having us parse millions of tiny values, in one piece of its reply or spread over many.
import { MAX_VALUES } from '../lib/json.ts';
import { malformedResponse } from './errors.ts';

/** A long answer has millions of values in its small events, each of which is dropped once it is read. */
export const MAX_UNCOUNTED_EVENT_CHARS = 4096;

/**
 * Counts over all the texts that it is given. It looks inside strings too, where tool arguments are: all that a model
 * writes or reads takes a token for each comma or so, and so has far fewer.
 */
export function createValueLimit(): (json: string) => void {
  let values = 0;
  return (json) => {
    for (const sign of ',[{') {
      for (let at = json.indexOf(sign); at !== -1; at = json.indexOf(sign, at + 1)) {
        if (++values > MAX_VALUES) throw malformedResponse(`held more than ${MAX_VALUES} JSON values`);
      }
    }
  };
}
