// Adapts a body's reasoning, sampling and caching to the model that it is sent to.

import { isGpt56OrLater } from '../../core/cache-lifetime.ts';
import { joinTextBlocks, type Message, toBlocks } from '../../core/hub.ts';
import { type Model, namesModel } from '../../core/model.ts';
import { isSmallOutputLimit, type Prompt, wantsThinking } from '../../core/prompt.ts';
import { digest } from '../../lib/hash.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { deepMerge, drop } from '../openai/quirks.ts';
import { nearestEffort } from '../shared/parameters.ts';
import { forcesCall } from '../shared/tools.ts';
import type { CallOptions } from '../upstream.ts';

function readOwnReasoningField({ responses }: Prompt): JsonObject {
  return isObject(responses?.body.reasoning) ? responses.body.reasoning : {};
}

/** Reasoning is off if the client asks for that, or if it would use up a small output limit that is meant for the answer. */
function turnsReasoningOff(prompt: Prompt, model: Model): boolean {
  const { thinking, output_config } = prompt.hub;
  if (!model.thinking.includes('disabled')) return false;
  if (thinking) return thinking.type === 'disabled';
  return !output_config?.effort && !wantsThinking(prompt, model) && (prompt.side || isSmallOutputLimit(prompt));
}

/** OpenAI takes a `configuration_update` only in its standard mode, and not beside its own ways to shorten a history. */
export function acceptsEffortMessages(prompt: Prompt, model: Model): boolean {
  if (!model.effortMessages || turnsReasoningOff(prompt, model)) return false;
  if (!prompt.responses) return true;
  const { body, input } = prompt.responses;
  const isCompacted = input.some(({ item, packed }) => item.type === 'compaction' && !packed);
  const { mode = 'standard' } = readOwnReasoningField(prompt);
  return mode === 'standard' && !body.context_management && body.truncation !== 'auto' && !isCompacted;
}

/** The effort is always named, since a model's own default may be not to reason. */
function chooseEffort(prompt: Prompt, { model, effort, effortMessages }: CallOptions, notes: string[]) {
  if (turnsReasoningOff(prompt, model)) return 'none';
  const { thinking, output_config: { effort: asked } = {} } = prompt.hub;
  const governing = nearestEffort(effort, model);
  if (thinking?.type === 'disabled' && model.efforts.length > 0) notes.push('thinking could not be switched off');
  if (asked && governing !== asked)
    notes.push(governing ? `effort ${asked} changed to ${governing}` : 'effort dropped');
  return nearestEffort((effortMessages ? effortMessages.topLevel : effort) ?? model.defaultEffort, model);
}

function adaptReasoning(body: JsonObject, prompt: Prompt, options: CallOptions, notes: string[]): void {
  const { model } = options;
  const { thinking, model: named } = prompt.hub;
  const effort = chooseEffort(prompt, options, notes);
  const reasons = effort !== undefined && effort !== 'none';
  if (!model.sampling || reasons) drop(body, ['temperature', 'top_p', 'top_logprobs'], notes);
  body.reasoning = effort && { effort };
  if (!reasons) return;

  // The client's other reasoning options were meant for the model that it named, and another may reject them.
  const own = readOwnReasoningField(prompt);
  const isShown = thinking?.display ? thinking.display === 'summarized' : thinking?.type === 'enabled';
  body.reasoning = {
    // With only the current turn's reasoning in the prompt, each new turn would change what is cached.
    context: isGpt56OrLater(model.baseId) ? 'all_turns' : undefined,
    ...(namesModel(named, model) && own),
    summary: isShown ? (own.summary ?? 'auto') : undefined,
    effort,
  };
  body.include = [...new Set([...(Array.isArray(body.include) ? body.include : []), 'reasoning.encrypted_content'])];
}

const toCacheKey = memoize(({ content }: Message) => digest('prompt_cache_key', joinTextBlocks(content)).slice(0, 32));

function adaptCaching(body: JsonObject, { hub, cacheable, responses }: Prompt, model: Model): void {
  const [first] = hub.messages;
  const isMarked = () =>
    Boolean(hub.cache_control) ||
    [hub.system, ...hub.messages.map(({ content }) => content)].flatMap(toBlocks).some((block) => block.cache_control);
  // Requests with one key reach the same cache. A conversation's first message lasts exactly as long as its cache does.
  if (cacheable || responses || body.prompt_cache_key || isMarked())
    body.prompt_cache_key ??= first && toCacheKey(first);
  // A write costs more than plain input, and this prompt will not be read again.
  else if (isGpt56OrLater(model.baseId)) body.prompt_cache_options = { mode: 'explicit' };
}

export function adaptParameters(body: JsonObject, prompt: Prompt, options: CallOptions, notes: string[]): void {
  const { model } = options;
  adaptReasoning(body, prompt, options, notes);
  adaptCaching(body, prompt, model);
  if (!model.forcedToolChoice && body.tool_choice && forcesCall(prompt.hub)) {
    body.tool_choice = 'auto';
    notes.push('forced tool_choice turned into an instruction');
  }
  drop(body, model.dropFields ?? [], notes);
  Object.assign(body, deepMerge(body, model.extraBody ?? {}));
}
