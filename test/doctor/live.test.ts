import { expect, onTestFinished, test, vi } from 'vitest';
import { spawnCli } from '../support/cli.ts';
import { SONNET } from '../support/proxy.ts';
import { startOpenAI } from '../support/simulators.ts';
import { SLOW_COUNT, serveInFront, startRig } from './rig.ts';

/** A model that does as it is asked. */
function obedient({ tools, messages }) {
  if (!tools) return { text: ['one ', 'two ', 'three'] };
  const word = /word_\w+/.exec(JSON.stringify(messages.at(-1)))?.[0];
  return word ? { text: word } : { calls: [{ name: 'open_locker', input: { number: 1 } }] };
}

const liveOf = ({ is }) => [is['live:streaming'], is['live:tools'], is['live:cache']];
const paid = ({ calls }) => calls.filter(({ path }) => path === '/v1/messages');

test('the calls pass, under two skills with thinking, on record and within what was announced', async () => {
  const settings = 'contracts: { enabled: false }\nrouting: { routeModels: ["*"] }';
  const { claude, cli, doctor } = await startRig(settings, { respond: obedient });
  const result = await doctor({ live: true });
  expect([result.code, ...liveOf(result), result.is['live:refresh']]).toEqual([0, 'pass', 'pass', 'pass', 'pass']);

  const calls = paid(claude);
  expect(calls.map(({ body, thinkingRead }) => [body.model, thinkingRead])).toEqual(
    [0, 0, 1, 2, 3, 3].map((n) => [SONNET, n]),
  );
  expect(calls[5].body).toEqual({ ...calls[4].body, max_tokens: 0, stream: false });
  const [, opening, , changed] = calls.map(({ body }) => body);
  expect([opening.system.length, changed.messages.at(-1).content.length]).toEqual([2, 2]);
  expect(claude.rejections).toEqual([]);

  const { ceilingUsd, costUsd } = result.report.live;
  expect(result.stderr).toContain(`6 paid calls to ${SONNET}. They cost at most $${ceilingUsd.toFixed(2)}`);
  expect(costUsd).toBeCloseTo(claude.billedUsd(), 8);
  expect(costUsd).toBeLessThan(ceilingUsd);
  const { bySkill } = JSON.parse((await cli(['cost', '--json'])).stdout);
  expect(bySkill).toEqual({ 'workflow:doctor': { usd: costUsd, requests: 6 } });
});

const onCounting = (reply) => (body) => (body.tools ? obedient(body) : reply);
const inTheLoop = (reply) => (body) => ({ ...obedient(body), ...(body.tools && reply) });

test.each([
  ['cuts its stream', onCounting({ text: ['one ', 'two '], cut: true }), ['fail', 'not-checked', 'not-checked']],
  ['refuses', onCounting({ refuse: true }), ['fail', 'not-checked', 'not-checked']],
  ['answers in one chunk', onCounting({ text: 'one two' }), ['warn', 'pass', 'pass']],
  ['calls no tool', inTheLoop({ calls: undefined, text: 'no' }), ['pass', 'fail', 'not-checked']],
  ["ignores the tool's result", inTheLoop({ text: 'hm' }), ['pass', 'fail', 'pass']],
  ['does not think', inTheLoop({ thinking: false }), ['pass', 'warn', 'pass']],
])('a model that %s', async (_, respond, expected) => {
  const result = await (await startRig(undefined, { respond })).doctor({ live: true });
  expect(liveOf(result)).toEqual(expected);
  expect(result.code).toBe(expected.includes('fail') ? 1 : 0);
});

test.each([
  [
    'drops cache markers',
    (body) => body.replaceAll(',"cache_control":{"type":"ephemeral"}', ''),
    ['pass', 'pass', 'fail'],
  ],
  [
    'rewrites the history at the change of skill',
    (body) => (body.includes('primes') ? body.replace('least number', 'first number') : body),
    ['pass', 'fail', 'pass'],
  ],
])('a gateway that %s', async (_, rewrite, expected) => {
  const { claude, doctor } = await startRig(undefined, { respond: obedient });
  const { url } = await serveInFront(claude.url, { rewrite });
  expect(liveOf(await doctor({ live: true, env: { TIERGATE_ANTHROPIC_BASE_URL: url } }))).toEqual(expected);
});

test.each([
  ['billed as a write', { usage: { cache_creation_input_tokens: 5000 } }, 'more than a read'],
  ['rejected', { status: 400, error: 'max_tokens must be at least 1' }, 'at least 1'],
])('a refresh that is %s is a warning', async (_, reply, words) => {
  const respond = (body) => (body.max_tokens === 0 ? reply : obedient(body));
  const { is, says } = await (await startRig(undefined, { respond })).doctor({ live: true });
  expect([is['live:refresh'], says['live:refresh']]).toEqual(['warn', expect.stringContaining(words)]);
});

test('a Chat provider is checked too', async () => {
  const respond = onCounting(SLOW_COUNT);
  const host = await startOpenAI({ apiKey: null, reasoning: 'reasoning_content', respond });
  onTestFinished(host.close);
  const providers = { local: { api: 'openai-chat', baseUrl: `${host.url}/v1` } };
  const settings = { providers, models: { small: { provider: 'local' } }, tiers: { sonnet: 'small' } };
  const result = await (await startRig(JSON.stringify(settings))).doctor({ live: true });
  expect(liveOf(result)).toEqual(['pass', 'pass', 'pass']);
  expect(result.is['live:refresh']).toBe('not-checked');
  expect(result.stderr).toContain('at an assumed price');
});

test('a spent budget stops the calls', async () => {
  const { claude, doctor } = await startRig('budgets: { dailyUsd: 0 }', { respond: obedient });
  const { says, code } = await doctor({ live: true });
  expect(says['live:streaming']).toContain('tiergate budget add');
  expect([code, paid(claude)]).toEqual([1, []]);
});

test('the announced cost is a cap: once it is spent, no further call is made', async () => {
  const respond = onCounting({ text: ['one ', 'two'], usage: { input_tokens: 900_000 } });
  const { claude, doctor } = await startRig(undefined, { respond });
  expect(liveOf(await doctor({ live: true }))).toEqual(['pass', 'fail', 'not-checked']);
  expect(paid(claude)).toHaveLength(1);
});

test('the cost is said before the first call, and an interruption settles that call', async () => {
  const { claude, home, usual, cli } = await startRig(undefined, { respond: () => ({ stallAfter: 'content' }) });
  const { child, output, exited } = spawnCli(['doctor', '--live'], { home, env: usual });
  await vi.waitFor(
    () => expect([paid(claude).length, output.stderr]).toEqual([1, expect.stringContaining('at most')]),
    20_000,
  );
  child.kill('SIGINT');
  expect(await exited).toMatchObject({ code: 1, stdout: expect.stringContaining('interrupted') });
  expect(JSON.parse((await cli(['log', '--json'])).stdout)).toMatchObject([{ outcome: 'aborted' }]);
});
