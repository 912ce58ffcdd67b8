import { describe, expect, test } from 'vitest';
import { agent, chatWire, promptSize, responsesWire, SYSTEM, WIRES } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const SESSION = { 'x-claude-code-session-id': 's' };
const CLAUDE_CODE = { ...SESSION, 'anthropic-beta': 'per-turn-control-2026-07-01' };
const READ = { calls: [{ name: 'read', input: { path: 'a.ts' } }] };
const EDIT = { calls: [{ name: 'edit', input: { path: 'a.ts' } }] };
const HARD = 'Fix the crash. Think hard.';
const PLAIN = 'Fix the other crash';

const answered = ({ claude }) => claude.calls.filter(({ status }) => status === 200);
const efforts = (proxy) => answered(proxy).map(({ effort }) => effort);
const effortMessages = ({ body }) => body.messages.flatMap(({ output_config }) => output_config?.effort ?? []);
const setEffort = (effort, content = []) => ({ role: 'system', content, output_config: { effort } });

/** Each call read all of its model's previous prompt from the cache, with all of that model's earlier thinking. */
function expectNothingLost(proxy) {
  expect(proxy.claude.rejections).toEqual([]);
  const calls = answered(proxy);
  for (const [index, call] of calls.entries()) {
    const earlier = calls.slice(0, index).filter(({ body }) => body.model === call.body.model);
    if (earlier.length === 0) continue;
    const { usage, body } = earlier.at(-1);
    expect(call.usage.cache_read_input_tokens).toBeGreaterThanOrEqual(promptSize({ usage }) - usage.input_tokens);
    expect(usage.input_tokens).toBeLessThan(50);
    expect(call.body.output_config?.effort).toBe(body.output_config?.effort);
    expect(call.thinkingRead).toBeGreaterThanOrEqual(earlier.length);
  }
}

async function expectTrueRecords(proxy) {
  const attempts = (await proxy.get('/tiergate/requests')).reverse().flatMap((record) => record.attempts);
  expect(attempts.filter(({ outcome }) => outcome === 'ok').map(({ effort }) => effort)).toEqual(efforts(proxy));
}

describe('a change of effort keeps the cache and the thinking', () => {
  test.each(WIRES)('in $name, across steps, a restart and another model', async (wire) => {
    const proxy = await startProxy({ anthropic: { reads: (reader, author) => reader === author || reader === FABLE } });
    const client = agent(proxy, { wire });
    await client.say('Fix the crash');
    proxy.claude.next(READ);
    await client.say(HARD);
    await proxy.restart();
    await client.report();
    await client.say(PLAIN);
    await client.say('Plan the next release');
    await client.say('tier:sonnet Fix the last crash');
    await client.say('Review the diff');
    expect(efforts(proxy)).toEqual(['medium', 'high', 'high', 'medium', 'high', 'medium', 'high']);
    expectNothingLost(proxy);
    await expectTrueRecords(proxy);
  });

  test('a conversation with one effort on each model needs no message', async () => {
    const proxy = await startProxy();
    const client = agent(proxy);
    for (const words of ['Plan the cache', 'Yes, go ahead', 'Review the diff']) await client.say(words);
    expect(efforts(proxy)).toEqual(['high', 'medium', 'high']);
    expect(proxy.claude.calls.flatMap(effortMessages)).toEqual([]);
    expect(proxy.claude.calls.flatMap(({ headers }) => headers['anthropic-beta'] ?? [])).toEqual([]);
  });

  test('a handover in the middle of a turn gets its own effort', async () => {
    const proxy = await startProxy();
    const client = agent(proxy);
    await client.say(HARD);
    await client.say(PLAIN);
    proxy.claude.next(EDIT);
    await client.say('Plan the cache');
    expect((await client.report()).model).toBe(SONNET);
    expect(efforts(proxy)).toEqual(['high', 'medium', 'high', 'medium']);
    expectNothingLost(proxy);
  });

  test('a retry and a fallback send it once, in the same place', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: SESSION });
    await client.say('Fix the crash');
    proxy.claude.next({ status: 413, error: 'No.' }, { status: 529 }, { status: 529 });
    await client.say(HARD);
    expect((await client.send()).model).not.toBe(SONNET);
    await client.say('tier:sonnet go on');
    expect(proxy.claude.calls.slice(1, 5).map(effortMessages)).toEqual(Array(4).fill(['high']));
    expect(efforts(proxy)).toEqual(['medium', 'high', 'medium']);
    expectNothingLost(proxy);
  });

  test('it is stored before it is sent, so an answer that was cut off keeps its thinking', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: SESSION });
    await client.say('Fix the crash');
    proxy.claude.next({ text: 'Half', stallAfter: 'content' });
    const response = await client.type(HARD).request();
    const other = agent(proxy, { headers: SESSION });
    other.history = [...client.history, { role: 'assistant', content: proxy.claude.calls[1].content }];
    await other.say(PLAIN);
    await response.body.cancel();
    expect([proxy.claude.rejections, proxy.claude.calls[2].thinkingRead]).toEqual([[], 2]);
  });

  test('a compaction reads the cache, and the work goes on at its effort', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: SESSION, body: { output_config: { effort: 'medium' } } });
    await client.say('Fix the crash');
    client.options.body = { output_config: { effort: 'low' } };
    await client.say(PLAIN);
    await client.say('Your task is to create a detailed summary of the conversation');
    expectNothingLost(proxy);
    client.history = [];
    proxy.claude.next(READ);
    await client.say('This session is being continued from a previous conversation. The crash is half fixed.');
    await client.report();
    expect(efforts(proxy)).toEqual(['medium', 'low', 'low', 'low', 'low']);
    expect([proxy.claude.rejections, proxy.claude.calls[4].thinkingRead]).toEqual([[], 1]);
  });

  test('tool results alone cannot change it, and the record says so', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire: chatWire, body: { reasoning_effort: 'high' } });
    proxy.claude.next(READ);
    await client.say('Fix the crash');
    client.options.body = { reasoning_effort: 'low' };
    await client.report();
    expect((await proxy.last()).attempts[0].notes).toContain('effort stays high until the next input');
    await client.say(PLAIN);
    expect(efforts(proxy)).toEqual(['high', 'high', 'low']);
    expectNothingLost(proxy);
    await expectTrueRecords(proxy);
  });
});

describe('what cannot take an effort message never gets one', () => {
  test.each(
    WIRES.flatMap((wire) => ['claude-opus-4-8', 'claude-sonnet-5', SMALL].map((opus) => [wire.name, opus, wire])),
  )('in %s, %s between two turns that have one', async (_, opus, wire) => {
    const proxy = await startProxy({ settings: { tiers: { opus } } });
    const client = agent(proxy, { wire });
    for (const words of ['Fix the crash', HARD, 'tier:opus go on', 'tier:opus go on', 'tier:sonnet go on'])
      await client.say(words);
    await client.say('tier:opus go on');
    await client.say(`tier:sonnet ${HARD}`);
    expect([proxy.claude.rejections, proxy.host.rejections]).toEqual([[], []]);
    const calls = [...proxy.claude.calls, ...proxy.host.calls];
    const others = calls.filter(({ body }) => body.model === opus);
    expect(others.map(effortMessages)).toEqual([[], [], []]);
    expect(others.map(({ headers }) => headers['anthropic-beta'])).toEqual([undefined, undefined, undefined]);
    const own = calls.filter(({ body }) => body.model === SONNET);
    expect(own.map(({ effort, thinkingRead }) => `${effort} ${thinkingRead}`)).toEqual([
      'medium 0',
      'high 1',
      'medium 2',
      'high 3',
    ]);
  });

  test('a model without them keeps its effort while its cache is warm, unless the person changes it', async () => {
    let now = Date.now();
    const settings = { tiers: { sonnet: 'claude-sonnet-5' } };
    const proxy = await startProxy({ settings, clock: { now: () => now } });
    const client = agent(proxy, { wire: chatWire, body: { reasoning_effort: 'high' } });
    await client.say('Fix the crash');
    await client.say('Add a flag. Done when the tests pass.');
    now += 6 * 60_000;
    await client.say('Add another flag. Done when the tests pass.');
    client.options.body = { reasoning_effort: 'low' };
    await client.say(PLAIN);
    expect(efforts(proxy)).toEqual(['high', 'high', 'medium', 'low']);
    await expectTrueRecords(proxy);
  });

  test('nor does a request with thinking off', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { model: HAIKU });
    for (const [effort, type] of [
      ['low', 'adaptive'],
      ['high', 'adaptive'],
      ['medium', 'disabled'],
      ['low', 'adaptive'],
    ]) {
      client.options.body = { output_config: { effort }, thinking: { type } };
      await client.say('Go on');
    }
    expect([efforts(proxy), proxy.claude.rejections]).toEqual([['low', 'high', 'medium', 'low'], []]);
    expect(proxy.claude.calls[3].thinkingRead).toBe(2);
  });

  test('an error with another cause reaches the client, and costs the conversation nothing', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: SESSION });
    await client.say('Fix the crash');
    const invalid = { status: 400, error: 'metadata.user_id: String is too long' };
    proxy.claude.next(invalid, invalid);
    expect(await client.say(HARD)).toMatchObject({ status: 400, error: invalid.error });
    await client.send();
    expect(efforts(proxy)).toEqual(['medium', 'high']);
    expectNothingLost(proxy);
  });

  test.each([
    'messages.3.output_config: Extra inputs are not permitted',
    'messages: Unexpected role "system".',
    'invalid beta flag',
  ])('a relay that rejects one with %j is asked again without it, and gets no more', async (error) => {
    const proxy = await startProxy();
    proxy.claude.respond = (body) => (effortMessages({ body }).length > 0 ? { status: 400, error } : undefined);
    const client = agent(proxy);
    for (const words of ['Fix the crash', HARD, PLAIN]) expect((await client.say(words)).model).toBe(SONNET);
    expect(proxy.claude.calls.map(({ status }) => status)).toEqual([200, 400, 200, 200]);
    expect([efforts(proxy)[1], proxy.claude.calls[3].thinkingRead]).toEqual(['high', 2]);
  });
});

describe("the client's effort", () => {
  const BODIES = {
    messages: (effort) => ({ output_config: { effort } }),
    chat: (effort) => ({ reasoning_effort: effort }),
    responses: (effort) => ({ reasoning: { effort } }),
    gemini: (thinkingLevel) => ({ generationConfig: { thinkingConfig: { thinkingLevel } } }),
  };

  test.each(WIRES)("in $name, outranks the rule's once it has changed", async (wire) => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire, body: BODIES[wire.name]('medium') });
    await client.say('Plan the cache');
    await client.say('Plan the queue');
    client.options.body = BODIES[wire.name]('low');
    await client.say('Plan the store');
    await proxy.restart();
    await client.say('Plan the index');
    expect(efforts(proxy)).toEqual(['high', 'high', 'low', 'low']);
    expectNothingLost(proxy);
  });

  test.each([
    ['auto', 'high', ['high', 'low', 'low', 'high']],
    ['auto', undefined, ['high', 'low', 'low', 'max']],
    ['auto', 'max', ['high', 'low', 'low', 'max']],
    [FABLE, 'high', ['medium', 'low', 'low', 'max']],
  ])('inside messages, asking for %s under a cap of %s', async (model, maxEffort, expected) => {
    const proxy = await startProxy({ settings: { routing: { maxEffort } } });
    const client = agent(proxy, { model, headers: CLAUDE_CODE, body: BODIES.messages('medium') });
    for (const effort of ['medium', 'low', undefined, 'max']) {
      client.type('Plan the cache');
      if (effort) client.history.push(setEffort(effort, 'Note'));
      await client.send();
    }
    expect(efforts(proxy)).toEqual(expected);
    expectNothingLost(proxy);
    await expectTrueRecords(proxy);
  });

  test('a change at the top level counts although an older message sets an effort', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: CLAUDE_CODE, body: BODIES.messages('medium') });
    client.type('Plan the cache').history.push(setEffort('medium', 'Note'));
    await client.send();
    client.options.body = BODIES.messages('low');
    await client.say('Plan the queue');
    expect(efforts(proxy)).toEqual(['high', 'low']);
  });

  test("a default that changes with the model's name is no choice", async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { model: OPUS, body: BODIES.messages('medium') });
    await client.say('Fix the crash');
    Object.assign(client.options, { model: 'auto', body: BODIES.messages('low') });
    await client.say('Plan the cache');
    expect(efforts(proxy)).toEqual(['medium', 'high']);
  });

  test('a pinned client of another dialect keeps its cache when it changes', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire: responsesWire, model: OPUS, body: BODIES.responses('low') });
    await client.say('Fix the crash');
    client.options.body = BODIES.responses('xhigh');
    await client.say(PLAIN);
    expect(efforts(proxy)).toEqual(['low', 'xhigh']);
    expectNothingLost(proxy);
  });

  test("a pinned client's own message stays between an answer and the next turn, with or without content", async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { model: OPUS, headers: CLAUDE_CODE, system: SYSTEM });
    await client.say('Fix the crash');
    for (const message of [setEffort('low'), { role: 'system', output_config: { effort: 'max' } }]) {
      client.history.push(message);
      await client.say(PLAIN);
    }
    expect(efforts(proxy)).toEqual(['medium', 'low', 'max']);
    const roles = proxy.claude.calls[2].body.messages.map(({ role }) => role);
    expect(roles.join(' ')).toBe('user assistant system user assistant system user');
    expectNothingLost(proxy);
  });
});

describe('plain words', () => {
  test('pin the whole turn and no more, and stay in the prompt', async () => {
    const proxy = await startProxy();
    const client = agent(proxy);
    proxy.claude.next(EDIT);
    const first = await client.say('Fix the crash. Ask Fable.');
    expect([first.model, first.header('rule'), (await client.report()).model]).toEqual([FABLE, 'pinned', FABLE]);
    expect(JSON.stringify(proxy.claude.calls[0].body.messages)).toContain('Fix the crash. Ask Fable.');
    expect((await client.say(PLAIN)).model).toBe(SONNET);
  });

  test.each([
    ['Plan the cache, and use opus for this', {}, OPUS, 'high'],
    ['Fix the crash. Use opus for this.', { body: { output_config: { effort: 'max' } } }, OPUS, 'high'],
    ['Fix the crash. Ultrathink.', {}, SONNET, 'max'],
    ['Fix the crash in the ticket below.\n\nIt hangs. Use opus for this. Ultrathink.', {}, SONNET, 'medium'],
    ['tier:sonnet Fix the crash. Use opus for this.', {}, SONNET, 'medium'],
    ['Fix the crash. Use opus for this. Ultrathink.', { model: SONNET }, SONNET, 'medium'],
    [
      'Fix the crash. Use opus for this. Ultrathink.',
      { headers: { ...SESSION, 'x-claude-code-agent-id': 'child' } },
      SONNET,
      'medium',
    ],
  ])('%j with %j goes to %s at %s', async (words, options, model, effort) => {
    const proxy = await startProxy();
    expect([(await agent(proxy, options).say(words)).model, ...efforts(proxy)]).toEqual([model, effort]);
  });

  test('reach no further than a routing.maxEffort that is set, and never lower the effort', async () => {
    const proxy = await startProxy({ settings: { routing: { maxEffort: 'xhigh' } } });
    await agent(proxy).say('Fix the crash. Ultrathink.');
    await agent(proxy, { body: { output_config: { effort: 'xhigh' } } }).say(HARD);
    expect(efforts(proxy)).toEqual(['xhigh', 'xhigh']);
  });

  test.for([
    [['medium', 'high', 'medium'], 'high'],
    [[undefined, 'high', 'medium'], 'high'],
    [['medium', 'high', 'low'], 'low'],
  ])("that raise the agent's own effort for one turn, as in %j, leave a later plan at %s", async ([sent, expected]) => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: SESSION });
    const messages = ['Fix the crash', 'Fix the hang. Ultrathink.', 'Design the architecture of the billing service'];
    for (const [index, effort] of sent.entries()) {
      client.options.body = { output_config: { effort } };
      if (effort) await client.say(messages[index]);
    }
    expect(efforts(proxy).slice(-2)).toEqual(['max', expected]);
  });

  test('that name a tier whose cap is spent step down', async () => {
    const proxy = await startProxy({ settings: { budgets: { tierDailyUsd: { fable: 0.0001 } } } });
    expect((await agent(proxy).say('Fix the crash. Ask Fable.')).model).toBe(OPUS);
  });

  test('that name a tier which is not set up are routed, with the reason', async () => {
    const proxy = await startProxy({ settings: { tiers: { opus: SMALL } }, env: { HOST_KEY: undefined } });
    expect((await agent(proxy).say('Fix the crash. Use opus for this.')).model).toBe(SONNET);
    expect((await proxy.last()).reasons).toContain('the message asks for the opus tier, which is not set up');
  });
});
