import { expect, test } from 'vitest';
import { startAnthropic } from '../support/simulators.ts';
import { assistant, postMessages, recorded, shared, text, times, user } from './requests.ts';

let minutes = 0;
const claude = shared(await startAnthropic({ now: () => minutes * 60_000 }));
const send = (body) => recorded(claude, postMessages(claude, body));

const marker = (ttl = '5m') => ({ cache_control: { type: 'ephemeral', ttl } });
const block = (tokens, more = {}) => text('abcd'.repeat(tokens), more);
const prompt = { system: [block(1000, marker())], messages: [user([block(200, marker())])] };

async function tokens(body) {
  const { usage } = await send(body);
  return { fresh: usage.input_tokens, written: usage.cache_creation_input_tokens, read: usage.cache_read_input_tokens };
}

test.each([
  ['without a marker', { system: [block(1000)] }, 1001],
  ['below the minimum', { system: [block(511, marker())] }, 512],
  ["below the model's own minimum", { ...prompt, model: 'claude-haiku-4-5' }, 1200],
])('caches nothing %s', async (_name, body, fresh) => {
  await send(body);
  expect(await tokens(body)).toEqual({ fresh, written: 0, read: 0 });
});

test.each([
  ['nothing', {}, 1200],
  ['the default effort spelled out', { output_config: { effort: 'medium' } }, 1200],
  ['the effort', { output_config: { effort: 'low' } }, 1000],
  ['the tool choice', { tool_choice: { type: 'none' } }, 1000],
  ['thinking', { thinking: { type: 'disabled' } }, 1000],
  ['the tools', { tools: [{ name: 'read', input_schema: { type: 'object' } }] }, 0],
  ['the model', { model: 'claude-opus-5-6' }, 0],
])('what is read after changing %s', async (_name, change, read) => {
  const body = { ...prompt, model: 'claude-haiku-5-5' };
  expect(await tokens(body)).toEqual({ fresh: 0, written: 1200, read: 0 });
  expect((await tokens({ ...body, ...change })).read).toBe(read);
});

test.each([
  [19, 1000],
  [20, 0],
])('a marker %i blocks later reads %i tokens', async (count, read) => {
  await send({ messages: [user([block(1000)])], ...marker() });
  const messages = [user([block(1000)]), assistant('a'), user(times(count - 1, () => block(1)))];
  expect(await tokens({ messages, ...marker() })).toEqual({ fresh: 0, written: 1000 + count - read, read });
});

test('entries expire by their own lifetime, which a read renews', async () => {
  const body = { ...prompt, system: [block(1000, marker('1h'))] };
  const { usage } = await send(body);
  expect(usage.cache_creation).toEqual({ ephemeral_1h_input_tokens: 1000, ephemeral_5m_input_tokens: 200 });
  const reads = [];
  for (const pause of [4, 4, 6, 61]) {
    minutes += pause;
    reads.push((await tokens(body)).read);
  }
  expect(reads).toEqual([1200, 1200, 1000, 0]);
});

test('`max_tokens: 0` bills a read, renews the entry and gives no content', async () => {
  await send(prompt);
  minutes += 4;
  const reply = await (await postMessages(claude, { ...prompt, max_tokens: 0 })).json();
  expect(reply).toMatchObject({ content: [], stop_reason: 'max_tokens' });
  expect(reply.usage).toMatchObject({ cache_read_input_tokens: 1200, output_tokens: 0 });
  minutes += 4;
  expect((await tokens(prompt)).read).toBe(1200);
});

test('a lifetime counts from the start of a request, so a long answer uses it up', async () => {
  claude.respond = () => {
    minutes += 4;
  };
  await send(prompt);
  minutes += 2;
  expect((await tokens(prompt)).read).toBe(0);
});

const plain = { input_tokens: 1000, output_tokens: 0 };
const cached = { input_tokens: 1000, cache_creation_input_tokens: 2000, cache_read_input_tokens: 10_000 };

test.each([
  ['reads and writes', { usage: { ...cached, output_tokens: 500 } }, 0.05],
  ['hour-long writes', { usage: { cache_creation: { ephemeral_1h_input_tokens: 1000 }, output_tokens: 0 } }, 0.016],
  ['the long band', { model: 'claude-haiku-5-5', usage: { input_tokens: 200_000, output_tokens: 1000 } }, 0.1025],
  ['a free early refusal', { refuse: { category: 'cyber' }, usage: plain }, 0],
  ['a billed early refusal', { refuse: { category: 'bio' }, usage: plain }, 0.008],
  ['a refusal mid-stream', { text: 'so', refuse: true, usage: { ...plain, output_tokens: 100 } }, 0.012],
  ['output past the limit', { usage: { input_tokens: 0, output_tokens: 9999 } }, 0.08],
  ['an HTTP error', { status: 529 }, 0],
])('bills %s', async (_name, reply, usd) => {
  claude.next(reply);
  await send({ model: 'claude-fable-5-2' });
  expect(claude.billedUsd()).toBe(usd);
});
