// What a Responses provider wants back and the hub form has no place for. It travels in the signature of a thinking block.
import type { Block, ThinkingBlock } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { readOwnReasoning, signReasoning, toCarrierBlock } from '../shared/reasoning.ts';

/** For a reasoning item, or a web search that the reasoning refers to. */
export function signItem(item: JsonObject | undefined, { provider, baseId }: Model): string {
  return signReasoning({ provider: provider.name, field: 'item', model: baseId, details: item && [item] });
}

/** Undefined unless the block carries an item that this model made on this provider. */
export function readOwnItem(block: Block, { provider, baseId }: Model): JsonObject | undefined {
  const origin = readOwnReasoning(block, provider);
  const item = origin?.field === 'item' && origin.model === baseId ? origin.details?.[0] : undefined;
  // A client can write any signature, and must not get other kinds of item past the budget with one.
  return isObject(item) && (item.type === 'reasoning' || item.type === 'web_search_call') ? item : undefined;
}

/** Goes before a text block, for a client whose dialect has no `phase`. */
export function toPhaseBlock(phase: string, { provider }: Model): ThinkingBlock {
  return toCarrierBlock({ provider: provider.name, field: 'phase', opaque: phase });
}

/** A phase is no reasoning, so every model of the provider gets it. */
export function readPhase(block: Block, { provider }: Model): string | undefined {
  const origin = readOwnReasoning(block, provider);
  return origin?.field === 'phase' ? origin.opaque : undefined;
}
