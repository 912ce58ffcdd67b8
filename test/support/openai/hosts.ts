// The simulator set up as each real host, after its documentation and its users' reports. Where a host would ignore
// something in silence, the simulator rejects it, so that a test sees the loss.
import { ensure, subschemas } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { prefixesOf } from './cache.ts';
import { type OpenAIOptions, thinkingIsOff } from './host.ts';

export const LOCAL_CONTEXT = 16_000;
const SAMPLING = ['temperature', 'top_p', 'frequency_penalty', 'presence_penalty'];

function without(body: Json, fields: string[]): void {
  for (const field of fields) ensure(body[field] === undefined, `'${field}' is not supported with this model.`);
}

function checkThinkingHost(body: Json): void {
  const forced = body.tool_choice === 'required' || typeof body.tool_choice === 'object';
  ensure(!forced || thinkingIsOff(body), 'A forced tool_choice needs thinking off.');
  ensure(body.response_format?.type !== 'json_schema', 'This response_format type is unavailable.');
  ensure(!body.tools?.some((tool: Json) => 'strict' in tool.function), 'Strict tools are unavailable.');
  ensure(!body.messages.some(({ role }: Json) => role === 'developer'), 'Unknown role: developer.');
  without(body, ['store']);
}

function checkLocalServer(body: Json): void {
  const misplaced = ({ role }: Json, index: number) => role === 'developer' || (role === 'system' && index > 0);
  ensure(!body.messages.some(misplaced), 'The template takes one system message, at the start.');
  const total = (prefixesOf(body).at(-1)?.tokens ?? 0) + (body.max_tokens ?? 0);
  ensure(total <= LOCAL_CONTEXT, `The prompt and the output come to ${total} tokens.`);
}

function checkMoonshotSchema(root: Json): void {
  const valid = (holds: unknown, why: string) =>
    ensure(holds, `tools.function.parameters is not a valid moonshot flavored json schema, details: <${why}>`);
  for (const schema of subschemas(root)) {
    valid(schema.type || schema.anyOf || schema.$ref, 'type is not defined');
    valid(!(schema.type && schema.anyOf), 'when using anyOf, type should be defined in anyOf items');
    valid(!(schema.type && schema.$ref), 'when using $ref, type should be defined in the referenced schema');
    valid(!schema.$ref || root.$defs?.[schema.$ref.replace('#/$defs/', '')], 'references must start with #/$defs/');
    valid(!Array.isArray(schema.items), 'items must be an object');
  }
}

function checkInlineImages({ messages }: Json): void {
  const parts = messages.flatMap(({ content }: Json) => content ?? []);
  ensure(!parts.some((part: Json) => part.image_url?.url.startsWith('http')), 'Image URLs are not supported.');
}

const KIMI_CONTEXTS = { 'kimi-k2.6': 262_144, 'kimi-k3': 1_048_576, 'kimi-k3.1-pro': 1_048_576 };

function checkKimiModel(body: Json): void {
  const context = KIMI_CONTEXTS[body.model] ?? Infinity;
  const total = (prefixesOf(body).at(-1)?.tokens ?? 0) + (body.max_tokens ?? 0);
  ensure(total <= context, `Your request exceeded model token limit: ${context} (requested: ${total})`);
  without(body, [body.model.startsWith('kimi-k3') ? 'thinking' : 'reasoning_effort']);
}

export const HOSTS: Record<string, OpenAIOptions> = {
  openai: {
    maxTokensField: 'max_completion_tokens',
    efforts: ['none', 'low', 'medium', 'high', 'xhigh'],
    check(body) {
      ensure(!body.tools || body.reasoning_effort === 'none', "Function tools need reasoning_effort 'none'.");
      without(body, [...SAMPLING, 'stop']);
    },
  },
  deepseek: {
    maxTokensField: 'max_tokens',
    reasoning: 'reasoning_content',
    efforts: ['low', 'high', 'max'],
    documents: false,
    check: checkThinkingHost,
  },
  moonshot: {
    reasoning: 'reasoning_content',
    efforts: ['low', 'high', 'max'],
    documents: false,
    check(body) {
      checkThinkingHost(body);
      checkKimiModel(body);
      checkInlineImages(body);
      for (const tool of body.tools ?? []) checkMoonshotSchema(tool.function.parameters);
      without(body, SAMPLING);
      for (const { role, content, tool_calls: calls, reasoning_content: reasoning } of body.messages) {
        ensure(role !== 'assistant' || content || calls, 'An assistant message must not be empty.');
        ensure(!calls || reasoning || thinkingIsOff(body), 'A message with tool calls lacks reasoning_content.');
      }
    },
  },
  openrouter: {
    reasoning: 'openrouter',
    extraFields: ['cache_control', 'provider'],
    needsMarkers: /^(anthropic|qwen)\//,
    check({ reasoning = {}, reasoning_effort: shorthand }) {
      ensure(!shorthand || !reasoning.effort || shorthand === reasoning.effort, 'The two efforts differ.');
      ensure(!reasoning.max_tokens || !(shorthand ?? reasoning.effort), 'Give an effort or a budget, not both.');
    },
  },
  ollama: {
    maxTokensField: 'max_tokens',
    reasoning: 'reasoning',
    efforts: ['none'],
    documents: false,
    check(body) {
      checkLocalServer(body);
      checkInlineImages(body);
      without(body, ['tool_choice', 'parallel_tool_calls']);
    },
  },
  vllm: { reasoning: 'reasoning', documents: false, extraFields: ['chat_template_kwargs'], check: checkLocalServer },
};
