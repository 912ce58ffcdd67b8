// What to charge for a call whose usage never came. It rests on what was seen, the passing of time included, and errs
// high: thinking is billed but often not shown, and a model writes on for a moment after we hang up.
import { type Bill, NO_USAGE, sumPromptTokens, type Usage } from '../core/record.ts';
import { countMaxTokens } from '../lib/tokens/ceiling.ts';
import type { CallOptions } from './upstream.ts';

const TOKENS_PER_SECOND = 150;
const FAST_TOKENS_PER_SECOND = 400;
/** For how long a model may write on after the last that we saw of it. */
const SECONDS_AFTER_ABORT = 2 / 3;
/** Some models cache no prompt that is shorter. */
const MIN_CACHED_TOKENS = 5_000;
/** No model has a larger context. */
const MAX_PROMPT_TOKENS = 2_000_000;
/** Some hosts bill reasoning beyond the output limit, so a small limit does not make a larger count absurd. */
const USUAL_OUTPUT_LIMIT = 128_000;
/** Encrypted or encoded content is billed as what is inside it, which is shorter than its base64. */
const ENCODED_CHARS_PER_TOKEN = 3;

interface ObservedOutput {
  /** Whatever counts the upstream did give. */
  usage: Usage;
  /** The reply came to its end, so nothing was under way. */
  finished: boolean;
  /** The upstream says when it begins to answer, and did not. */
  neverBegan?: boolean;
  /** Output that has not been through `saw`. */
  more?: string;
  fast?: boolean;
}

/** Whether a call can have used this much. An absurd count must not spend a cap. */
export function isPlausible(usage: Usage, { maxOutput, model, toolRounds = 0 }: CallOptions): boolean {
  const mostPrompt = (1 + toolRounds) * Math.max(MAX_PROMPT_TOKENS, model.context);
  return sumPromptTokens(usage) <= mostPrompt && usage.output <= 2 * Math.max(maxOutput, USUAL_OUTPUT_LIMIT);
}

function estimatePromptUsage(settings: CallOptions): Partial<Usage> {
  const { promptTokens: likely, chargedPromptTokens: charged = likely, cachedTokens = 0 } = settings;
  const cached = cachedTokens >= MIN_CACHED_TOKENS ? Math.min(cachedTokens, likely) : 0;
  const fresh = Math.ceil(charged * (1 - cached / Math.max(likely, 1)));
  // What is not cached yet is taken to be written to the cache, which is the dearer guess.
  return { cacheRead: charged - fresh, [settings.longCache ? 'cacheWrite1h' : 'cacheWrite5m']: fresh };
}

/** What the result of a hosted tool added to the prompt. */
export function estimateResultTokens(result: object): number {
  let encodedChars = 0;
  const plain = JSON.stringify(result, function (this: { type?: unknown }, name, value: unknown) {
    const isEncoded = name.startsWith('encrypted_') || (name === 'data' && this.type === 'base64');
    if (!isEncoded || typeof value !== 'string') return value;
    encodedChars += value.length;
    return undefined;
  });
  return countMaxTokens(plain) + Math.ceil(encodedChars / ENCODED_CHARS_PER_TOKEN);
}

/** The most output that a call is taken to write in a second. */
export function tokensPerSecond(fast = false): number {
  return fast ? FAST_TOKENS_PER_SECOND : TOKENS_PER_SECOND;
}

/** The bill of a call that is cut just after it is sent. */
export function estimateInitialBill(settings: CallOptions, fast?: boolean): Bill {
  const usage = createUsageEstimator(settings).guess({ usage: NO_USAGE, finished: false, neverBegan: true });
  return { charges: [{ usage }], estimated: true, fast };
}

/** Start it as the call is sent, and show it all the output that arrives. */
export function createUsageEstimator(settings: CallOptions) {
  const started = performance.now();
  // Weighed only if the usage fails to come.
  let written = '';
  return {
    saw(text: string): void {
      written += text;
    },
    guess({ usage: reported, finished, neverBegan, more = '', fast }: ObservedOutput): Usage {
      const usage = isPlausible(reported, settings) ? reported : NO_USAGE;
      const seconds = neverBegan ? 0 : (performance.now() - started) / 1000;
      const inThatTime = Math.floor(seconds * tokensPerSecond(fast));
      const shown = Math.max(countMaxTokens(written + more), usage.output);
      const underWay = Math.round(SECONDS_AFTER_ABORT * tokensPerSecond(fast));
      const output = finished ? shown : Math.max(shown, inThatTime) + underWay;
      return {
        ...usage,
        ...(sumPromptTokens(usage) === 0 && estimatePromptUsage(settings)),
        output: Math.max(usage.output, Math.min(output, settings.maxOutput)),
      };
    },
  };
}
