import { describe, expect, test } from 'vitest';
import { agent, CLIENTS, extendsPrompt, WIRES } from '../support/clients.ts';
import { FABLE, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const asked = (proxy) => proxy.claude.calls.map((call) => call.body.model);
const usage = (input_tokens, output_tokens) => ({ input_tokens, output_tokens });

describe.each(CLIENTS)('$label', ({ wire, stream }) => {
  test.each([
    ['cyber', 0],
    ['bio', 0.008],
    ['some_new_category', 0.008],
  ])("Fable's refusal (%s) is answered by Opus, and both are on record", async (category, refusalUsd) => {
    const proxy = await startProxy();
    proxy.claude.next({ refuse: { category }, usage: usage(1000, 0) }, { text: 'The plan.', usage: usage(1000, 100) });
    const answer = await agent(proxy, { wire, stream }).say('Plan this');

    expect(answer).toMatchObject({ status: 200, text: 'The plan.', stop: 'done', model: OPUS });
    expect(['tier', 'model', 'fallback'].map(answer.header)).toEqual(['opus', OPUS, 'refusal']);
    expect(answer.raw).not.toContain(FABLE);
    expect(asked(proxy)).toEqual([FABLE, OPUS]);
    expect(extendsPrompt(proxy.claude.calls[1].body, proxy.claude.calls[0].body)).toBe(true);
    const record = await proxy.last();
    expect(record).toMatchObject({ id: answer.header('request-id'), outcome: 'ok', skill: 'plan' });
    expect(record.attempts).toMatchObject([
      { tier: 'fable', outcome: 'refused', refusalCategory: category, costUsd: refusalUsd, estimated: false },
      { tier: 'opus', outcome: 'ok', costUsd: 0.006, estimated: false },
    ]);
    if (!stream) expect(Number(answer.header('cost-usd'))).toBeCloseTo(refusalUsd + 0.006, 9);
  });

  test('a second refusal is reported as one, with its explanation', async () => {
    const proxy = await startProxy();
    proxy.claude.respond = ({ model }) => ({ refuse: { category: 'cyber', explanation: `Not from ${model}` } });
    const answer = await agent(proxy, { wire, stream }).say('Plan this');
    expect(answer).toMatchObject({ status: 200, stop: 'refusal' });
    expect(answer.raw).toContain(`Not from ${OPUS}`);
    expect(asked(proxy)).toEqual([FABLE, OPUS]);
    expect((await proxy.last()).outcome).toBe('refused');
  });

  test("a Chat provider's content filter falls back too", async () => {
    const proxy = await startProxy({ settings: { tiers: { cheap: SMALL } } });
    proxy.host.next({ refuse: true });
    expect(await agent(proxy, { wire, stream, model: 'cheap' }).say('Go')).toMatchObject({ text: 'ok', model: SONNET });
  });

  test.each([SONNET, SMALL])('half a tool call from %s never reaches the client', async (model) => {
    const proxy = await startProxy({ settings: { tiers: { sonnet: model } } });
    const upstream = model === SMALL ? proxy.host : proxy.claude;
    const partialCall = { name: 'bash', json: '{"command":"make cl' };
    const ask = (headers = {}) => agent(proxy, { wire, stream, headers }).say('Fix the build');

    upstream.next({ partialCall, refuse: true });
    expect(await ask()).toMatchObject({ text: 'ok', calls: [], model: OPUS });
    expect((await proxy.last()).attempts[0].costUsd).toBeGreaterThan(0);

    upstream.next({ text: 'Cleaning.', partialCall, refuse: true });
    const refused = await ask({ 'x-tiergate-fallback': 'off', 'x-tiergate-conversation': 'a' });
    upstream.next({
      calls: [{ name: 'read', input: { path: 'a' } }],
      partialCall,
      stop: model === SMALL ? 'length' : 'max_tokens',
    });
    const cut = await ask({ 'x-tiergate-conversation': 'b' });
    expect(refused).toMatchObject({ stop: 'refusal', calls: [] });
    expect(cut).toMatchObject({ stop: 'length', calls: [{ name: 'read' }] });
    expect(refused.raw + cut.raw).not.toContain('make cl');
  });
});

describe.each(WIRES)('$name', (wire) => {
  test('a refusal after commitment ends the stream, and the next request goes to the fallback', async () => {
    const proxy = await startProxy();
    proxy.claude.next({ text: 'First, ', refuse: true });
    const client = agent(proxy, { wire });
    expect(await client.say('Plan this')).toMatchObject({ text: 'First, ', stop: 'refusal' });
    expect(await client.send()).toMatchObject({ stop: 'done', model: OPUS });
    expect(asked(proxy)).toEqual([FABLE, OPUS]);
  });

  test.each(['auto', 'fable', FABLE])(
    'asked for %s, Fable is left alone while the refused turn is there',
    async (model) => {
      const proxy = await startProxy();
      const client = agent(proxy, { wire, model });
      proxy.claude.next({ text: 'One' }, { refuse: true }, { calls: [{ name: 'read' }] });
      await client.say('Plan the cache');
      const beforeRefusal = client.history.length;
      await client.say('Plan the lab');
      await client.report();
      await client.say('Plan the rest');
      client.history.length = beforeRefusal;
      await client.say('Plan something else');
      expect(asked(proxy)).toEqual([FABLE, FABLE, OPUS, OPUS, OPUS, FABLE]);
    },
  );
});

test.each(['reasoning_extraction', 'general_harms'])('%s gets no fallback, not even on a retry', async (category) => {
  const proxy = await startProxy();
  proxy.claude.respond = () => ({ refuse: { category } });
  const client = agent(proxy);
  expect((await client.say('Plan this')).stop).toBe('refusal');
  expect((await client.send()).stop).toBe('refusal');
  expect(asked(proxy)).toEqual([FABLE, FABLE]);
});

test('an empty map turns the fallback off', async () => {
  const proxy = await startProxy({ settings: { fallback: { refusal: {} } } });
  proxy.claude.next({ refuse: true });
  const client = agent(proxy);
  expect((await client.say('Plan this')).stop).toBe('refusal');
  expect((await client.send()).model).toBe(FABLE);
});

test("the upstream's own fallback is priced step by step", async () => {
  const proxy = await startProxy();
  const fallback = {
    type: 'fallback',
    from: { model: FABLE },
    to: { model: 'claude-opus-5' },
    trigger: { category: 'bio' },
  };
  const iterations = [
    { type: 'message', model: FABLE, ...usage(1000, 0) },
    { type: 'fallback_message', model: 'claude-opus-5', ...usage(1000, 100) },
  ];
  proxy.claude.next({
    frames: [
      { type: 'message_start', message: { id: 'm', model: 'claude-opus-5', content: [], usage: usage(1000, 1) } },
      { type: 'content_block_start', index: 0, content_block: fallback },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: 100, iterations } },
      { type: 'message_stop' },
    ],
  });
  await agent(proxy).say('Plan this');
  expect((await proxy.last()).costUsd).toBeCloseTo(0.008 + 0.005 + 0.0025, 9);
});
