// What each dialect's clients rely on in a stream. Every check ends by saying how the stream ended.
import { expect } from 'vitest';
import { eventsOf } from '../support/clients.ts';
import type { Json } from '../support/simulator-types.ts';

type Ending = 'answered' | 'failed';

function onlyLast(events: Json[], isTerminal: (event: Json) => unknown): Json {
  expect(events.flatMap((event, index) => (isTerminal(event) ? [index] : []))).toEqual([events.length - 1]);
  return events.at(-1);
}

function messages(all: Json[]): Ending {
  const events = all.filter(({ type }) => /^(message_|content_block_|error$)/.test(type));
  const last = onlyLast(events, ({ type }) => type === 'message_stop' || type === 'error');
  const letters = { message_start: 'M', content_block_start: '(', content_block_delta: 'd', content_block_stop: ')' };
  const shape = events
    .map(({ type }) => letters[type] ?? { message_delta: 'E', message_stop: '.' }[type] ?? '!')
    .join('');
  const isCallCut =
    events.findLast(({ content_block }) => content_block)?.content_block.type === 'tool_use' &&
    events.some(({ delta }) => ['max_tokens', 'refusal'].includes(delta?.stop_reason));
  // Only a call that was cut or refused may stay open in a reply that ends.
  expect(shape).toMatch(isCallCut ? /^M(\(d*\))*(\(d+)?E+\.$/ : /^M(\(d*\))*(E+\.|(\(d*)?!)$/);
  let index = -1;
  for (const event of events.filter(({ type }) => type.startsWith('content_block_'))) {
    if (event.type === 'content_block_start') index++;
    expect(event.index).toBe(index);
  }
  return last.type === 'error' ? 'failed' : 'answered';
}

function chat(events: Json[]): Ending {
  const last = onlyLast(events, (event) => event === '[DONE]' || event.error);
  const choices = events.flatMap((event) => event.choices ?? []).filter((choice) => !choice?.index);
  const finishes = choices.filter((choice) => choice?.finish_reason);
  expect(choices[0].delta.role).toBe('assistant');
  expect(finishes).toHaveLength(last.error ? 0 : 1);
  let calls = 0;
  for (const { index, id, function: called } of choices.flatMap((choice) => choice?.delta?.tool_calls ?? [])) {
    if (index === calls) {
      expect([id, called.name]).toEqual([expect.stringMatching(/./), expect.stringMatching(/./)]);
      calls++;
    } else expect([index < calls, called?.name || undefined]).toEqual([true, undefined]);
  }
  if (calls > 0) expect(finishes[0]?.finish_reason).not.toBe('stop');
  return last.error ? 'failed' : 'answered';
}

function responses(events: Json[]): Ending {
  const last = onlyLast(events, ({ type }) => /^response\.(completed|incomplete|failed)$/.test(type));
  expect(events[0].type).toBe('response.created');
  expect(events.map((event) => event.sequence_number)).toEqual([...events.keys()]);
  const done: Json[] = [];
  let open: string | undefined;
  for (const { type, item, item_id, output_index } of events.filter((event) => 'output_index' in event)) {
    expect(output_index).toBe(done.length);
    expect(open).toBe(type === 'response.output_item.added' ? undefined : (item_id ?? item.id));
    if (type === 'response.output_item.done') done.push(item);
    if (item) open = type === 'response.output_item.added' ? item.id : undefined;
  }
  if (last.type === 'response.failed') return 'failed';
  const isCallCut = last.type === 'response.incomplete' && /^(fc|ctc)_/.test(open ?? '');
  expect([isCallCut ? undefined : open, last.response.output]).toEqual([undefined, done]);
  return 'answered';
}

function gemini(events: Json[]): Ending {
  const last = onlyLast(events, (event) => event.error || event.candidates[0].finishReason);
  for (const { text, functionCall } of events.flatMap((event) => event.candidates?.[0].content.parts ?? [])) {
    expect(text ?? functionCall.name).toBeTypeOf('string');
  }
  return last.error ? 'failed' : 'answered';
}

export function checkStream(dialect: string, stream: string): Ending {
  expect(stream).toMatch(/^((event: [^\n]+\n)?data: [^\n]+\n\n)+$/);
  return { messages, chat, responses, gemini }[dialect](eventsOf(stream));
}
