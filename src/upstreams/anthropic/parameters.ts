// The client does not know which model will answer, so its parameters are adapted to the model of each attempt.

import { isClaude } from '../../config/claude-ids.ts';
import type { HubRequest, Tool } from '../../core/hub.ts';
import { minEffort, namesModel, runsFast } from '../../core/model.ts';
import { isSmallOutputLimit, type Prompt, wantsThinking } from '../../core/prompt.ts';
import { isObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { toObjectSchema } from '../shared/json-schema.ts';
import { nearestEffort } from '../shared/parameters.ts';
import { forcesCall, isClientTool } from '../shared/tools.ts';
import type { CallOptions } from '../upstream.ts';
import { createSchemaAllowance, toEnforceableSchema } from './schema.ts';

const MIN_THINKING_BUDGET = 1024;

type ThinkingOptions = Pick<CallOptions, 'model' | 'effort'> & { maxOutput?: number };

export function adaptParameters(
  request: HubRequest,
  prompt: Prompt,
  options: CallOptions,
  notes: string[],
): HubRequest {
  const { model } = options;
  // A limit of 0 only warms the cache, and may not be streamed.
  const body: HubRequest = {
    ...request,
    model: model.sentId,
    max_tokens: options.maxOutput,
    stream: options.maxOutput > 0,
  };
  const drop = (field: string) => {
    if (body[field] !== undefined) notes.push(`${field} dropped`);
    body[field] = undefined;
  };

  adaptEffort(body, prompt, options, notes);
  if (isBetterWithoutThinking(prompt, options)) {
    body.thinking = { type: 'disabled' };
    notes.push('thinking turned off, to leave the output limit to the answer');
  }
  adaptThinking(body, options, notes);
  adaptSchemas(body, prompt, notes);
  if (needsEagerInput(prompt, options)) body.tools = body.tools?.map((tool) => withEagerInput(tool));

  const budgeted = body.thinking?.type === 'enabled';
  if (!model.sampling || budgeted) for (const field of ['temperature', 'top_p', 'top_k']) drop(field);
  if (body.temperature !== undefined) {
    body.temperature = Math.min(body.temperature, 1);
    drop('top_p');
  }
  if (!body.tools?.length) body.tool_choice = undefined;
  const possible = forcesCall(body);
  if (possible ? !model.forcedToolChoice || budgeted : body.tool_choice?.type === 'tool') {
    body.tool_choice = { type: 'auto', disable_parallel_tool_use: body.tool_choice?.disable_parallel_tool_use };
    notes.push(possible ? 'forced tool_choice turned into an instruction' : 'tool_choice dropped: it names no tool');
  }
  if (body.stop_sequences?.some((stop) => stop.trim() === '')) {
    body.stop_sequences = body.stop_sequences.filter((stop) => stop.trim() !== '');
    notes.push('blank stop sequence dropped');
  }
  if (!namesModel(request.model, model)) {
    // These apply only to the model that the client named.
    if (!runsFast(request, model)) drop('speed');
    if (Array.isArray(body.fallbacks)) drop('fallbacks');
    drop('fallback_credit_token');
  }
  return body;
}

function adaptEffort(body: HubRequest, prompt: Prompt, options: CallOptions, notes: string[]): void {
  const { model, effort, effortMessages } = options;
  const { effort: asked, ...others } = body.output_config ?? {};
  const untouched = prompt.native === 'anthropic' && !prompt.hoistEffort && model.efforts.length > 0;
  const applied = untouched && !effortMessages ? asked : nearestEffort(effort, model);
  if (asked && applied !== asked) notes.push(applied ? `effort ${asked} changed to ${applied}` : 'effort dropped');
  const sent = effortMessages ? nearestEffort(effortMessages.topLevel, model) : applied;
  body.output_config = sent || Object.values(others).some(Boolean) ? { ...others, effort: sent } : undefined;
}

/**
 * Thinking counts against the output limit, and a model that thinks unasked can use up a small one before it answers.
 */
function isBetterWithoutThinking(prompt: Prompt, options: ThinkingOptions): boolean {
  const { hub, side } = prompt;
  const { model } = options;
  // A request that warms the cache must have the settings of those that will read it.
  if (hub.thinking || hub.max_tokens === 0 || !model.thinking.includes('adaptive')) return false;
  if (wantsThinking(prompt, model) || !(side || isSmallOutputLimit(prompt))) return false;
  return toAcceptedThinking({ type: 'disabled' }, options)?.type === 'disabled';
}

/** Whether thinking is on in the request as `adaptParameters` leaves it. */
export function willThink(prompt: Prompt, options: ThinkingOptions): boolean {
  const { thinking } = prompt.hub;
  const sent = thinking && toAcceptedThinking(thinking, options);
  if (sent) return sent.type === 'adaptive' || sent.type === 'enabled';
  return options.model.thinking.includes('adaptive') && !isBetterWithoutThinking(prompt, options);
}

function adaptThinking(body: HubRequest, options: CallOptions, notes: string[]): void {
  const asked = body.thinking;
  const sent = asked && toAcceptedThinking(asked, options);
  if (sent?.type !== asked?.type) notes.push(sent ? `thinking changed to ${sent.type}` : 'thinking dropped');
  body.thinking = sent;

  // Clearing old thinking is an error when there is no thinking.
  const management = body.context_management;
  const isOff = sent ? sent.type === 'disabled' : !options.model.thinking.includes('adaptive');
  if (!isOff || !isObject(management) || !Array.isArray(management.edits)) return;
  const edits = management.edits.filter((edit) => !isObject(edit) || !String(edit.type).startsWith('clear_thinking'));
  body.context_management = edits.length > 0 ? { ...management, edits } : undefined;
}

function toAcceptedThinking(
  asked: NonNullable<HubRequest['thinking']>,
  options: ThinkingOptions,
): HubRequest['thinking'] {
  const { model, effort, maxOutput = model.maxOutput } = options;
  const { budget_tokens: budget, ...rest } = asked;
  const adaptive = model.thinking.includes('adaptive') ? { ...rest, type: 'adaptive' } : undefined;
  const accepted = model.thinking.includes(asked.type);
  if (asked.type === 'adaptive') return adaptive;
  if (asked.type === 'enabled') {
    if (!accepted) return adaptive;
    const cappedBudget = Math.min(budget ?? 0, maxOutput - 1);
    return cappedBudget >= MIN_THINKING_BUDGET ? { ...asked, budget_tokens: cappedBudget } : undefined;
  }
  const ceiling = model.thinkingOffMaxEffort;
  const effortAllows = !effort || !ceiling || minEffort(effort, ceiling) === effort;
  return accepted && effortAllows ? asked : adaptive && { type: 'adaptive' };
}

/**
 * Claude sends each argument only once it is whole, unless the tool asks otherwise. A Messages client can ask for
 * itself, and other providers of this API may reject the field. It is set whether or not this request streams,
 * because a change of the tools would invalidate the cache and the thinking.
 */
function needsEagerInput({ acceptsPartialCalls, native }: Prompt, { model }: CallOptions): boolean {
  const { vendor, like, cloud } = model.provider;
  const isKnownHost = vendor === 'anthropic' || like === 'openrouter';
  const takesField = cloud ? !cloud.features.olderModels.includes(model.baseId) : isKnownHost;
  return acceptsPartialCalls && native !== 'anthropic' && takesField && isClaude(model.baseId);
}

const withEagerInput = memoize(
  (tool: Tool): Tool => (isClientTool(tool) ? Object.assign({}, tool, { eager_input_streaming: true }) : tool),
);

const withObjectSchema = memoize(
  (tool: Tool): Tool => (isClientTool(tool) ? { ...tool, input_schema: toObjectSchema(tool.input_schema) } : tool),
);

function adaptSchemas(body: HubRequest, prompt: Prompt, notes: string[]): void {
  body.tools = body.tools?.map((tool) => withObjectSchema(tool));
  if (prompt.native === 'anthropic') return;

  const allowance = createSchemaAllowance();
  if (body.output_config?.format) {
    const schema = toEnforceableSchema(body.output_config.format.schema, allowance);
    body.output_config = { ...body.output_config, format: schema && { type: 'json_schema', schema } };
    if (!schema) notes.push('output schema turned into an instruction');
  }
  const loosened = new Set<string>();
  body.tools = body.tools?.map((tool) => {
    if (!tool.strict) return tool;
    const schema = allowance.tools-- > 0 ? toEnforceableSchema(tool.input_schema ?? {}, allowance) : undefined;
    if (!schema) loosened.add(tool.name);
    return schema ? { ...tool, input_schema: schema } : { ...tool, strict: undefined };
  });
  if (loosened.size > 0) notes.push(`strict dropped from ${loosened.size} of the tools`);
}
