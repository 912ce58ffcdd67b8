// Estimates the usage of a call that reported none, from the output seen and the time elapsed. It errs high, because
// thinking is billed but often hidden, and a model keeps generating for a moment after we disconnect.
import { type Bill, NO_USAGE, sumPromptTokens, type Usage } from '../core/record.ts';
import { countMaxTokens, weighText } from '../lib/tokens/ceiling.ts';
import type { CallOptions } from './upstream.ts';

const TOKENS_PER_SECOND = 150;
const FAST_TOKENS_PER_SECOND = 400;
/** How long a model may keep generating after the last output that we saw. */
const SECONDS_AFTER_ABORT = 2 / 3;
/** Some models cache no prompt that is shorter. */
const MIN_CACHED_TOKENS = 5_000;
/** No model has a larger context. */
const MAX_PROMPT_TOKENS = 2_000_000;
/** Some providers bill reasoning beyond the output limit, so a small limit does not make a larger count absurd. */
const USUAL_OUTPUT_LIMIT = 128_000;
/** Encrypted or encoded content is billed as what is inside it, which is shorter than its base64. */
const ENCODED_CHARS_PER_TOKEN = 3;

interface ObservedOutput {
  /** Whatever counts the upstream did give. */
  usage: Usage;
  /** The reply ended normally, so no more output was being generated. */
  finished: boolean;
  /** The API sends an event when it starts to answer, and none came. */
  neverStarted?: boolean;
  /** Output that was not passed to `addOutput`. */
  extraText?: string;
  fast?: boolean;
}

/** Whether a call can have used this much. An absurd count must not spend a cap. */
export function isPlausible(usage: Usage, { maxOutput, model, toolRounds = 0 }: CallOptions): boolean {
  const maxPromptTokens = (1 + toolRounds) * Math.max(MAX_PROMPT_TOKENS, model.context);
  return sumPromptTokens(usage) <= maxPromptTokens && usage.output <= 2 * Math.max(maxOutput, USUAL_OUTPUT_LIMIT);
}

function estimatePromptUsage(options: CallOptions): Partial<Usage> {
  const { promptTokens: likely, chargedPromptTokens: charged = likely, cachedTokens = 0 } = options;
  const cached = cachedTokens >= MIN_CACHED_TOKENS ? Math.min(cachedTokens, likely) : 0;
  const uncached = Math.ceil(charged * (1 - cached / Math.max(likely, 1)));
  // Uncached tokens are charged as cache writes, which cost more than plain input.
  return { cacheRead: charged - uncached, [options.longCache ? 'cacheWrite1h' : 'cacheWrite5m']: uncached };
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
export function estimateInitialBill(options: CallOptions, fast?: boolean): Bill {
  const usage = createUsageEstimator(options).estimate({ usage: NO_USAGE, finished: false, neverStarted: true });
  return { charges: [{ usage }], estimated: true, fast };
}

/** Create it when the call is sent, and pass all output to `addOutput`. */
export function createUsageEstimator(options: CallOptions) {
  const started = performance.now();
  let outputTokens = 0;
  let lastPiece = '';
  return {
    addOutput(text: string): void {
      outputTokens += weighText(text, lastPiece);
      lastPiece = text || lastPiece;
    },
    estimate({ usage: reported, finished, neverStarted, extraText = '', fast }: ObservedOutput): Usage {
      const usage = isPlausible(reported, options) ? reported : NO_USAGE;
      const seconds = neverStarted ? 0 : (performance.now() - started) / 1000;
      const tokensInElapsedTime = Math.floor(seconds * tokensPerSecond(fast));
      const tokensSeen = Math.max(Math.ceil(outputTokens + weighText(extraText, lastPiece)), usage.output);
      const tokensAfterAbort = Math.round(SECONDS_AFTER_ABORT * tokensPerSecond(fast));
      const output = finished ? tokensSeen : Math.max(tokensSeen, tokensInElapsedTime) + tokensAfterAbort;
      return {
        ...usage,
        ...(sumPromptTokens(usage) === 0 && estimatePromptUsage(options)),
        output: Math.max(usage.output, Math.min(output, options.maxOutput)),
      };
    },
  };
}
