import type { Answer } from '../simulator-server.ts';
import type { Json, Reply } from '../simulator-types.ts';
import { fragments, newId, type Output } from '../tokens.ts';
import type { OpenAIOptions } from './host.ts';

export const DONE = '[DONE]';

function reasoningFields(text: string, host: OpenAIOptions): Json {
  if (host.reasoning !== 'openrouter') return { [String(host.reasoning)]: text };
  return { reasoning: text, reasoning_details: [{ type: 'reasoning.text', text, format: 'unknown', index: 0 }] };
}

export function messageOf(output: Output, host: OpenAIOptions): Json {
  const calls = output.calls.map(({ id = newId('call_'), name, json }) => ({
    id,
    type: 'function',
    function: { name, arguments: json },
  }));
  return {
    role: 'assistant',
    content: output.deltas.join('') || (calls.length > 0 ? null : ''),
    ...(output.thinking !== undefined && reasoningFields(output.thinking, host)),
    ...(calls.length > 0 && { tool_calls: calls }),
  };
}

export function deltasOf(message: Json, output: Output, host: OpenAIOptions, interleave: boolean): Json[] {
  const perCall: Json[][] = (message.tool_calls ?? []).map((call: Json, index: number) => [
    { index, ...call, function: { name: call.function.name, arguments: '' } },
    ...fragments(call.function.arguments).map((part) => ({ index, function: { arguments: part } })),
  ]);
  const steps = perCall.flatMap((parts) => parts.map((part, step) => ({ part, step })));
  if (interleave) steps.sort((a, b) => a.step - b.step);
  return [
    { role: 'assistant', content: '' },
    ...fragments(output.thinking ?? '').map((part) => reasoningFields(part, host)),
    ...output.deltas.map((content) => ({ content })),
    ...steps.map(({ part }) => ({ tool_calls: [part] })),
  ];
}

export function finishOf(output: Output, reply: Reply, limit: number): string {
  if (reply.refuse) return 'content_filter';
  if (output.truncated || reply.usage?.completion_tokens > limit) return 'length';
  if (reply.stop) return reply.stop;
  if (reply.partialCall) return 'length';
  return output.calls.length > 0 ? 'tool_calls' : 'stop';
}

interface Completion {
  model: string;
  message: Json;
  deltas: Json[];
  finish: string;
  usage: Json;
  serviceTier?: string;
}

export function completionAnswer(completion: Completion, body: Json, host: OpenAIOptions): Answer {
  const { model, message, deltas, finish, usage, serviceTier } = completion;
  const head = { id: newId('chatcmpl-'), created: Math.floor(Date.now() / 1000), model, service_tier: serviceTier };
  const asked = body.stream_options?.include_usage;
  const chunk = (delta: Json, reason: string | null) => ({
    ...head,
    object: 'chat.completion.chunk',
    choices: [{ index: 0, delta, finish_reason: reason }],
    ...(asked && { usage: null }),
  });
  // OpenRouter sends usage unasked, in a chunk that still has a choice.
  const openRouter = host.reasoning === 'openrouter';
  const usageChunk = { ...chunk({ content: '' }, null), ...(!openRouter && { choices: [] }), usage };
  return {
    whole: {
      ...head,
      object: 'chat.completion',
      system_fingerprint: null,
      choices: [{ index: 0, message, finish_reason: finish }],
      usage,
    },
    events: deltas.map((delta) => chunk(delta, null)),
    ending: [chunk({}, finish), ...(usage && (asked || openRouter) ? [usageChunk] : []), DONE],
  };
}
