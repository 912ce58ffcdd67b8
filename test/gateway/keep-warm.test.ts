import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { createVirtualClock } from '../../bench/cost/virtual-clock.ts';
import { runCli } from '../support/cli.ts';
import { type AgentOptions, agent, chatWire, SYSTEM } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, type ProxyOptions, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import type { Json } from '../support/simulator-types.ts';

const MINUTE = 60_000;
/** About 12,000 tokens. */
const LONG_SYSTEM = SYSTEM.repeat(15);
const READ = { calls: [{ name: 'read', input: { path: 'a.js' } }] };
const PLAN = 'Plan the migration of our billing service to the new database';
const SESSION = { 'user-agent': 'claude-cli/2.1.0 (external, cli)', 'x-claude-code-session-id': 'session-1' };

async function start(options: ProxyOptions = {}) {
  const clock = createVirtualClock(new Date().setHours(12));
  let sleptMs = 0;
  const now = () => clock.now() + sleptMs;
  const startPeer = (more: ProxyOptions) =>
    startProxy({ clock: { now, schedule: clock.schedule }, anthropic: { now }, ...more });
  const proxy = await startPeer(options);
  return {
    proxy,
    claude: proxy.claude,
    wait: (minutes: number) => clock.advance(minutes * MINUTE),
    /** The time of day moves on, and timers stand still. */
    sleep(minutes: number) {
      sleptMs += minutes * MINUTE;
    },
    open: (more: AgentOptions = {}) => agent(proxy, { model: OPUS, system: LONG_SYSTEM, headers: SESSION, ...more }),
    refreshes: () => proxy.claude.calls.filter(({ body }) => body.max_tokens === 0),
    /** Another server with the same store and provider. */
    startPeer: () =>
      startPeer({ ...options, env: { TIERGATE_HOME: proxy.home, TIERGATE_ANTHROPIC_BASE_URL: proxy.claude.url } }),
  };
}

const lastWrite = ({ calls }: Json) => calls.at(-1).usage.cache_creation_input_tokens;

describe('a refresh', () => {
  test.each([
    ['Messages', {}],
    ['Chat', { wire: chatWire, headers: { 'x-tiergate-conversation': 'one' } }],
  ])('resends what was sent for a pinned %s client, whose cache then outlasts a pause', async (_name, options) => {
    const { claude, open, wait, refreshes } = await start();
    const client = open(options);
    await client.say('Fix the bug');
    await wait(4);
    expect(refreshes()).toEqual([]);
    await wait(8);

    const [real] = claude.calls;
    const resent = real.text.replace(/"max_tokens":\d+/, '"max_tokens":0').replace('"stream":true', '"stream":false');
    expect(refreshes().map(({ text }) => text)).toEqual([resent, resent]);
    await client.say('And the other one');
    expect(lastWrite(claude)).toBeLessThan(1000);
    expect(claude.rejections).toEqual([]);
  });

  test("carries the client's betas, and no fallbacks", async () => {
    const { open, wait, refreshes } = await start();
    const beta = { 'anthropic-beta': 'server-side-fallback-2026-06-01' };
    await open({ headers: { ...SESSION, ...beta }, body: { fallbacks: [{ model: SONNET }] } }).say('Fix the bug');
    await wait(5);
    expect(refreshes()).toMatchObject([{ headers: beta, status: 200 }]);
    expect(refreshes()[0].body).not.toHaveProperty('fallbacks');
  });

  test.each([
    [0, 0],
    [5, 1],
    [undefined, 3],
  ])('with cache.keepWarmMinutes at %s is sent %i times', async (keepWarmMinutes, count) => {
    const { open, wait, refreshes } = await start({ settings: { cache: { keepWarmMinutes } } });
    await open({ model: FABLE }).say('Fix the bug');
    await wait(90);
    expect(refreshes()).toHaveLength(count);
  });

  test('stops when it no longer pays, whatever the setting allows', async () => {
    const { open, wait, refreshes } = await start({ settings: { cache: { keepWarmMinutes: 60 } } });
    await open().say('Fix the bug');
    await wait(30);
    const early = refreshes().length;
    await wait(60);
    expect(early).toBeGreaterThan(1);
    expect(refreshes()).toHaveLength(early);
  });

  test('covers a slow tool, and uses only the newest request', async () => {
    const { claude, open, wait, refreshes } = await start();
    claude.next(READ, READ);
    const client = open();
    await client.say('Fix the bug');
    await wait(1);
    await client.report();
    await wait(7);
    expect(refreshes().map(({ body }) => body.messages.length)).toEqual([3]);
    await client.report();
    expect(lastWrite(claude)).toBeLessThan(1000);
  });

  test('covers an answer that takes longer than the cache lasts', async () => {
    const { claude, open, wait, refreshes } = await start();
    let finish = (_?: unknown) => {};
    claude.next({ text: 'At last', stallAfter: 'content', stallMs: new Promise((resolve) => (finish = resolve)) });
    const response = await open().type('Fix the bug').request();
    await wait(6);
    finish();
    await response.text();
    await wait(4);
    expect(refreshes().map(({ usage }) => usage.cache_creation_input_tokens)).toEqual([0, 0]);
  });

  test('keeps Fable warm while Sonnet works, for a return through another server after many steps', async () => {
    const { claude, open, wait, refreshes, startPeer } = await start({
      settings: { routing: { fableColdTokens: 20_000 } },
    });
    const client = open({ model: 'auto' });
    expect((await client.say(PLAN)).model).toBe(FABLE);
    // The history grows past the cold limit, so Fable is chosen again only if routing knows that its cache is warm.
    claude.respond = ({ max_tokens }) => (max_tokens > 0 ? READ : {});
    expect((await client.say('tier:sonnet Implement the first step')).model).toBe(SONNET);
    for (let step = 0; step < 12; step++) {
      await wait(0.7);
      await client.report('a line of code\n'.repeat(250));
    }
    claude.respond = () => ({});
    await client.report();
    expect(refreshes().map(({ body }) => body.model)).toEqual([FABLE]);

    const elsewhere = agent(await startPeer(), client.options);
    elsewhere.history = client.history;
    expect((await elsewhere.say(PLAN)).model).toBe(FABLE);
    expect(claude.calls.at(-1).usage.cache_read_input_tokens).toBe(refreshes()[0].usage.cache_read_input_tokens);

    await wait(5);
    const onFable = refreshes().filter(({ body }) => body.model === FABLE);
    expect(onFable.map(({ body }) => body.messages.length)).toEqual([1, elsewhere.history.length - 1]);
  });
});

describe('no refresh is sent', () => {
  const SCHEMA = { type: 'object', properties: {}, additionalProperties: false };
  const OLD_HAIKU = 'claude-haiku-4-5';

  test('for requests that will not be continued, or cannot be refreshed', async () => {
    const { proxy, claude, open, wait, refreshes } = await start();
    const cases: AgentOptions[] = [
      { system: SYSTEM },
      { tools: [] },
      { tools: [], headers: { 'x-claude-code-session-id': '' } },
      { headers: { 'x-claude-code-session-id': '' } },
      { headers: { 'x-claude-code-request-class': 'auxiliary' } },
      { headers: { 'x-claude-code-agent-id': 'finished' } },
      { headers: { 'x-tiergate-stage': 'review' } },
      { model: OLD_HAIKU, body: { thinking: { type: 'enabled', budget_tokens: 2000 } } },
      { model: OLD_HAIKU, body: { tool_choice: { type: 'any' } } },
      { model: HAIKU, body: { output_config: { format: { type: 'json_schema', schema: SCHEMA } } } },
      { body: { cache_control: { type: 'ephemeral', ttl: '1h' } } },
      { model: SMALL },
    ];
    for (const [index, { headers, ...options }] of cases.entries()) {
      const own = { ...SESSION, 'x-claude-code-session-id': `session-${index}`, ...headers };
      expect((await open({ ...options, headers: own }).say(`Fix bug ${index}`)).status).toBe(200);
    }
    await wait(70);
    expect(refreshes()).toEqual([]);
    expect([claude.rejections, proxy.host.calls.length]).toEqual([[], 1]);
  });

  test.each([
    ['a subagent', { ...SESSION, 'x-claude-code-agent-id': 'helper' }],
    ['`claude -p`', { ...SESSION, 'user-agent': 'claude-cli/2.1.358 (external, sdk-cli)' }],
    ['`codex exec`', { 'user-agent': 'codex_exec/0.177.3', originator: 'codex_exec', 'session-id': 'session-1' }],
  ])('for %s once it has finished, though there is while it waits for a tool', async (_name, headers) => {
    const { claude, open, wait, refreshes } = await start();
    const client = open({ headers });
    claude.next(READ);
    await client.say('Find the bug');
    await wait(5);
    await client.report();
    await wait(20);
    expect(refreshes()).toHaveLength(1);
  });

  test('in preview mode', async () => {
    const { proxy, open, wait } = await start({ env: { ANTHROPIC_API_KEY: undefined } });
    await open({ model: 'auto' }).say('Fix the bug');
    await wait(20);
    expect(await proxy.get('/tiergate/requests')).toMatchObject([{ outcome: 'preview' }]);
  });

  type Rig = Awaited<ReturnType<typeof start>> & { client: ReturnType<typeof agent> };
  const failElsewhere = (status: number) => async (rig: Rig) => {
    await rig.wait(4);
    rig.claude.next({ status }, { status });
    await rig.open({ headers: { 'x-tiergate-fallback': 'off' }, system: SYSTEM }).say('Hello');
  };

  test.each<[string, (rig: Rig) => unknown]>([
    [
      'a compaction',
      ({ client }) => {
        client.options.headers = { ...SESSION, 'x-claude-code-request-class': 'compaction' };
        return client.say('Summarise the conversation');
      },
    ],
    [
      'the session has ended',
      ({ proxy }) => runCli(['hook', 'SessionEnd'], { home: proxy.home, input: '{"session_id": "session-1"}' }),
    ],
    ['the machine has slept', ({ sleep }) => sleep(3)],
    ['a restart', ({ proxy }) => proxy.restart()],
    ['the model has failed', failElsewhere(529)],
    [
      'a rate limit, even if a later call got through',
      async (rig) => {
        await failElsewhere(429)(rig);
        await rig.open({ headers: {}, system: SYSTEM }).say('Hello again');
      },
    ],
  ])('after %s', async (_name, happen) => {
    const rig = await start();
    const client = rig.open();
    await client.say('Fix the bug');
    await happen({ ...rig, client });
    await rig.wait(20);
    expect(rig.refreshes()).toEqual([]);
  });

  test('near a cap, and no request is recorded as blocked', async () => {
    const { proxy, claude, open, wait, refreshes } = await start({ settings: { budgets: { dailyUsd: 10 } } });
    await open({ body: { max_tokens: 2000 } }).say('Fix the bug');
    claude.next({ usage: { input_tokens: 8e6 / 8 } });
    await open({ model: FABLE, headers: {}, system: SYSTEM }).say('Hello');
    const { totalUsd } = await proxy.get('/tiergate/cost');
    expect(totalUsd).toBeGreaterThan(8);
    await wait(20);
    expect(refreshes()).toEqual([]);
    expect(await proxy.get('/tiergate/requests')).toHaveLength(2);
  });

  test("for a client key once it is revoked, and until then at that key's cost", async () => {
    const { proxy, open, wait, refreshes } = await start();
    const keys = (...args: string[]) => runCli(['keys', ...args, '--json'], { home: proxy.home });
    const { secret } = JSON.parse((await keys('create', 'team')).stdout);
    const authorised = { 'x-api-key': secret };
    await open({ headers: { ...SESSION, ...authorised } }).say('Fix the bug');
    await wait(5);
    const [newest] = await (await fetch(`${proxy.url}/tiergate/requests`, { headers: authorised })).json();
    expect(newest).toMatchObject({ rule: 'keep-warm', key: 'team' });
    await keys('revoke', 'team');
    await wait(20);
    expect(refreshes()).toHaveLength(1);
  });

  test('again after one has failed, nor to another model', async () => {
    const { proxy, claude, open, wait } = await start();
    await open().say('Fix the bug');
    claude.next({ status: 529 });
    await wait(20);
    expect(claude.calls).toHaveLength(2);
    expect(await proxy.last()).toMatchObject({ rule: 'keep-warm', outcome: 'failed', costUsd: 0 });
  });

  test('by any server to a model that billed one as a write', async () => {
    const { proxy, claude, open, wait, refreshes, startPeer } = await start();
    const client = open();
    await client.say('Fix the bug');
    claude.next({ usage: { cache_creation_input_tokens: 12_000 } });
    await wait(10);
    const headers = { ...SESSION, 'x-claude-code-session-id': 'session-2' };
    await agent(await startPeer(), { ...client.options, headers }).say('Fix another bug');
    await open({ model: SONNET }).say('Fix a third bug');
    await wait(5);
    expect(refreshes().map(({ body }) => body.model)).toEqual([OPUS, SONNET]);
    const env = { TIERGATE_PORT: '0', TIERGATE_ANTHROPIC_BASE_URL: claude.url };
    const { checks } = JSON.parse((await runCli(['doctor', '--json'], { home: proxy.home, env })).stdout);
    expect(checks).toContainEqual(
      expect.objectContaining({ check: 'keep-warm', status: 'warn', detail: expect.stringContaining(OPUS) }),
    );
  });
});

test('a refresh in flight is held, delays no request, and is cut short when the server closes', async () => {
  const { proxy, claude, open, wait } = await start();
  const client = open();
  await client.say('Fix the bug');
  claude.next({ delayMs: new Promise(() => {}) });
  const waiting = wait(5);
  await vi.waitFor(() => expect(claude.calls[1]?.reply).toBeDefined(), 10_000);
  expect((await proxy.get('/tiergate/cost')).budgets[0].heldUsd).toBeGreaterThan(0);
  expect((await client.say('And the other one')).status).toBe(200);
  await proxy.restart();
  await waiting;
  expect((await proxy.get('/tiergate/cost')).budgets[0].heldUsd).toBe(0);
  const records = await proxy.get('/tiergate/requests');
  expect(records.find(({ rule }) => rule === 'keep-warm').outcome).toBe('aborted');
});

test('reports count the cost of refreshes and nothing else of them, and no body is stored', async () => {
  const { proxy, claude, open, wait } = await start();
  await open().say('Fix the bug');
  const before = await proxy.get('/tiergate/cost');
  await wait(10);

  const after = await proxy.get('/tiergate/cost');
  const { requests, usage, cacheHitRate, fableAloneEstimateUsd } = before;
  expect(after).toMatchObject({ requests, usage, cacheHitRate, fableAloneEstimateUsd });
  expect(after.totalUsd).toBeCloseTo(claude.billedUsd(), 8);
  expect(after.byTier.opus).toEqual({ usd: after.totalUsd, requests: 1 });
  expect(after.bySkill['keep-warm'].usd).toBeCloseTo(after.totalUsd - before.totalUsd, 8);
  expect(await proxy.last()).toMatchObject({ rule: 'keep-warm', conversation: 'session-1', outcome: 'ok' });

  const metrics = await (await fetch(`${proxy.url}/metrics`)).text();
  expect(metrics).toContain('tiergate_cache_refreshes_total{tier="opus",outcome="ok"} 2');
  expect(metrics).not.toContain('rule="keep-warm"');
  expect((await runCli(['status', '--line'], { home: proxy.home })).stdout).toContain('opus (pinned)');
  for (const file of readdirSync(proxy.home).filter((name) => /^tiergate\.db(-wal)?$/.test(name))) {
    expect(readFileSync(join(proxy.home, file), 'latin1')).not.toContain('Keep to the conventions');
  }
});
