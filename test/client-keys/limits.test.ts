import { expect, test } from 'vitest';
import { agent, WIRES } from '../support/clients.ts';
import { startProxy } from '../support/proxy.ts';
import { gate } from '../support/wait.ts';
import { addKey, caller } from './support.ts';

test("a caller at its concurrency gets 429 in its dialect, others do not, and a leaver's place is freed", async () => {
  const proxy = await startProxy({ settings: { limits: { concurrency: 1 } } });
  const [a, b] = [await addKey(proxy, 'a'), await addKey(proxy, 'b')];
  proxy.claude.next({ text: 'Thinking', stallAfter: 'content' });
  const leaving = new AbortController();
  await agent(proxy, { headers: a.headers }).type('Hello').request(leaving.signal);

  for (const wire of WIRES) {
    const { status, headers, error } = await agent(proxy, { wire, headers: a.headers }).say('Hello');
    expect([status, headers.get('retry-after'), error]).toEqual([429, '1', expect.stringContaining('limits.conc')]);
  }
  expect([(await b.request('/v1/models')).status, (await a.request('/health')).status]).toEqual([200, 200]);
  leaving.abort();
  await expect.poll(async () => (await a.request('/v1/models')).status).toBe(200);
});

test('the rate comes back evenly, as retry-after says, and a refused request costs none of it', async () => {
  let now = 0;
  const proxy = await startProxy({ settings: { limits: { requestsPerMinute: 2 } }, clock: { monotonic: () => now } });
  const answers = [];
  for (now of [0, 0, 0, 20_000, 30_000, 30_000]) {
    const { status, headers } = await caller(proxy).request('/v1/models');
    answers.push(headers['retry-after'] ?? status);
  }
  expect(answers).toEqual([200, 200, '30', '10', 200, '30']);
});

test('while it drains, health is 503, and a request in flight still finishes', async () => {
  const proxy = await startProxy();
  const { open, opened } = gate();
  proxy.claude.next({ text: 'Finished', stallAfter: 'content', stallMs: opened });
  const streaming = await agent(proxy).type('Hello').request();
  const restarted = proxy.restart();
  const health = await caller(proxy).request('/health');
  expect([health.status, health.body]).toMatchObject([503, { status: 'degraded', draining: true }]);
  expect((await agent(proxy).say('Hello')).status).toBe(503);
  open();
  expect(await streaming.text()).toContain('message_stop');
  await restarted;
});

test('server.shutdownMs is how long it waits', async () => {
  const proxy = await startProxy({ settings: { server: { shutdownMs: 0 } } });
  // The default would wait long enough for this answer.
  proxy.claude.next({ text: 'Slow', stallAfter: 'content', stallMs: 7000 });
  const streaming = await agent(proxy).type('Hello').request();
  await proxy.restart();
  expect(await streaming.text()).toContain('shutting down');
});
