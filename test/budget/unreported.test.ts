import { expect, onTestFinished, test, vi } from 'vitest';
import { agent, chatWire } from '../support/clients.ts';
import { SMALL, SONNET, startProxy } from '../support/proxy.ts';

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
  await vi.waitFor(() => expect(proxy.claude.calls).toHaveLength(1));
  const now = performance.now.bind(performance);
  const later = vi.spyOn(performance, 'now').mockImplementation(() => now() + seconds * 1000);
  onTestFinished(() => later.mockRestore());
  leaving.abort();
  await pending.catch(() => {});
  await vi.waitFor(async () => expect((await proxy.last())?.outcome).toBe('aborted'));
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
