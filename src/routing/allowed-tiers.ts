// The tiers that a client may use. Without a list, it may use every model.
import type { Config } from '../core/config.ts';
import type { Tier } from '../core/model.ts';
import { RequestError } from '../lib/errors.ts';
import { isObject, type JsonObject } from '../lib/json.ts';

/** `name` is a tier or a model's id. One model may fill several tiers, and then any of them will do. */
export function isModelAllowed({ catalogue }: Config, allowed: Tier[] | undefined, name: string): boolean {
  if (!allowed) return true;
  return allowed.some((tier) => catalogue.tierLists[tier]?.some(({ id }) => name === tier || name === id));
}

/** The status is 402 because agents then stop and show the message, where after a 403 they would retry. */
export function tierNotAllowedError(allowed: Tier[], what: string, fix: string): RequestError {
  const cause = `This key may not use ${what}: its tiers are ${allowed.join(', ')}.`;
  return new RequestError(402, `${cause} ${fix}, or have the operator run \`tiergate keys set\` with --tiers.`, {
    code: 'tier_not_allowed',
    headers: { 'x-should-retry': 'false' },
  });
}

/** A body can ask the upstream itself for other models: as its own fallbacks, or through a tool that consults one. */
export function withoutOtherModels(config: Config, allowed: Tier[] | undefined, body: JsonObject): JsonObject {
  if (!allowed) return body;
  const { fallbacks: _anthropic, models: _openRouter, ...rest } = body;
  const consultsOther = (tool: unknown) =>
    isObject(tool) && typeof tool.model === 'string' && !isModelAllowed(config, allowed, tool.model);
  if (Array.isArray(body.tools) && body.tools.some(consultsOther)) {
    throw tierNotAllowedError(allowed, 'the model that one of its tools names', 'Leave that tool out');
  }
  return rest;
}
