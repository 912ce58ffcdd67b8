// The ceiling under load and under faults, at any size and on either store.
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { agent, CLIENTS } from '../support/clients.ts';
import { FABLE, OPUS, SMALL, SONNET } from '../support/proxy.ts';
import { scratchStore } from '../support/stores.ts';
import { settledSpend, startCluster } from './cluster.ts';

const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

/** Every request would use all the output that it may, and together they want several times the cap. */
export async function burst(engine, { requests, capUsd }) {
  const cluster = await startCluster(await scratchStore(engine), capUsd);
  const servers = await Promise.all([cluster.serve(), cluster.serve()]);
  cluster.claude.respond = () => ({ delayMs: 100, usage: { output_tokens: 4000 } });
  const ask = (n) => agent(servers[n % 2], { model: OPUS, body: { max_tokens: 4000 } }).say(`Fix bug ${n}`);
  const answers = await Promise.all(times(requests, ask));

  const served = answers.filter(({ stop }) => stop === 'done');
  expect(answers.filter(({ error }) => /daily budget is spent/.test(error))).toHaveLength(requests - served.length);
  expect(cluster.billedUsd()).toBeLessThanOrEqual(capUsd);
  expect(cluster.billedUsd()).toBeGreaterThanOrEqual(capUsd * 0.8);
  expect(await settledSpend(servers[0])).toBeCloseTo(cluster.billedUsd(), 6);
  const logs = await Promise.all(servers.map(({ child, exited }) => child.kill() && exited));
  expect(logs.flatMap(({ stderr }) => stderr.match(/daily budget is spent/g) ?? [])).toHaveLength(1);
  return { served: served.length, billedUsd: cluster.billedUsd() };
}

const words = (most) => fc.integer({ min: 1, max: most }).map((count) => times(count, () => 'some words '));
/** A proxy that is paused as it sends cannot tell an immediate reset from a connection that was closed while idle. */
const delayReset = (reply) => (reply.cut === 'reset' ? { ...reply, stallMs: 1000 } : reply);
const REPLY = fc.oneof(
  { weight: 12, arbitrary: fc.record({ text: words(40), delayMs: fc.nat(40) }) },
  { weight: 2, arbitrary: fc.constant({ calls: [{ name: 'read', input: { path: '雪.ts' } }] }) },
  fc.record({ refuse: fc.record({ category: fc.constantFrom('cyber', 'bio', null) }) }),
  fc.record({ text: words(9), refuse: fc.constant(true) }),
  { weight: 2, arbitrary: fc.record({ text: words(40), cut: fc.constantFrom(true, 'reset') }).map(delayReset) },
  fc.record({ text: words(9), errorEvent: fc.constant({ type: 'overloaded_error' }) }),
  fc.record({ status: fc.constantFrom(429, 500, 529) }),
);
const PLAN = fc.record({
  client: fc.constantFrom(...CLIENTS),
  model: fc.constantFrom('auto', FABLE, SONNET, SMALL),
  replies: fc.array(REPLY, { minLength: 3, maxLength: 3 }),
  /** When the client leaves, if it does: before the upstream's headers, or after its last words. */
  leaves: fc.constantFrom(...times(14, () => undefined), { delayMs: Infinity }, { stallAfter: 'content' }),
});

/**
 * The seed fixes what each request meets. A server is killed while one chosen request waits on the upstream, so that
 * every kill leaves a hold behind. Where its other requests are by then is up to the machine.
 */
export async function faults(engine, { requests, kills, seed }) {
  const cluster = await startCluster(await scratchStore(engine), 1_000_000);
  const plans = fc
    .sample(PLAN, { numRuns: requests, seed, unbiased: true })
    .map((plan) => ({ ...plan, calls: [], leaving: new AbortController() }));
  const fatal = times(kills, (kill) => (kill + 1) * Math.floor(requests / (kills + 1)));
  const servers = [cluster.serve(), cluster.serve()];
  function replace(place) {
    servers[place] = servers[place].then(({ child, exited }) => child.kill('SIGKILL') && exited).then(cluster.serve);
  }
  cluster.claude.respond = cluster.host.respond = (body, call) => {
    const n = Number(/bug (\d+)/.exec(JSON.stringify(body.messages))[1]);
    const plan = plans[n];
    const reply = plan.replies[plan.calls.push(call) - 1] ?? {};
    if (fatal.includes(n)) {
      replace(n % 2);
      return { delayMs: Infinity };
    }
    if (!plan.leaves) return reply;
    setTimeout(() => plan.leaving.abort(), 20);
    return { ...reply, ...plan.leaves };
  };

  let next = 0;
  async function work() {
    for (let n = next++; n < requests; n = next++) {
      const { client, model, leaving } = plans[n];
      const headers = { 'x-tiergate-conversation': `c${n}` };
      const sending = agent(await servers[n % 2], { ...client, model, headers }).type(`Fix bug ${n}`);
      await sending
        .request(leaving.signal)
        .then((response) => response.text())
        .catch(() => sleep(5));
    }
  }
  await Promise.all(times(40, work));

  const [server] = await Promise.all(servers);
  const spentUsd = await settledSpend(server);
  const records = await cluster.records();
  const byConversation = new Map(records.map((record) => [record.conversation, record]));
  expect(byConversation.size).toBe(records.length);
  const counts = { exact: 0, estimated: 0, abandoned: 0, refused: 0, aborted: 0 };
  for (const [n, { calls }] of plans.entries()) {
    const attempts = byConversation.get(`c${n}`)?.attempts ?? [];
    expect(attempts.length, `request ${n}`).toBeGreaterThanOrEqual(calls.length);
    for (const [index, { cost, estimated, outcome, error = '' }] of attempts.entries()) {
      const call = calls[index];
      const billed = Math.round((call?.costUsd ?? 0) * 1e9);
      const abandoned = error.includes('ended before');
      if (estimated) expect(cost, `request ${n}`).toBeGreaterThanOrEqual(billed);
      else expect(cost, `request ${n}`).toBe(billed);
      const whole = call && !call.reply.cut && !call.reply.errorEvent && outcome !== 'aborted' && !abandoned;
      if (whole) expect(estimated, `request ${n}`).toBe(false);
      counts[abandoned ? 'abandoned' : estimated ? 'estimated' : 'exact']++;
      if (outcome in counts) counts[outcome]++;
    }
  }
  const recordedUsd = records.flatMap(({ attempts }) => attempts).reduce((sum, { cost }) => sum + cost, 0) / 1e9;
  expect([spentUsd, (await server.get('/tiergate/cost')).totalUsd]).toEqual([recordedUsd, recordedUsd]);
  expect(recordedUsd).toBeGreaterThanOrEqual(cluster.billedUsd());
  expect(recordedUsd).toBeLessThanOrEqual(2 * cluster.billedUsd() + 1);
  for (const n of fatal) expect(byConversation.get(`c${n}`).attempts.at(-1).error).toContain('ended before');
  for (const [kind, count] of Object.entries(counts)) expect(count, kind).toBeGreaterThan(0);
  expect([...cluster.claude.rejections, ...cluster.host.rejections]).toEqual([]);
  return { ...counts, recordedUsd, billedUsd: cluster.billedUsd() };
}
