import { expect, test } from 'vitest';
import { agent } from '../support/clients.ts';
import { OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { gate } from '../support/wait.ts';

/** A proxy on which Sonnet has been overloaded for three requests and five seconds. */
async function withSonnetCircuitOpen(settings = {}) {
  const time = { now: -5000 };
  const proxy = await startProxy({ settings, clock: { monotonic: () => time.now } });
  const midTurn = agent(proxy, { model: 'sonnet' });
  await midTurn.say('Fix the other bug');
  const down = new Set([SONNET]);
  proxy.claude.respond = ({ model }) => (down.has(model) ? { status: 529 } : undefined);
  async function tried(options = {}) {
    const from = proxy.claude.calls.length;
    const { status } = await agent(proxy, { model: 'sonnet', ...options }).say('Fix the bug');
    return [...proxy.claude.calls.slice(from).map(({ body }) => body.model), status];
  }
  for (const now of [-5000, -2500, 0]) {
    time.now = now;
    expect(await tried()).toEqual([SONNET, SONNET, OPUS, 200]);
  }
  return { proxy, time, down, tried, midTurn };
}

test('many failures in one moment open no circuit', async () => {
  const proxy = await startProxy({ clock: { monotonic: () => 0 } });
  proxy.claude.respond = ({ model }) => (model === SONNET ? { status: 529 } : undefined);
  await Promise.all([1, 2, 3, 4, 5, 6].map(() => agent(proxy, { model: 'sonnet' }).say('Fix the bug')));
  expect(proxy.claude.calls.filter(({ body }) => body.model === SONNET)).toHaveLength(12);
  expect((await proxy.get('/health')).status).toBe('ok');
});

test('a conversation in the cache of a model whose circuit is open tries it first', async () => {
  const { down, midTurn } = await withSonnetCircuitOpen();
  down.clear();
  expect((await midTurn.say('And the next one')).model).toBe(SONNET);
});

test('a model that keeps failing is skipped, probed at growing intervals, and then used again', async () => {
  const { proxy, time, down, tried } = await withSonnetCircuitOpen();
  expect(await tried()).toEqual([OPUS, 200]);
  expect((await proxy.last()).reasons.at(-1)).toContain('its circuit breaker is open');
  const health = await proxy.get('/health');
  expect(health.status).toBe('degraded');
  expect(health.providers).toContainEqual({
    name: 'anthropic',
    api: 'anthropic',
    usable: true,
    failingModels: [SONNET],
  });

  time.now = 10_000;
  expect(await tried()).toEqual([SONNET, SONNET, OPUS, 200]);
  down.clear();
  time.now = 29_000;
  expect(await tried()).toEqual([OPUS, 200]);
  time.now = 30_000;
  expect(await tried()).toEqual([SONNET, 200]);
  expect((await proxy.get('/health')).status).toBe('ok');
});

test('there is one probe at a time, an aborted one is replaced, and its first content closes the circuit', async () => {
  const { proxy, time, down, tried } = await withSonnetCircuitOpen();
  time.now = 10_000;
  down.clear();
  const probe = async (reply, signal) => {
    const before = proxy.claude.calls.length;
    proxy.claude.next(reply);
    const response = agent(proxy, { model: 'sonnet' }).type('Fix the bug').request(signal);
    await expect.poll(() => proxy.claude.calls[before]?.body.model, { interval: 5 }).toBe(SONNET);
    return { response };
  };
  const leaving = new AbortController();
  const first = await probe({ stallAfter: 1 }, leaving.signal);
  expect(await tried()).toEqual([OPUS, 200]);
  leaving.abort();
  await expect(first.response).rejects.toThrow();
  const outcomes = async () => (await proxy.get('/tiergate/requests')).map(({ outcome }) => outcome);
  await expect.poll(outcomes, { interval: 5 }).toContain('aborted');

  const { open, opened } = gate();
  await (await probe({ text: 'Back', stallAfter: 'content', stallMs: opened })).response;
  expect(await tried()).toEqual([SONNET, 200]);
  open();
});

test('a model whose circuit is open is still tried when no other may take the request', async () => {
  const { down, tried } = await withSonnetCircuitOpen();
  expect(await tried({ headers: { 'x-tiergate-fallback': 'off' } })).toEqual([SONNET, SONNET, 529]);
  down.clear();
  expect(await tried({ model: SONNET })).toEqual([SONNET, 200]);
  expect(await tried()).toEqual([SONNET, 200]);
});

test('a model whose circuit is open is still tried when its fallback fails', async () => {
  const { down, tried } = await withSonnetCircuitOpen({ fallback: { error: { sonnet: 'opus' } } });
  down.clear();
  down.add(OPUS);
  expect(await tried()).toEqual([OPUS, OPUS, SONNET, 200]);
});

test("a client's own mistakes open no circuit", async () => {
  let count = 0;
  const proxy = await startProxy({ clock: { monotonic: () => count * 2500 } });
  proxy.claude.respond = () => ({ status: 400 });
  for (; count < 6; count++) await agent(proxy).say('Fix the bug');
  expect((await proxy.get('/health')).status).toBe('ok');
});

test('failed connections open the circuit for every model of the provider', async () => {
  let count = 0;
  const proxy = await startProxy({
    clock: { monotonic: () => count * 2500 },
    settings: { tiers: { cheap: SMALL }, fallback: { error: { sonnet: 'opus', opus: 'cheap' } } },
  });
  proxy.claude.respond = () => ({ frames: [], cut: 'reset' });
  for (; count < 3; count++) await agent(proxy, { model: SONNET }).say('Fix the bug');
  const calls = proxy.claude.calls.length;
  expect((await agent(proxy, { model: 'sonnet' }).say('Fix the bug')).header('model')).toBe(SMALL);
  expect(proxy.claude.calls).toHaveLength(calls);
  expect((await proxy.get('/health')).providers.filter(({ unreachable }) => unreachable)).toMatchObject([
    { name: 'anthropic' },
  ]);
});
