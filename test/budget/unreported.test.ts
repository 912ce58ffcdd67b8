import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { rowsOf } from '../store/fixtures.ts';
import { agent, chatWire } from '../support/clients.ts';
import { skipAhead } from '../support/clock.ts';
import { FABLE, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { soon } from '../support/wait.ts';

const text = 'word '.repeat(400);
const simulatorOf = (proxy, model) => (model === SMALL ? proxy.host : proxy.claude);

test.each([
  [SONNET, 'is cut after hidden thinking', { text, thinking: 'hm '.repeat(200), cut: true }],
  [SONNET, 'is cut inside a call', { text: 'So', partialCall: { name: 'read', json: `{"path":"${text}` }, cut: true }],
  [SMALL, 'is cut', { text, cut: true }],
  [SMALL, 'is cut inside a call', { text: 'So', partialCall: { name: 'read', json: `{"path":"${text}` }, cut: true }],
  [SMALL, 'ends without usage', { text, usage: null }],
])('a reply from %s that %s is charged no less than it cost', async (model, _, reply) => {
  const proxy = await startProxy();
  simulatorOf(proxy, model).next(reply);
  await agent(proxy, { model }).say('Fix the bug');
  const { costUsd, attempts } = await proxy.last();
  expect(attempts).toMatchObject([{ estimated: true }]);
  expect(costUsd / simulatorOf(proxy, model).billedUsd()).toSatisfy((ratio) => ratio >= 1 && ratio < 8);
});

test.each([
  [20, 3100],
  [3600, 8000],
])('%i seconds of silent thinking count as %i tokens, within the limit', async (seconds, tokens) => {
  const proxy = await startProxy();
  proxy.claude.next({ stallAfter: 1 });
  const leaving = new AbortController();
  const client = agent(proxy, { model: SONNET, body: { max_tokens: 8000 } });
  const pending = client.type('Go').request(leaving.signal);
  await soon(() => expect(proxy.claude.calls).toHaveLength(1));
  skipAhead(seconds * 1000);
  leaving.abort();
  await pending.catch(() => {});
  await soon(async () => expect((await proxy.last())?.outcome).toBe('aborted'));
  expect((await proxy.last()).attempts[0].usage.output).toSatisfy((output) => output >= tokens && output <= 8000);
});

test('an error in place of a whole reply is charged for the output that may have come before it', async () => {
  const proxy = await startProxy();
  proxy.host.next({ text: 'word '.repeat(100), errorEvent: { type: 'overloaded_error' } });
  await agent(proxy, { model: SMALL, wire: chatWire, stream: false }).say('Go');
  expect((await proxy.last()).attempts[0].costUsd).toBeGreaterThan(proxy.host.calls[0].costUsd);
});

test('a search whose result was seen is charged, with its fee', async () => {
  const proxy = await startProxy();
  const found = { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [{ title: '7'.repeat(9000) }] };
  proxy.claude.next({ blocks: [found], text: 'Found', usage: { input_tokens: 1000 }, cut: true });
  await agent(proxy, { model: SONNET }).say('Go');
  const [{ usage, costUsd }] = (await proxy.last()).attempts;
  expect(usage).toMatchObject({ input: 1000, cacheRead: 1000 });
  expect(costUsd).toBeGreaterThan(0.01 + 9000 * 2.5e-6);
});

test.each([SONNET, SMALL])('retries of one large request to %s are charged one cache write', async (model) => {
  const proxy = await startProxy();
  const simulator = simulatorOf(proxy, model);
  // The prompt is read and billed, but the stream ends before it says so.
  simulator.respond = () => ({ text: 'So', frames: [': wait\n\n'] });
  const client = agent(proxy, { model }).type('const total = sum(items.map(({ price }) => price));\n'.repeat(7700));
  for (let retry = 0; retry < 4; retry++) expect((await client.send()).status).toBe(502);
  const { totalUsd } = await proxy.get('/tiergate/cost');
  expect(totalUsd / simulator.billedUsd()).toSatisfy((ratio) => ratio >= 1 && ratio < 1.6);
});

test.each([SONNET, SMALL])('a lost prompt count from %s counts what is cached as a read', async (model) => {
  const proxy = await startProxy();
  const simulator = simulatorOf(proxy, model);
  const client = agent(proxy, { model });
  await client.say('word '.repeat(40_000));
  simulator.next({ text: 'So', frames: [': wait\n\n'] });
  await client.say('Go on');
  const [{ usage }] = (await proxy.last()).attempts;
  expect([usage.cacheRead > 50_000, usage.cacheWrite5m < usage.cacheRead / 100]).toEqual([true, true]);
});

test("a billed refusal is charged, whatever else shares the reply's iterations", async () => {
  const proxy = await startProxy();
  const step = (type, model, input_tokens, output_tokens) => ({ type, model, input_tokens, output_tokens });
  const iterations = [
    step('compaction', null, 1000, 100),
    step('message', FABLE, 100_000, 0),
    step('message', OPUS, 1000, 0),
    step('fallback_message', SONNET, 1000, 100),
  ];
  const handover = (model, category) => ({ type: 'fallback', from: { model }, trigger: { category } });
  proxy.claude.next({
    model: SONNET,
    blocks: [handover(FABLE, 'bio'), handover(OPUS, 'cyber')],
    usage: { iterations },
  });
  await agent(proxy, { model: FABLE }).say('Go');
  expect((await proxy.last()).costUsd).toBeCloseTo(0.003 + 0.8 + 0 + 0.003, 9);
});

const base64 = (chars) =>
  createHash('shake256', { outputLength: chars * 0.75 })
    .update('seed')
    .digest('base64');

test.each([
  // Tokens for each character: an open model has one for each digit, and o200k_base 0.68 for base64.
  ['base64', base64(40_000), 0.68],
  ['numbers', '3.14159,2.71828\n'.repeat(2500), 1],
])('a host that reports no usage is charged for %s by its density', async (_, prompt, density) => {
  const proxy = await startProxy();
  proxy.host.next({ usage: null });
  await agent(proxy, { model: SMALL }).say(prompt);
  const [{ usage }] = (await proxy.last()).attempts;
  expect(usage.cacheWrite5m / (prompt.length * density)).toSatisfy((ratio) => ratio >= 1 && ratio < 1.5);
});

test.each([
  ['an encrypted search result', { encrypted_content: base64(60_000) }, 20_000],
  ['a fetched PDF', { source: { type: 'base64', data: base64(60_000) } }, 20_000],
  ['a result that is larger than the context', { title: '7'.repeat(1_500_000) }, 999_000],
])('in a reply that was cut, %s counts as what the model can have read', async (_, content, tokens) => {
  const proxy = await startProxy();
  const found = { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [content] };
  const usage = { input_tokens: 1000, cache_creation_input_tokens: 0 };
  proxy.claude.next({ blocks: [found], text: 'Found', usage, cut: true });
  await agent(proxy, { model: SONNET }).say('Go');
  const [attempt] = (await proxy.last()).attempts;
  expect(attempt.usage.cacheWrite5m / tokens).toBeCloseTo(1, 1);
});

test("the prompt's usage is saved when it arrives, without waiting for the periodic write", async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const proxy = await startProxy();
  proxy.claude.next({ text: 'So far', stallAfter: 'content', usage: { input_tokens: 150_000 } });
  await agent(proxy, { model: SONNET }).type('Fix the bug').request();
  const saved = async () => JSON.parse((await rowsOf(join(proxy.home, 'tiergate.db'), 'holds'))[0].claim).ifAbandoned;
  // `soon` would advance the fake timers.
  for (let tries = 0; tries < 1000 && (await saved()).attempts[0].usage.input < 150_000; tries++) await sleep(20);
  expect((await saved()).attempts[0].cost / 1e9).toBeGreaterThanOrEqual(proxy.claude.billedUsd());
});
