// Splits what the simulator billed into its causes.
import { findModel, type Model, priceUsd } from '../../test/support/anthropic/models.ts';
import type { Call } from '../../test/support/simulator-types.ts';
import type { ScriptedRequest } from './script.ts';

export const PARTS = [
  'reads',
  'writes',
  'expired',
  'switches',
  'breaks',
  'unexplained',
  'output',
  'refreshes',
  'judge',
] as const;
/** In US dollars. bench/README.md explains each part. */
export type Bill = Record<(typeof PARTS)[number], number>;

const CACHE_MS = 300_000;

export const createBill = () => Object.fromEntries(PARTS.map((part) => [part, 0])) as Bill;

/** Returns the function that adds the call which answered a request to `bill`. It takes a session's calls in order. */
export function createItemiser(bill: Bill): (request: ScriptedRequest, call: Call, now: number) => void {
  /** For each thread and model, how much of the current prompt the model has been sent, and when. */
  const threads = new Map<string, Map<string, { tokens: number; at: number }>>();

  return ({ thread, shape, keptTokens, oldTokens }, { body, usage, costUsd }, now) => {
    const model = findModel(body.model) as Model;
    const read: number = usage.cache_read_input_tokens;
    const uncached: number = usage.input_tokens + usage.cache_creation_input_tokens;
    const output = costUsd - priceUsd({ ...usage, output_tokens: 0 }, model);
    // The total stays the same, since a long prompt may have other prices.
    const noWrites = { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 };
    const readsOnly = { input_tokens: 0, cache_creation_input_tokens: uncached, cache_creation: noWrites };
    const reads = priceUsd({ ...usage, ...readsOnly, output_tokens: 0 }, model);
    bill.output += output;
    bill.reads += reads;

    const sent = threads.get(thread) ?? new Map<string, { tokens: number; at: number }>();
    for (const earlier of sent.values()) earlier.tokens = Math.min(earlier.tokens, keptTokens);
    const last = sent.get(model.id) ?? { tokens: 0, at: now };
    threads.set(thread, sent.set(model.id, { tokens: shape.prompt, at: now }));

    const ends: [keyof Bill, number][] = [
      [now - last.at >= CACHE_MS ? 'expired' : 'unexplained', last.tokens],
      ['switches', keptTokens],
      ['breaks', oldTokens],
      ['writes', Infinity],
    ];
    let start = read;
    for (const [part, end] of ends) {
      const tokens = Math.max(0, Math.min(end, read + uncached) - start);
      if (tokens > 0) bill[part] += ((costUsd - output - reads) * tokens) / uncached;
      start += tokens;
    }
  };
}
