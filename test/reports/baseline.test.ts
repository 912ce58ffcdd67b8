// The same traffic goes through the proxy, and straight to a simulator with one model, whose bill the baseline must match.
import { describe, expect, onTestFinished, test } from 'vitest';
import { createVirtualClock } from '../../bench/cost/virtual-clock.ts';
import { addKey, caller, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { saveRecords, startProxyOn, withStore } from '../dashboard/traffic.ts';
import { attempt, DAY, record } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { agent, chatWire, SYSTEM } from '../support/clients.ts';
import { readQuestion, verdict } from '../support/judge.ts';
import { FABLE, HAIKU, OPUS, SONNET } from '../support/proxy.ts';
import { startAnthropic } from '../support/simulators.ts';
import { ENGINES } from '../support/stores.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
/** About 12,000 tokens. */
const LONG_SYSTEM = SYSTEM.repeat(15);
const FILE = 'export const total = (items) => 0;\n'.repeat(400);
const READ = { calls: [{ name: 'read', input: { path: 'a.js' } }], thinking: false };
const MARKER = { type: 'ephemeral' };

const withMarkers = (cache_control) => (body) => ({
  ...body,
  system: [{ type: 'text', text: body.system, cache_control }],
  cache_control,
});
const sumBill = (calls) => calls.reduce((sum, { costUsd = 0 }) => sum + costUsd, 0);

/** What a script needs to play its part, on the proxy or on a simulator. */
function createStage(target, claude, clock, model) {
  const replies = [];
  claude.respond = (body) => {
    if (readQuestion(body) !== undefined) return verdict('execute');
    return body.max_tokens === 0
      ? {}
      : (replies.shift() ?? { text: 'Done.', thinking: false, usage: { output_tokens: 200 } });
  };
  return {
    wait: (minutes) => clock.advance(minutes * MINUTE),
    /** These replies come only through the proxy. */
    trouble: (...troubles) => model === 'auto' && replies.push(...troubles),
    open(session, { subagent, ...options } = {}) {
      const headers = { 'x-claude-code-session-id': session, ...(subagent && { 'x-claude-code-agent-id': subagent }) };
      const client = agent(target, { model, system: LONG_SYSTEM, headers, body: withMarkers(MARKER), ...options });
      async function work(words, steps = 2) {
        replies.push(...Array(steps).fill(READ));
        await client.say(words);
        for (let step = 0; step < steps; step++) {
          await clock.advance(10_000);
          await client.report(`${words}\n${FILE}`);
        }
      }
      return Object.assign(client, { work });
    },
  };
}

async function sendThroughProxy(script, { engine = 'sqlite', settings } = {}) {
  const clock = createVirtualClock(Date.now() - 5 * HOUR);
  const { now, schedule } = clock;
  const proxy = await startProxyOn(engine, { settings, clock: { now, schedule }, anthropic: { now } });
  await script(createStage(proxy, proxy.claude, clock, 'auto'));
  await clock.advance(2 * HOUR);
  expect(proxy.claude.rejections).toEqual([]);
  const report = (query = '') => proxy.get(`/tiergate/cost?since=1d&misses=100${query}`);
  return { proxy, report, billedUsd: sumBill(proxy.claude.calls) };
}

async function sendDirect(script, model) {
  const clock = createVirtualClock(0);
  const claude = await startAnthropic({ now: clock.now });
  onTestFinished(() => claude.close());
  const own = {
    'content-type': 'application/json',
    'anthropic-version': '2023-06-01',
    'x-api-key': 'sk-test-anthropic',
  };
  const post = (path, body) => fetch(claude.url + path, { method: 'POST', headers: own, body: JSON.stringify(body) });
  await script(createStage({ post }, claude, clock, model));
  expect(claude.rejections).toEqual([]);
  return sumBill(claude.calls);
}

function expectNear(usd, wanted, share = 0.01) {
  expect(Math.abs(usd / wanted - 1), `$${usd} for $${wanted}`).toBeLessThan(share);
}

async function workingDay({ open, wait, trouble }) {
  const main = open('one');
  await main.work('Plan the migration of our billing service to the new database');
  await main.work('Looks good, go ahead');
  const helpers = ['a', 'b'].map((subagent) => open('one', { subagent, system: `You explore.\n${SYSTEM.repeat(5)}` }));
  for (const round of [1, 2])
    for (const [n, helper] of helpers.entries()) await helper.work(`Find caller ${n}.${round}`, 1);
  await wait(8);
  trouble({ refuse: { category: 'cyber' } });
  await main.say('Audit the login for security holes');
  await open('two').work('Add a discount field to the cart');
  await wait(40);
  await main.work('Now update the tests');
}

const TRAFFIC = {
  'a plan, subagents, pauses, a refusal and a second session': workingDay,
  'two sessions that share a system prompt and open on different models': async ({ open }) => {
    await open('one').work('tier:fable Plan the migration', 0);
    await open('two').work('tier:sonnet Add a field', 0);
  },
  'a failed call and its retry': async ({ open, trouble }) => {
    const client = open('one');
    await client.work('Add a field');
    trouble({ status: 529 }, { status: 529 });
    await client.say('Add another');
  },
  'a one-hour cache': async ({ open, wait }) => {
    const client = open('one', { body: withMarkers({ ...MARKER, ttl: '1h' }) });
    await client.work('tier:fable Plan the migration');
    await wait(30);
    await client.work('tier:sonnet Go ahead');
    await wait(70);
    await client.work('Add a field');
  },
  'a client that asks for no cache': async ({ open }) => {
    await open('one', { body: {} }).work('Add a field');
  },
  'a client that has only its system prompt cached': async ({ open }) => {
    const body = (plain) => ({ ...withMarkers(MARKER)(plain), cache_control: undefined });
    await open('one', { body }).work('Add a field');
  },
  'a client that rewrites its history': async ({ open }) => {
    const client = open('one');
    await client.work('Add a field', 3);
    client.history[2].content[0].content = '[cleared]';
    await client.work('Add another');
  },
};

test.each(Object.keys(TRAFFIC))("the baseline is the simulator's bill for %s", async (name) => {
  const { report, billedUsd } = await sendThroughProxy(TRAFFIC[name], { settings: { routing: { judge: undefined } } });
  const { baseline } = await report();
  expect(baseline).toMatchObject({ tier: 'opus', model: OPUS, actualUsd: expect.closeTo(billedUsd, 6) });
  expectNear(baseline.usd, await sendDirect(TRAFFIC[name], OPUS), 0.02);
});

test('each miss has its cause, and costs what the simulator billed beyond a read', async () => {
  const { proxy, report } = await sendThroughProxy(
    async ({ open, wait }) => {
      const client = open('one', { model: SONNET });
      await client.work('Add a field', 1);
      await wait(6);
      await client.say('Add another');
      client.options.model = OPUS;
      await client.say('And a third');
      client.options.system = `It is noon.\n${LONG_SYSTEM}`;
      await client.say('And a fourth');
      await client.say('Thanks');
    },
    { settings: { cache: { keepWarmMinutes: 0 } } },
  );
  const { misses, missesByCause, keepWarm } = (await report()).cache;
  expect(misses.map(({ cause, model }) => [cause, model])).toEqual([
    ['promptChanged', OPUS],
    ['modelChanged', OPUS],
    ['expired', SONNET],
  ]);
  // A write costs 25 reads, and nearly all of each of these prompts had been sent before.
  for (const [index, miss] of misses.entries()) {
    expectNear(miss.usd, (proxy.claude.calls.at(-2 - index).costUsd - 200 * (index < 2 ? 20e-6 : 10e-6)) * 0.96, 0.02);
    expect(missesByCause[miss.cause]).toEqual({ misses: 1, tokens: miss.tokens, usd: miss.usd });
  }
  expect(keepWarm).toEqual({ refreshes: 0, usd: 0, savedUsd: 0 });
});

test('what refreshes saved, less their cost, is the difference from the bill without them', async () => {
  async function script({ open, wait }) {
    const client = open('one');
    await client.work('Add a field');
    for (const minutes of [7, 12, 45]) {
      await wait(minutes);
      await client.work('Add another', 1);
    }
  }
  const kept = await sendThroughProxy(script);
  const cold = await sendThroughProxy(script, { settings: { cache: { keepWarmMinutes: 0 } } });
  const refreshes = kept.proxy.claude.calls.filter(({ body }) => body.max_tokens === 0);
  const { keepWarm, misses } = (await kept.report()).cache;
  expect(keepWarm).toMatchObject({ refreshes: refreshes.length, usd: expect.closeTo(sumBill(refreshes), 6) });
  expectNear(keepWarm.savedUsd - keepWarm.usd, cold.billedUsd - kept.billedUsd, 0.001);
  expect(misses).toMatchObject([{ cause: 'expired' }]);
});

test("an agent's own call to a small model is not priced on the large one", async () => {
  const script = ({ open }) => open('one', { model: HAIKU, subagent: 'explore' }).work('Find the callers');
  const { baseline } = await (await sendThroughProxy(script)).report();
  expectNear(baseline.usd, await sendDirect(script, OPUS));
});

test('a single question of a Chat client is priced without a write to the cache', async () => {
  const ask =
    (options) =>
    ({ open }) =>
      open('one', { tools: [], body: {}, ...options }).say(`Summarise this: ${FILE}`);
  const { baseline } = await (await sendThroughProxy(ask({ wire: chatWire }))).report();
  expectNear(baseline.usd, await sendDirect(ask(), OPUS));
});

describe.each(ENGINES)('on %s', (engine) => {
  test('any tier can be the baseline, the command says when tiergate cost more, and older records compare alike', async () => {
    const { proxy, report } = await sendThroughProxy(workingDay, { engine });
    for (const [tier, model] of Object.entries({ fable: FABLE, sonnet: SONNET }))
      expectNear((await report(`&against=${tier}`)).baseline.usd, await sendDirect(workingDay, model));

    const cost = async (...flags) => (await runCli(['cost', '--since', '1d', ...flags], { home: proxy.home })).stdout;
    const whole = await report();
    expect(JSON.parse(await cost('--json', '--misses', '100'))).toMatchObject({
      baseline: whole.baseline,
      cache: whole.cache,
    });
    expect(await cost('--against', 'fable')).toMatch(/claude-fable-5-2 alone, .* tiergate saved \$[\d.]+ \(\d+%\)\./);
    const text = await cost('--against', 'sonnet', '--misses', '1');
    expect(text).toMatch(/tiergate cost \$[\d.]+ more \(\d+%\)\.\nKeeping caches warm cost \$[\d.]+ and saved \$/);
    expect(text).toMatch(/\n[\d :-]+ +expired +claude-\S+ +one +\d+ +\$[\d.]+\n\d+ others? not shown/);

    // The releases so far wrote the same records without `prompt`.
    const older = await startProxyOn(engine);
    const records = await withStore(proxy, (store) => store.requests({ limit: 1000 }));
    for (const each of records.reverse()) await saveRecords(older, [{ ...each, prompt: undefined }]);
    const { baseline, cache } = await older.get('/tiergate/cost?since=1d&misses=100');
    expectNear(baseline.usd, whole.baseline.usd, 0.03);
    expect(cache.misses.map(({ id, cause }) => [id, cause])).toEqual(
      whole.cache.misses.map(({ id, cause }) => [id, cause]),
    );
  });

  /** A million tokens of output cost $20 on Opus. */
  const answer = (at, fields = {}) => {
    const usage = { input: 1, output: 1e6, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0 };
    return record({ at, turn: 'human', attempts: [attempt(10, { model: SONNET, usage })], ...fields });
  };

  test('a stored hour follows late records, is cut at the ends of a period, and stays apart by key', async () => {
    const proxy = await startProxyOn(engine, { env: WITH_TOKEN });
    const [ann, operator] = [await addKey(proxy, 'ann'), caller(proxy, TOKEN)];
    const hour = new Date().setUTCMinutes(0, 0, 0) - 3 * HOUR;
    async function read({ get }, query = 'since=1d') {
      const { usd, actualUsd } = (await get(`/tiergate/cost?${query}`)).baseline;
      return [Math.round(usd), actualUsd];
    }
    await saveRecords(proxy, [answer(hour + MINUTE), answer(hour + 40 * MINUTE, { key: 'ann' })]);
    expect([await read(operator), await read(ann)]).toEqual([
      [40, 20],
      [20, 10],
    ]);
    await saveRecords(proxy, [answer(hour + 2 * MINUTE, { key: 'ann', subscription: true })]);
    expect([await read(ann), await read(operator)]).toEqual([
      [40, 20],
      [60, 30],
    ]);
    expect(await read(operator, `since=${new Date(hour + 30 * MINUTE).toISOString()}`)).toEqual([20, 10]);
    expect(await operator.get('/tiergate/cost?against=none')).toMatchObject({ baseline: null, cache: null });
    for (const query of ['against=gpt', 'against=constructor', 'misses=-1', 'misses=1e9'])
      expect((await ann.request(`/tiergate/cost?${query}`)).status).toBe(400);
  });

  test('a comparison outlives its records, and spend that was pruned before it is left out on both sides', async () => {
    const proxy = await startProxyOn(engine);
    await withStore(proxy, (store) => store.saveRequest(answer(Date.now() - 120 * DAY)));
    // Opening the store again prunes the first.
    await withStore(proxy, (store) => store.saveRequest(answer(Date.now() - 100 * DAY)));
    await proxy.get('/tiergate/cost?since=200d');
    const { stdout } = await runCli(['cost', '--since', '200d', '--by', 'rule'], { home: proxy.home });
    expect(stdout).toContain('about $20.00. tiergate saved $10.00 (50%).\nBoth sides leave out $10.00 whose records');
    expect(stdout).toMatch(/\n\(records pruned\) +2 +\$20.00/);
  });
});
