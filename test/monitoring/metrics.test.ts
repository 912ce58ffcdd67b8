import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';
import { createBoundedLabel } from '../../src/monitoring/metrics.ts';
import { agent, chatWire, promptSize } from '../support/clients.ts';
import { verdict } from '../support/judge.ts';
import { OPUS, startProxy } from '../support/proxy.ts';
import { scrape } from './scrape.ts';

test("tokens and cost equal the upstream's own bill, across a refusal, an upstream error and the judge", async () => {
  const proxy = await startProxy({ settings: { routing: { judge: true } } });
  proxy.claude.next(verdict('plan'), { refuse: { category: 'cyber' } }, { text: 'a plan' });
  await agent(proxy).say('Plan this: move our sessions to Redis');
  proxy.claude.next({ status: 529 }, { status: 529 }, { text: 'done' });
  await agent(proxy, { wire: chatWire, model: 'sonnet', stream: false }).say('Fix the failing test');
  proxy.claude.next(verdict('plan'));
  await agent(proxy).say('What about the other approach?');
  await proxy.post('/v1/messages', '{');
  await fetch(`${proxy.url}/nothing`);

  const { sum, series } = await scrape(proxy);
  const used = proxy.claude.calls.filter(({ usage }) => usage);
  expect(sum('requests_total')).toBe(3);
  expect(sum('requests_total', { dialect: 'chat', rule: 'pinned', tier: 'opus', outcome: 'ok' })).toBe(1);
  expect(sum('attempts_total')).toBe(proxy.claude.calls.length);
  expect(sum('attempts_total', { tier: 'cheap' })).toBe(2);
  expect(sum('attempts_total', { model: OPUS, outcome: 'ok' })).toBe(2);
  expect(sum('tokens_total')).toBe(used.reduce((all, call) => all + promptSize(call) + call.usage.output_tokens, 0));
  expect(sum('cost_usd_total')).toBeCloseTo(proxy.claude.billedUsd(), 8);
  expect(sum('key_cost_usd_total', { key: 'none' })).toBeCloseTo(proxy.claude.billedUsd(), 8);
  expect(sum('budget_spent_usd', { scope: 'daily' })).toBeCloseTo(proxy.claude.billedUsd(), 8);
  expect(sum('budget_limit_usd', { scope: 'daily' })).toBe(50);
  expect(sum('refusals_total', { tier: 'fable', category: 'cyber' })).toBe(1);
  expect(sum('fallbacks_total', { reason: 'refusal', from: 'fable', to: 'opus' })).toBe(1);
  expect(sum('fallbacks_total', { reason: 'error', from: 'sonnet', to: 'opus' })).toBe(1);
  expect(['400', '404'].map((status) => sum('turned_away_total', { status }))).toEqual([1, 1]);
  expect(['request_duration', 'overhead', 'first_content'].map((name) => sum(`${name}_seconds_count`))).toEqual([
    3, 3, 2,
  ]);

  const manual = readFileSync(shippedPath('docs', 'reference', 'monitoring.md'), 'utf8');
  for (const { name } of series) expect(manual).toContain(`\`${name.replace(/_(bucket|sum|count)$/, '')}\``);
});

test('a budget stop is counted, and costs nothing', async () => {
  const proxy = await startProxy({ settings: { budgets: { dailyUsd: 0 } } });
  const { header } = await agent(proxy).say('Plan this');
  const { sum } = await scrape(proxy);
  expect([sum('requests_total', { outcome: 'blocked', tier: 'fable' }), sum('attempts_total')]).toEqual([1, 0]);
  expect([sum('fallbacks_total'), header('tier'), header('fallback')]).toEqual([0, 'fable', null]);
  expect(await proxy.last()).toMatchObject({
    stoppedBy: 'daily budget',
    reasons: [expect.stringContaining('suggests plan')],
  });
});

test('a tier that a cap kept out is no fallback', async () => {
  const proxy = await startProxy({ settings: { budgets: { tierDailyUsd: { opus: 0 } } } });
  proxy.claude.next({ status: 529 }, { status: 529 });
  const { header } = await agent(proxy).say('Plan this');
  const { sum } = await scrape(proxy);
  expect([sum('fallbacks_total'), sum('fallbacks_total', { reason: 'error', from: 'fable', to: 'sonnet' })]).toEqual([
    1, 1,
  ]);
  expect([header('tier'), header('fallback')]).toEqual(['sonnet', 'error']);
  expect((await proxy.last()).reasons.slice(1)).toEqual([
    expect.stringMatching(/^claude-opus.* was not called: too little was left of the daily budget for the opus tier$/),
    expect.stringMatching(/^claude-sonnet.* is the fallback for claude-fable.* \(error\)$/),
  ]);
});

test.each([
  ['live', undefined],
  ['forwarding', ({ host }) => ({ UPSTREAM_OPENAI_URL: `${host}/v1`, TIERGATE_UPSTREAM_AUTH_TOKEN: 'sk-test-openai' })],
])('no text of a client becomes a label in %s mode', async (_, env) => {
  const proxy = await startProxy({ env });
  async function flood(from: number) {
    for (let n = from; n < from + 4; n++) {
      const word = `zzz${'abcdefgh'[n]}`;
      const ask = (model: string, headers = {}) =>
        agent(proxy, { wire: chatWire, model, headers, tools: [], system: 'Be brief.' }).say('Fix the failing test');
      await ask(`${word}"\n} 1`, { 'x-tiergate-conversation': word, 'user-agent': word });
      await ask(`claude-opus-9-${n}`, { 'x-tiergate-stage': word });
      await ask('auto', { 'x-tiergate-skill': word });
      await ask('auto', { authorization: `Bearer tiergate-key-${word}` });
      await proxy.post(`/v1beta/models/${word}:generateContent`, { contents: [{ parts: [{ text: 'hi' }] }] });
      await fetch(`${proxy.url}/${word}`);
    }
    return scrape(proxy);
  }
  const [first, second] = [await flood(0), await flood(4)];
  expect(second.series.length).toBe(first.series.length);
  expect(second.text).not.toMatch(/zzz|opus-9/);
  expect(second.sum('requests_total') + second.sum('turned_away_total')).toBe(48);
  expect(second.sum('attempts_total', { model: '(other)' })).toBeGreaterThan(0);
});

test('names past the limit, and odd ones, share a label', () => {
  const label = createBoundedLabel(2);
  expect(['a', 'x"y', 'b', 'c', 'a', null].map(label)).toEqual(['a', '(other)', 'b', '(other)', 'a', 'none']);
});
