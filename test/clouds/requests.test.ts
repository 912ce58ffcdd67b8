import { describe, expect, test } from 'vitest';
import { createVirtualClock } from '../../bench/cost/virtual-clock.ts';
import { agent, CLIENTS, SYSTEM } from '../support/clients.ts';
import { png } from '../support/images.ts';
import { readJudged, verdict, withJudge } from '../support/judge.ts';
import { FABLE, HAIKU, OPUS, SONNET } from '../support/proxy.ts';
import { NAMES, startOnCloud } from './rig.ts';

const READ = { calls: [{ name: 'read', input: { path: 'a.js' } }] };
const SEARCH = { type: 'web_search_20260209', name: 'web_search', max_uses: 1 };
const CLAUDE_CODE_BETAS = [
  ...['claude-code-20250219', 'interleaved-thinking-2025-05-14', 'context-management-2025-06-27'],
  ...['per-turn-control-2026-07-01', 'mid-conversation-tool-changes-2026-07-01', 'thinking-token-count-2026-05-13'],
  ...['advanced-tool-use-2025-11-20', 'effort-2025-11-24', 'dangerous-tool-use-2026-09-03', 'afk-mode-2026-01-31'],
  'fallback-credit-2026-06-01',
];
const headers = { 'anthropic-beta': CLAUDE_CODE_BETAS.join() };
const deferred = { name: 'later', input_schema: { type: 'object' }, defer_loading: true };
const withTools =
  (...tools) =>
  (body) => ({ ...body, tools: [...body.tools, ...tools] });
const image = (source) => ({ role: 'user', content: [{ type: 'image', source }] });

async function expectSameBill(proxy, cloud) {
  const records = await proxy.get('/tiergate/requests?limit=100');
  expect(cloud.billedUsd()).toBeGreaterThan(0);
  expect(records.reduce((sum, { costUsd }) => sum + costUsd, 0)).toBeCloseTo(cloud.billedUsd(), 7);
}

describe.each(NAMES)('on %s', (use) => {
  test('every client finishes a tool loop, from the cache, at the cost that the cloud bills', async () => {
    const { proxy, cloud } = await startOnCloud(use);
    for (const { wire, stream, label } of CLIENTS) {
      const client = agent(proxy, { wire, stream });
      cloud.next(READ, { text: ['Grüße, ', '世界'], split: 7 });
      expect(await client.say(`Fix the bug in ${label}`)).toMatchObject({ stop: 'calls' });
      expect(await client.report()).toMatchObject({ stop: 'done', text: 'Grüße, 世界' });
      expect(cloud.calls.at(-1).usage.cache_read_input_tokens).toBeGreaterThan(500);
    }
    expect([cloud.rejections, proxy.claude.calls]).toEqual([[], []]);
    await expectSameBill(proxy, cloud);
  });

  test.each([FABLE, OPUS, SONNET, HAIKU, 'claude-haiku-4-5-20251001', 'claude-opus-4-6'])(
    'what Claude Code sends is taken by %s',
    async (model) => {
      const { proxy, cloud } = await startOnCloud(use);
      const extras = {
        thinking: { type: 'adaptive' },
        context_management: { edits: [{ type: 'clear_thinking_20251015', keep: 'all' }] },
        safeguards: [{ type: 'dangerous_tool_use' }],
      };
      const client = agent(proxy, { model, headers, body: (body) => ({ ...withTools(deferred)(body), ...extras }) });
      client
        .type('Fix the bug')
        .history.push({ role: 'system', content: 'A note.', output_config: { effort: 'medium' } });
      expect(await client.send()).toMatchObject({ stop: 'done' });
      expect(cloud.rejections).toEqual([]);
      expect(cloud.calls[0].body).toMatchObject({ safeguards: extras.safeguards, tools: { 3: deferred } });
      await expectSameBill(proxy, cloud);
    },
  );

  test('options that the cloud lacks are left out, and a demand for a place is refused', async () => {
    const { proxy, cloud } = await startOnCloud(use);
    const beta = { 'anthropic-beta': 'server-side-fallback-2026-07-01,fast-mode-2026-02-01' };
    const body = { fallbacks: 'default', speed: 'fast', inference_geo: 'global', service_tier: 'auto' };
    expect(await agent(proxy, { model: 'claude-opus-5-5', headers: beta, body }).say('Hi')).toMatchObject({
      stop: 'done',
    });
    const refused = await agent(proxy, { body: { inference_geo: 'us' } }).say('Hi');
    expect(refused).toMatchObject({ status: 400, error: expect.stringContaining('inference_geo') });
    expect([cloud.calls.length, cloud.rejections]).toEqual([1, []]);
    await expectSameBill(proxy, cloud);
  });

  test('a refusal falls back, and so does an overload, as a status or inside the stream', async () => {
    const { proxy, cloud } = await startOnCloud(use);
    for (const failure of [{ refuse: true }, { status: 529 }, { errorEvent: { type: 'overloaded_error' } }]) {
      cloud.reset();
      cloud.respond = ({ model }) => (model === OPUS ? { thinking: false, ...failure } : { text: 'Done' });
      const answer = await agent(proxy).say(`tier:opus ${JSON.stringify(failure)}`);
      expect([answer.text, cloud.calls[0].body.model, answer.header('model')]).toEqual(['Done', OPUS, SONNET]);
    }
  });

  test('an overflow has the words that make an agent compact', async () => {
    const { proxy, cloud } = await startOnCloud(use);
    cloud.respond = () => ({ status: 400, error: 'prompt is too long: 2000000 tokens > 1000000 maximum' });
    const answer = await agent(proxy, { model: OPUS }).say('Hi');
    expect(answer).toMatchObject({ status: 400, error: expect.stringMatching(/^prompt is too long/) });
  });

  test('a stream that is cut is no answer, and a client that leaves ends the call', async () => {
    const { proxy, cloud } = await startOnCloud(use);
    cloud.next({ text: 'Half', cut: true }, { text: 'Slow', stallAfter: 'content' });
    expect(await agent(proxy, { model: OPUS }).say('Hi')).toMatchObject({ error: expect.stringContaining('its end') });
    const leaving = new AbortController();
    await agent(proxy, { model: OPUS }).type('Again').request(leaving.signal);
    leaving.abort();
    await cloud.calls[1].done;
    expect(cloud.calls[1].closedEarly).toBe(true);
  });

  test('the cloud counts tokens', async () => {
    const { proxy, cloud } = await startOnCloud(use);
    const messages = [{ role: 'user', content: SYSTEM }];
    const prompt = { model: 'claude-haiku-4-5', messages, thinking: { type: 'enabled', budget_tokens: 2000 } };
    const init = { headers: { 'anthropic-beta': 'claude-code-20250219,token-counting-2024-11-01' } };
    const { input_tokens } = await (await proxy.post('/v1/messages/count_tokens', prompt, init)).json();
    expect(cloud.calls).toMatchObject([{ status: 200 }]);
    await (
      await proxy.post('/v1/messages', { ...prompt, max_tokens: 3000 }, { headers: { 'x-tiergate-skill': 'none' } })
    ).json();
    expect(input_tokens).toBe(cloud.calls[1].usage.input_tokens + cloud.calls[1].usage.cache_creation_input_tokens);
  });

  test('a cache is kept warm through a pause', async () => {
    const { now, schedule, advance } = createVirtualClock(new Date().setHours(12));
    const { proxy, cloud } = await startOnCloud(use, { clock: { now, schedule }, simulator: { now } });
    const session = { ...headers, 'user-agent': 'claude-cli/2.1.0 (external, cli)', 'x-claude-code-session-id': 'one' };
    const client = agent(proxy, {
      model: OPUS,
      system: SYSTEM.repeat(15),
      headers: session,
      body: withTools(deferred),
    });
    await client.say('Fix the bug');
    await advance(12 * 60_000);
    await client.say('And the other one');
    expect(cloud.calls.map(({ body }) => body.max_tokens === 0)).toEqual([false, true, true, false]);
    expect(cloud.calls[3].usage.cache_creation_input_tokens).toBeLessThan(1000);
    expect(cloud.rejections).toEqual([]);
  });

  test('the judge is asked there', async () => {
    const simulator = { respond: withJudge(() => verdict('plan', 'hard')) };
    const { proxy, cloud } = await startOnCloud(use, { simulator, settings: { routing: { judge: undefined } } });
    await agent(proxy).say('Hmm, the thing from before, but more so');
    expect(cloud.calls.map(({ body }) => [body.model, Boolean(readJudged(body))])).toEqual([
      [HAIKU, true],
      [FABLE, false],
    ]);
  });

  test('a spent budget sends nothing', async () => {
    const { proxy, cloud } = await startOnCloud(use, { env: { TIERGATE_DAILY_USD: '0.000001' } });
    expect(await agent(proxy).say('Hi')).toMatchObject({ status: 402 });
    expect(cloud.received).toEqual([]);
  });
});

test.each([
  ['bedrock', { provider: { geography: 'global' } }, `/model/global.anthropic.${OPUS}/`],
  ['bedrock', { env: { AWS_REGION: 'eu-west-1' }, simulator: { region: 'eu-west-1' } }, `/model/eu.anthropic.${OPUS}/`],
  ['bedrock', { settings: { models: { [OPUS]: { sentId: `global.anthropic.${OPUS}` } } } }, '/model/global.'],
  [
    'bedrock',
    { settings: { models: { [OPUS]: { sentId: 'arn:aws:x/y' } } }, simulator: { aliases: { 'arn:aws:x/y': OPUS } } },
    '/model/arn%3Aaws%3Ax%2Fy/',
  ],
  ['vertex', { env: { CLOUD_ML_REGION: 'eu' } }, '/locations/eu/'],
  [
    'foundry',
    {
      provider: { geography: 'us' },
      settings: { models: { [OPUS]: { sentId: 'team-opus' } } },
      simulator: { dataZone: true, aliases: { 'team-opus': OPUS } },
    },
    '/anthropic/v1/messages',
  ],
])('%s with %j has its own id and price', async (use, options, path) => {
  const { proxy, cloud } = await startOnCloud(use, options);
  expect(await agent(proxy, { model: OPUS }).say('Hi')).toMatchObject({ stop: 'done' });
  expect(cloud.received.at(-1).path).toContain(path);
  await expectSameBill(proxy, cloud);
});

test('one tier can be on a cloud while the others are on Anthropic', async () => {
  const settings = { use: 'anthropic', tiers: { opus: `${OPUS}@bedrock` } };
  const { proxy, cloud } = await startOnCloud('bedrock', { settings });
  await agent(proxy).say('tier:opus Hi');
  await expectSameBill(proxy, cloud);
  await agent(proxy).say('tier:sonnet Hello');
  expect([cloud.calls.length, proxy.claude.calls.length]).toEqual([1, 1]);
});

test('Bedrock does without a web search, unless the request is for nothing else, and Vertex has the basic one', async () => {
  const aws = await startOnCloud('bedrock');
  expect(await agent(aws.proxy, { body: withTools(SEARCH) }).say('Hi')).toMatchObject({ stop: 'done' });
  expect(await agent(aws.proxy, { body: { tools: [SEARCH] } }).say('Search')).toMatchObject({
    status: 400,
    error: expect.stringContaining('lacks the hosted tool web_search'),
  });
  const google = await startOnCloud('vertex');
  await agent(google.proxy, { body: { tools: [SEARCH] } }).say('Search');
  expect(google.cloud.calls[0].body.tools[0].type).toBe('web_search_20250305');
});

test('on Bedrock, a tool that is added in mid-conversation joins the tool list', async () => {
  const { proxy, cloud } = await startOnCloud('bedrock');
  const client = agent(proxy, { headers, body: withTools(deferred) });
  await client.say('Fix the bug');
  const change = (type, name) => ({ type, tool: { type: 'tool_reference', name } });
  client
    .type('Go on')
    .history.push({ role: 'system', content: [change('tool_addition', 'later'), change('tool_removal', 'bash')] });
  expect(await client.send()).toMatchObject({ stop: 'done' });
  const { tools, messages } = cloud.calls.at(-1).body;
  expect(tools[3]).not.toHaveProperty('defer_loading');
  expect(JSON.stringify(messages)).toMatch(/later is now available.*bash is no longer available/);
});

test.each(['bedrock', 'vertex'])('%s gets a notice for each image that it would reject', async (use) => {
  const { proxy, cloud } = await startOnCloud(use);
  const ofSize = (megabytes) => {
    const data = Buffer.concat([Buffer.from(png(10, 10).data, 'base64'), Buffer.alloc(megabytes * 750_000, ' ')]);
    return image({ type: 'base64', media_type: 'image/png', data: data.toString('base64') });
  };
  const client = agent(proxy);
  client.history.push(image({ type: 'url', url: 'https://example.com/a.png' }), ...[6, 4, 4, 4, 4, 4].map(ofSize));
  expect(await client.say('Compare these')).toMatchObject({ stop: 'done' });
  expect(cloud.calls[0].text).toMatch(/cannot fetch a URL.*over 5 MB/);
  expect(cloud.calls[0].text.includes('more images than')).toBe(use === 'bedrock');
});

test('a beta that the settings add is passed on', async () => {
  const { proxy, cloud } = await startOnCloud('bedrock', { provider: { betas: ['token-counting'] } });
  await agent(proxy, { headers: { 'anthropic-beta': 'token-counting-2024-11-01, unheard-of-2027-01-01' } }).say('Hi');
  expect(JSON.parse(cloud.received[0].bytes).anthropic_beta).toEqual(['token-counting-2024-11-01']);
});
