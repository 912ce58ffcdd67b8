// A tool call that the upstream is slow to write, scripted for either API.
import { block, chunk, DONE, messageEnd, messageStart, usageChunk } from './frames.ts';
import type { Reply, Wait } from './simulator-types.ts';

export type CallEnding = 'done' | 'length' | 'refusal' | 'error' | 'disconnect';

export interface LongCall {
  name: string;
  id?: string;
  /** The fragments of its arguments before the pause, and after it. */
  before: string[];
  after?: string[];
  pause: Wait;
  ending: CallEnding;
}

const STOP_REASONS = { done: 'tool_use', length: 'max_tokens', refusal: 'refusal' };
const FINISH_REASONS = { done: 'tool_calls', length: 'length', refusal: 'content_filter' };
const OVERLOADED = { type: 'error', error: { type: 'overloaded_error', message: 'Busy.' } };

export function longCall(
  model: string,
  { name, id = 'toolu_long', before, after = [], pause, ending }: LongCall,
): Reply {
  const fragments = [...before, ...after];
  const failure = { error: [OVERLOADED], disconnect: [] }[ending];
  const timing = { stallAfter: 2 + before.length, stallMs: pause };
  if (model.startsWith('claude')) {
    const start = messageStart();
    const deltas = fragments.map((partial_json) => ({ type: 'input_json_delta', partial_json }));
    const call = block(0, { type: 'tool_use', id, name, input: {} }, ...deltas);
    const rest = failure ? [...call.slice(0, -1), ...failure] : [...call, ...messageEnd(STOP_REASONS[ending])];
    return { ...timing, frames: [{ ...start, message: { ...start.message, model } }, ...rest] };
  }
  const deltas = [
    { role: 'assistant' },
    { tool_calls: [{ index: 0, id, type: 'function', function: { name, arguments: '' } }] },
    ...fragments.map((text) => ({ tool_calls: [{ index: 0, function: { arguments: text } }] })),
  ];
  const closing = failure ?? [chunk({}, FINISH_REASONS[ending], { model }), usageChunk(), DONE];
  return { ...timing, frames: [...deltas.map((delta) => chunk(delta, null, { model })), ...closing] };
}
