import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

/** What a request in one wire format can add to its bill, besides its prompt and its output. */
export interface FormatBilling {
  listHostedTools(prompt: Prompt, model: Model): HostedTool[];
  /**
   * The further calls that the provider may make with the whole prompt, such as its own fallbacks. Each may give a
   * `model`, a `max_tokens` and a `speed`.
   */
  listReruns(prompt: Prompt, model: Model): JsonObject[];
  /** The service tier that the request asks for, in a format where that changes the price. */
  readServiceTier?(prompt: Prompt, model: Model): unknown;
  /** Whether the provider obeys `max_uses` and `max_tokens` on the hub form's tools. */
  takesToolLimits: boolean;
  /** Whether the provider takes one limit for the uses of all its tools. */
  takesSharedToolLimit?: boolean;
  alwaysReportsUsage: boolean;
  reportsSearches: boolean;
}

export interface HostedTool {
  uses: number;
  /** The most tokens that one use adds to the prompt. */
  resultTokens: number;
  hasSearchFee: boolean;
  /** Any other fee for one use. */
  feeUsd?: number;
  /** For an advisor, the tool itself, which names the model that each use calls. */
  advisor?: JsonObject;
}

export function filterObjects(list: unknown): JsonObject[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

export function toPositiveNumber(value: unknown): number | undefined {
  return typeof value === 'number' && value > 0 ? Math.min(value, 1e6) : undefined;
}
