// Reads a provider's list of its models. Only the id is standard, so each figure is looked for under every known name.
import type { Model, Prices } from '../core/model.ts';
import { isObject, type JsonObject } from '../lib/json.ts';

/** What the list does not say is undefined. */
export interface ListedModel {
  id: string;
  context?: number;
  maxOutput?: number;
  /** In US dollars per million tokens. */
  prices: Partial<Prices>;
  /** The day on which the provider stops, or stopped, serving it. */
  retires?: string;
}

const toObject = (value: unknown): JsonObject => (isObject(value) ? value : {});
const findLimit = (...values: unknown[]) =>
  values.find((value): value is number => typeof value === 'number' && value > 0);

/** OpenRouter gives dollars per token, as text, and -1 for a price that varies. */
function readPrice(text: unknown): number | undefined {
  return typeof text === 'string' && Number.parseFloat(text) >= 0
    ? Math.round(Number.parseFloat(text) * 1e12) / 1e6
    : undefined;
}

function readEntry(id: string, entry: JsonObject): ListedModel {
  const pricing = toObject(entry.pricing);
  const retires = entry.retires_at ?? entry.expiration_date;
  return {
    id,
    // Anthropic; OpenRouter and Moonshot; Gemini; vLLM; llama.cpp.
    context: findLimit(
      entry.max_input_tokens,
      entry.context_length,
      entry.inputTokenLimit,
      entry.max_model_len,
      toObject(entry.meta).n_ctx,
    ),
    maxOutput: findLimit(entry.max_tokens, toObject(entry.top_provider).max_completion_tokens, entry.outputTokenLimit),
    prices: {
      input: readPrice(pricing.prompt),
      output: readPrice(pricing.completion),
      cacheRead: readPrice(pricing.input_cache_read),
      cacheWrite5m: readPrice(pricing.input_cache_write),
      cacheWrite1h: readPrice(pricing.input_cache_write_1h),
    },
    retires: typeof retires === 'string' ? retires.slice(0, 10) : undefined,
  };
}

/** Undefined if the reply is no list of models. Gemini has `models` and `name` where the others have `data` and `id`. */
export function readListedModels({ data, models }: JsonObject = {}): ListedModel[] | undefined {
  const entries = data ?? models;
  if (!Array.isArray(entries)) return undefined;
  return entries.filter(isObject).flatMap((entry) => {
    const id = entry.id ?? (typeof entry.name === 'string' && entry.name.replace(/^models\//, ''));
    return typeof id === 'string' ? readEntry(id, entry) : [];
  });
}

/** A list may give a dated release or a default tag for an id, and leave out a variant such as `:nitro`. */
export function findListed({ sentId }: Model, listed: ListedModel[]): ListedModel | undefined {
  return (
    listed.find(({ id }) => id === sentId) ??
    listed.find(({ id }) => id.replace(/(-\d{8}|-\d{4}-\d\d-\d\d|:latest)$/, '') === sentId) ??
    listed.find(({ id }) => id === sentId.replace(/:[^:]*$/, ''))
  );
}
