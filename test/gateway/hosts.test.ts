import { describe, expect, test } from 'vitest';
import { createVirtualClock } from '../../bench/cost/virtual-clock.ts';
import { loadAgentConfig } from '../../src/config/agent-config.ts';
import { loadConfig } from '../../src/config/load.ts';
import { addKey, WITH_TOKEN } from '../client-keys/support.ts';
import { scratchHome } from '../support/cli.ts';
import { agent, chatWire, promptSize, SYSTEM } from '../support/clients.ts';
import { onSecond, startTwoHosts } from '../support/hosts.ts';
import { readQuestion, verdict, withJudge } from '../support/judge.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET } from '../support/proxy.ts';

const OVERLOADED = { status: 529 };
const BAD_KEY = { status: 401, error: 'invalid x-api-key' };
const READ = { calls: [{ name: 'read', input: { path: 'a.js' } }] };
const FIX = 'Fix the bug in calc.js';
const SESSION = { 'user-agent': 'claude-cli/2.1.0 (external, cli)', 'x-claude-code-session-id': 'session-1' };
const listModels = ({ calls }) => calls.map(({ body }) => body.model);
const listAttempts = async (proxy) => (await proxy.last()).attempts.map(({ model }) => model);

describe('when the first host fails', () => {
  test.each([
    ['an overload', OVERLOADED, 'error'],
    ['a rate limit', { status: 429, headers: { 'retry-after': '30' } }, 'error'],
    ['a rejected key', BAD_KEY, 'unavailable'],
    ['no credit', { status: 400, error: 'Your credit balance is too low to access the API.' }, 'unavailable'],
    ['no access to the model', { status: 404, error: `model: ${SONNET}` }, 'unavailable'],
  ])('with %s, the second answers a routed and a pinned request', async (_name, failure, reason) => {
    const { proxy, first, second } = await startTwoHosts();
    first.respond = () => failure;
    const noFallback = { model: SONNET, headers: { 'x-tiergate-fallback': 'off' } };
    for (const options of [{}, { model: 'sonnet' }, { model: SONNET }, noFallback, { wire: chatWire }]) {
      const answer = await agent(proxy, options).say(FIX);
      expect([answer.text, answer.header('model'), answer.header('fallback')]).toEqual([
        'ok',
        onSecond(SONNET),
        reason,
      ]);
    }
    expect(new Set([...listModels(first), ...listModels(second)])).toEqual(new Set([SONNET]));
  });

  test('by closing its port, the second answers', async () => {
    const { proxy, first } = await startTwoHosts();
    await first.close();
    expect((await agent(proxy).say(FIX)).header('model')).toBe(onSecond(SONNET));
  });

  test.each(['auto', 'sonnet', SONNET])('for want of a key, %s goes to the second', async (model) => {
    const { proxy, first } = await startTwoHosts({ env: { ANTHROPIC_API_KEY: undefined } });
    expect((await agent(proxy, { model }).say(FIX)).header('model')).toBe(onSecond(SONNET));
    expect(first.calls).toEqual([]);
    const ids = (await proxy.get('/v1/models')).data.map(({ id }) => id);
    expect(ids).toEqual(expect.arrayContaining(['sonnet', onSecond(SONNET)]));
  });

  test('with a rejected key, the log says so once, and later requests skip it', async () => {
    const { proxy, first } = await startTwoHosts();
    first.respond = () => BAD_KEY;
    for (const text of [FIX, 'Fix the other bug']) await agent(proxy).say(text);
    expect(first.calls).toHaveLength(1);
    expect(proxy.logged.filter((line) => line.includes('may not use') && line.includes('API key'))).toHaveLength(1);
  });

  test('and the second does too, each host of the next tier is tried', async () => {
    const { proxy, first, second } = await startTwoHosts();
    first.respond = () => OVERLOADED;
    second.respond = ({ model }) => (model === SONNET ? OVERLOADED : {});
    await agent(proxy).say(FIX);
    expect([...new Set(await listAttempts(proxy))]).toEqual([SONNET, onSecond(SONNET), OPUS, onSecond(OPUS)]);
  });

  test("and the second's key is bad, the next tier answers, or a pinned model gets the overload", async () => {
    const { proxy, first, second } = await startTwoHosts();
    first.respond = ({ model }) => (model === SONNET ? OVERLOADED : {});
    second.respond = () => BAD_KEY;
    expect((await agent(proxy, { model: SONNET }).say(FIX)).status).toBe(529);
    expect((await agent(proxy).say(FIX)).header('model')).toBe(OPUS);
  });

  test('and every key is bad, the client is told, and no other tier is called', async () => {
    const { proxy, first, second } = await startTwoHosts();
    for (const host of [first, second]) host.respond = () => BAD_KEY;
    expect((await agent(proxy).say(FIX)).status).toBe(401);
    expect(await listAttempts(proxy)).toEqual([SONNET, onSecond(SONNET)]);
  });

  test('again and again, its circuit breaker sends new conversations straight to the second', async () => {
    let now = 0;
    const { proxy, first } = await startTwoHosts({ clock: { monotonic: () => now } });
    first.respond = () => OVERLOADED;
    for (; now < 9000; now += 3000) await agent(proxy).say(`${FIX} ${now}`);
    await agent(proxy, { model: SONNET }).say(FIX);
    expect(await listAttempts(proxy)).toEqual([onSecond(SONNET)]);
  });

  test('a list of different models is followed in order, but not for a pinned model', async () => {
    const { proxy } = await startTwoHosts({ settings: { tiers: { sonnet: [SMALL, onSecond(SONNET)] } } });
    proxy.host.respond = () => ({ status: 503 });
    expect((await agent(proxy).say(FIX)).header('model')).toBe(onSecond(SONNET));
    expect((await agent(proxy, { model: SMALL }).say(FIX)).status).toBe(503);
  });

  test('Fable does not read a long history afresh on the second', async () => {
    const { proxy, first } = await startTwoHosts({ settings: { routing: { fableColdTokens: 6000 } } });
    const client = agent(proxy, { system: SYSTEM.repeat(4), headers: SESSION });
    first.next({ text: 'word '.repeat(2500) });
    await client.say('Plan the migration');
    first.respond = ({ model }) => (model === FABLE ? OVERLOADED : {});
    await client.say('Plan the release');
    expect(await listAttempts(proxy)).toEqual([FABLE, FABLE, OPUS]);
  });

  test('a client key with one tier may use its other host, by the tier or by name', async () => {
    const { proxy, first } = await startTwoHosts({ env: WITH_TOKEN });
    const { headers } = await addKey(proxy, 'ann', { tiers: ['sonnet'] });
    first.respond = () => OVERLOADED;
    for (const model of ['auto', SONNET, onSecond(SONNET)]) {
      expect((await agent(proxy, { model, headers }).say(FIX)).header('model')).toBe(onSecond(SONNET));
    }
    expect((await agent(proxy, { model: onSecond(OPUS), headers }).say(FIX)).status).toBe(402);
  });

  test('the second counts tokens', async () => {
    const { proxy, first, second } = await startTwoHosts();
    await first.close();
    const body = { model: SONNET, messages: [{ role: 'user', content: FIX }] };
    expect((await proxy.post('/v1/messages/count_tokens', body)).status).toBe(200);
    expect(second.calls).toMatchObject([{ path: expect.stringContaining('count_tokens'), status: 200 }]);
  });

  test("the judge's next question goes to the second", async () => {
    const { proxy, first, second } = await startTwoHosts({ settings: { routing: { judge: undefined } } });
    first.respond = withJudge(() => OVERLOADED);
    second.respond = withJudge(() => verdict('execute'));
    for (const text of ['Plan the migration', 'Plan the release']) await agent(proxy).say(text);
    expect([first, second].map(({ calls }) => calls.filter(({ body }) => readQuestion(body)).length)).toEqual([1, 1]);
  });
});

test('the judge is not asked on a host that only the cheap tier has', async () => {
  const settings = { tiers: { cheap: [onSecond(HAIKU), HAIKU] }, routing: { judge: undefined } };
  const { proxy, first, second } = await startTwoHosts({ settings });
  await agent(proxy).say('Plan the migration');
  expect([listModels(first), listModels(second)]).toEqual([[HAIKU, FABLE], []]);
});

describe('a refusal', () => {
  test('goes to the next tier, and the model is then avoided on every host', async () => {
    const { proxy, first, second } = await startTwoHosts();
    first.respond = ({ model }) => (model === SONNET ? { refuse: true } : {});
    const client = agent(proxy, { headers: SESSION });
    for (const text of [FIX, 'Fix the other bug']) expect((await client.say(text)).header('model')).toBe(OPUS);
    expect(second.calls).toEqual([]);
  });

  test('is not tried elsewhere when its fallback fails', async () => {
    const { proxy, first, second } = await startTwoHosts();
    for (const host of [first, second])
      host.respond = ({ model }) => (model === SONNET ? { refuse: true } : OVERLOADED);
    await agent(proxy).say(FIX);
    expect([...new Set(await listAttempts(proxy))]).toEqual([SONNET, OPUS, onSecond(OPUS)]);
  });
});

describe('a conversation that has moved', () => {
  async function move({ settings = {}, ...options } = {}) {
    const clock = createVirtualClock(new Date().setHours(12));
    const { now, schedule } = clock;
    const hosts = await startTwoHosts({ clock: { now, schedule }, anthropic: { now }, settings });
    const client = agent(hosts.proxy, { system: SYSTEM.repeat(15), headers: SESSION, ...options });
    hosts.first.next(READ, OVERLOADED, OVERLOADED);
    await client.say(FIX);
    return { ...hosts, client, wait: (minutes) => clock.advance(minutes * 60_000) };
  }

  test.each(['auto', 'sonnet', SONNET])(
    'with %s stays with its cache, and returns once that is gone',
    async (model) => {
      const { client, first, second, wait } = await move({ model });
      await client.report();
      expect(second.calls[0].thinkingRead).toBe(1);
      expect((await client.say('Fix the other bug')).header('model')).toBe(onSecond(SONNET));
      const last = second.calls.at(-1);
      expect(last.usage.cache_read_input_tokens / promptSize(last)).toBeGreaterThan(0.9);

      await wait(60);
      const countRefreshes = ({ calls }) => calls.filter(({ body }) => body.max_tokens === 0).length;
      expect([countRefreshes(first), countRefreshes(second) > 0]).toEqual([0, true]);
      expect((await client.say('Fix the third bug')).header('model')).toBe(SONNET);
      expect([...first.rejections, ...second.rejections]).toEqual([]);
    },
  );

  test('goes on without its thinking if the new host rejects the signatures', async () => {
    const { client, second } = await move();
    second.next({ status: 400, error: 'messages.1.content.0: Invalid `signature` in `thinking` block' });
    expect((await client.report()).text).toBe('ok');
    await client.say('Fix the other bug');
    expect(second.calls.slice(1).map(({ thinkingRead }) => thinkingRead)).toEqual([0, 1]);
  });

  test.each([true, false])('keeps its effort on a host whose effortMessages is %s', async (effortMessages) => {
    const { proxy, first, second } = await startTwoHosts({
      settings: { models: { [onSecond(SONNET)]: { effortMessages } } },
    });
    const client = agent(proxy, { headers: SESSION });
    await client.say(FIX);
    first.next(READ, OVERLOADED, OVERLOADED);
    await client.say('Think harder and fix the other bug');
    await client.report();
    expect(second.calls).toMatchObject([{ effort: 'xhigh', status: 200 }]);
  });

  test("is charged each host's own prices", async () => {
    const prices = { input: 4, output: 20, cacheRead: 0.2 };
    const { client, proxy, first, second } = await move({ settings: { models: { [onSecond(SONNET)]: { prices } } } });
    expect((await proxy.last()).costUsd).toBeCloseTo(first.billedUsd(), 8);
    await client.report();
    expect((await proxy.last()).costUsd).toBeCloseTo(2 * second.billedUsd(), 8);
  });
});

test('a conversation leaves its cache when the client begins to name a host', async () => {
  const client = agent((await startTwoHosts()).proxy, { model: SONNET, headers: SESSION });
  await client.say(FIX);
  client.options.model = onSecond(SONNET);
  expect((await client.say('Fix the other bug')).header('model')).toBe(onSecond(SONNET));
});

describe('the list in the settings', () => {
  const toSources = (settings) => ({ env: { TIERGATE_HOME: scratchHome(settings) } });

  test.each([
    ['[]', /tiers\.opus/],
    [`[${OPUS}, ${OPUS}@anthropic]`, /lists claude-opus-5-6 twice/],
    [`[${OPUS}, ${OPUS}@nowhere]`, /tiers\.opus.*nowhere/s],
  ])('may not be %s', (list, message) => {
    expect(() => loadConfig(toSources(`tiers: { opus: ${list} }`))).toThrow(message);
  });

  test("gives routing inside an agent its first model of Anthropic's", () => {
    const { catalogue } = loadAgentConfig(toSources('tiers: { opus: [kimi-k3, claude-opus-5-5] }'));
    expect(catalogue.tierLists.opus.map(({ id }) => id)).toEqual(['claude-opus-5-5']);
  });
});
