import { expect, test } from 'vitest';
import { startAnthropic } from '../support/simulators.ts';
import { assistant, postMessages, recorded, shared, text, user } from './requests.ts';

const claude = shared(await startAnthropic());
const BETA = { 'anthropic-beta': 'mid-conversation-output-config-2026-07-01' };
const send = (body, headers = BETA) => recorded(claude, postMessages(claude, body, headers));
const low = { role: 'system', content: [], output_config: { effort: 'low' } };
const [hi, ok] = [user('hi'), assistant('ok')];
const call = assistant([{ type: 'tool_use', id: 'a', name: 'read', input: {} }]);
const result = { type: 'tool_result', tool_use_id: 'a', content: 'done' };

test.each([
  ['no message', [hi], 'medium'],
  ['after new input', [hi, low], 'low'],
  ['before new input', [hi, ok, low, hi], 'low'],
  ['first, and without content', [{ ...low, content: undefined }, hi], 'low'],
  ['after a system text', [hi, { role: 'system', content: 'Note' }, low], 'low'],
  ['earlier in the turn', [hi, low, call, user([result])], 'low'],
  ['after tool results', [hi, call, user([result]), low], 'medium'],
  ['before tool results', [hi, call, low, user([result])], 'medium'],
  ['after tool results and text', [hi, call, user([result, text('Go on')]), low], 'low'],
  ['after tool results, a turn ago', [hi, call, user([result]), low, ok, hi], 'low'],
])('the effort that governs a reply: %s', async (_, messages, effort) => {
  expect(await send({ messages })).toMatchObject({ status: 200, effort });
});

test.each([
  ['Extra inputs', {}, {}],
  ['does not support per-message', { model: 'claude-opus-4-8', thinking: { type: 'adaptive' } }, BETA],
  ['does not support per-message', { model: 'claude-fable-5' }, BETA],
  ['requires thinking', { model: 'claude-haiku-5-5', thinking: { type: 'disabled' } }, BETA],
  ['must follow', { messages: [hi, ok, low, { role: 'system', content: 'Note' }, hi] }, BETA],
])('it is rejected: %s', async (message, body, headers) => {
  expect((await send({ messages: [hi, low], ...body }, headers)).rejection).toContain(message);
});

test('it keeps the cache, which a change at the top level voids', async () => {
  const first = user([text('word '.repeat(1000), { cache_control: { type: 'ephemeral' } })]);
  const written = (await send({ messages: [first] })).usage.cache_creation_input_tokens;
  const perMessage = await send({ messages: [first, ok, hi, low] });
  const topLevel = await send({ messages: [first, ok, hi], output_config: { effort: 'low' } });
  expect(written).toBeGreaterThan(1000);
  expect([perMessage, topLevel].map(({ usage }) => usage.cache_read_input_tokens)).toEqual([written, 0]);
});

test('moving or dropping it voids later thinking', async () => {
  const answer = assistant((await send({ messages: [hi, low] })).content);
  expect((await send({ messages: [hi, low, answer, hi] })).thinkingRead).toBe(1);
  for (const opening of [[hi], [low, hi]]) {
    expect((await send({ messages: [...opening, answer, hi] })).rejection).toContain('different conversation');
  }
});
