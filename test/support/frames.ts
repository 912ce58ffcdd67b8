// The frames of upstream streams, for scripting one exactly.
import { SMALL, SONNET } from './proxy.ts';
import type { Json } from './simulator-types.ts';

export const DONE = 'data: [DONE]\n\n';

export const chunk = (delta: Json, finish_reason: string | null = null, more: Json = {}) => ({
  id: 'c1',
  object: 'chat.completion.chunk',
  model: SMALL,
  choices: [{ index: 0, delta, finish_reason }],
  ...more,
});

export const usageChunk = (usage: Json = { prompt_tokens: 10, completion_tokens: 5 }) =>
  chunk({}, null, { choices: [], usage });

export const messageStart = (usage: Json = { input_tokens: 10, output_tokens: 1 }) => ({
  type: 'message_start',
  message: { id: 'msg_1', type: 'message', role: 'assistant', model: SONNET, content: [], usage },
});

export const block = (index: number, content_block: Json, ...deltas: Json[]) => [
  { type: 'content_block_start', index, content_block },
  ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
  { type: 'content_block_stop', index },
];

export const textBlock = (index: number, ...texts: string[]) =>
  block(index, { type: 'text', text: '' }, ...texts.map((text) => ({ type: 'text_delta', text })));

export const callBlock = (index: number, ...fragments: string[]) =>
  block(
    index,
    { type: 'tool_use', id: `toolu_${index}`, name: 'read', input: {} },
    ...fragments.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
  );

export const thinkingBlock = (index: number, thinking: string) =>
  block(
    index,
    { type: 'thinking', thinking: '', signature: '' },
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature: 'c2lnbmVk' },
  );

export const messageEnd = (stop_reason: string | null, usage: Json = { output_tokens: 5 }) => [
  { type: 'message_delta', delta: { stop_reason }, usage },
  { type: 'message_stop' },
];
