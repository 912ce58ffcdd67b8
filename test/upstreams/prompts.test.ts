// Thinking, parameters, the cache and the route: what must hold of the prompt that goes upstream.
import { describe, expect, test } from 'vitest';
import { agent, chatWire, extendsPrompt, geminiWire, messagesWire, SYSTEM, WIRES } from '../support/clients.ts';
import { calling, forcing, historyIn, result, sentTo, UPSTREAMS, user } from '../support/histories.ts';
import { FABLE, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const NOISE = 'Review the architecture, plan the migration and audit security. '.repeat(400);
const nonce = (value) => `x-anthropic-billing-header: cc_version=1; cch=${value};`;
const markersIn = (body) => JSON.stringify(body).match(/"cache_control":\{.*?\}/g) ?? [];

describe.each(WIRES)('$name', (wire) => {
  test("another model's reasoning is not sent to Claude, and its text is", async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire, model: SONNET });
    client.history.push(
      ...historyIn(wire, [user('Go'), { role: 'assistant', thinking: 'try the loop first', text: 'Done.' }]),
    );
    await client.say('And now?');
    expect(proxy.claude.calls.map(({ body }) => body.messages[1].content)).toEqual([[{ type: 'text', text: 'Done.' }]]);
  });

  test('a turn with another skill leaves the system prompt, and so the thinking, as it was', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { wire, model: 'claude-fable-5-1' });
    const skills = [await client.say('Review this code'), await client.say('Write a poem')].map(({ header }) =>
      header('skill'),
    );
    const [first, second] = proxy.claude.calls;
    expect(skills[0]).not.toBe(skills[1]);
    expect([second.status, second.thinkingRead, extendsPrompt(first.body, second.body)]).toEqual([200, 1, true]);
  });

  test.each(['reasoning_content', 'openrouter'])('a provider gets its reasoning back (%s)', async (reasoning) => {
    const proxy = await startProxy({ openai: { reasoning } });
    proxy.host.next({ thinking: 'need the file', calls: [{ name: 'read' }] });
    const client = agent(proxy, { wire, model: SMALL });
    await client.say('Fix the bug');
    expect([(await client.report()).stop, proxy.host.rejections]).toEqual(['done', []]);
    const answer = sentTo(proxy, 'host').messages.at(-2);
    expect(answer.reasoning_content ?? answer.reasoning_details[0].text).toBe('need the file');
  });

  test('sampling parameters are adapted to each attempt, a fallback included', async () => {
    const proxy = await startProxy({ settings: { tiers: { cheap: SMALL } } });
    const body =
      wire === geminiWire ? { generationConfig: { temperature: 0.2, topP: 0.9 } } : { temperature: 0.2, top_p: 0.9 };
    proxy.host.next({ refuse: true });
    expect(await agent(proxy, { wire, model: 'cheap', body }).say('Go')).toMatchObject({ stop: 'done', model: SONNET });
    expect(sentTo(proxy, 'host')).toMatchObject({ temperature: 0.2, top_p: 0.9 });
    expect((await proxy.last()).attempts[1].notes).toEqual(['temperature dropped', 'top_p dropped']);
  });

  test.each([
    ['read', 'the tool read'],
    [undefined, 'one of the tools'],
  ])('a forced choice (%s) is an instruction for a model that cannot be forced', async (name, words) => {
    const proxy = await startProxy();
    await agent(proxy, { wire, model: 'claude-fable-5-1', body: forcing(wire, name) }).say('Go');
    const { tool_choice, messages } = sentTo(proxy, 'claude');
    expect([tool_choice, messages[0].content.at(-1).text]).toEqual([
      { type: 'auto' },
      `Answer this message by calling ${words}.`,
    ]);
    expect((await proxy.last()).attempts).toMatchObject([
      { outcome: 'ok', notes: ['forced tool_choice turned into an instruction'] },
    ]);
  });

  // A Messages upstream removes the line itself.
  test.each(UPSTREAMS.filter(({ at }) => at === 'host' || wire !== messagesWire))(
    'a nonce line anywhere in the system prompt does not reach $at',
    async ({ model, at }) => {
      const proxy = await startProxy();
      for (const system of [
        `${nonce('aaaaa')}\nOne.\nTwo.`,
        `${nonce('bbbbb')}\r\nOne.\nTwo.`,
        `One.\n${nonce('ccccc')}\nTwo.`,
      ]) {
        await agent(proxy, { wire, model, system }).say('Fix the bug');
      }
      const prompts = proxy[at].calls.map(({ body }) => JSON.stringify(body));
      expect(new Set(prompts).size).toBe(1);
      expect(prompts[0]).toContain('"One.\\nTwo.');
    },
  );

  test('an old tool result does not decide the route', async () => {
    const proxy = await startProxy();
    const routes = [];
    for (const output of ['ok', NOISE]) {
      const client = agent(proxy, { wire, headers: { 'x-tiergate-conversation': `c${output.length}` } });
      client.history.push(
        ...historyIn(wire, [user('Go'), calling('c1'), result('c1', output), { role: 'assistant', text: 'Done.' }]),
      );
      const { header } = await client.say('What day comes after Monday?');
      routes.push([header('model'), header('skill')]);
    }
    expect(routes[1]).toEqual(routes[0]);
    expect(routes[0][0]).not.toMatch(/fable|opus/);
  });

  test.each([
    [FABLE, []],
    [OPUS, [{ refuse: true }]],
  ])('a tool loop stays on %s with its contract, whatever the results say', async (model, before) => {
    const proxy = await startProxy();
    proxy.claude.next(...before);
    proxy.claude.respond = () => ({ calls: [{ name: 'read' }] });
    const client = agent(proxy, { wire });
    const trace = 'TypeError: x is undefined\n    at run (a.ts:1:1)\n'.repeat(300);
    const answers = [
      await client.say('Plan the new architecture'),
      await client.report('ok'),
      await client.report(trace),
    ];
    expect(answers.map(({ header }) => `${header('model')} ${header('skill')}`)).toEqual(
      Array(3).fill(`${model} plan`),
    );
  });
});

test.each(UPSTREAMS)('a nonce block that changes leaves the conversation as it was for $at', async ({ model, at }) => {
  const proxy = await startProxy();
  const client = agent(proxy, { model });
  const conversations = new Set();
  for (const value of ['aaaaa', 'bbbbb']) {
    client.options.body = { system: [nonce(value), SYSTEM].map((text) => ({ type: 'text', text })) };
    const { body } = client.options;
    await agent(proxy, { model, body, headers: { 'x-claude-code-session-id': 's' } }).say('Fix the bug');
    conversations.add((await proxy.last()).conversation);
    if (at === 'claude') expect(sentTo(proxy, at).system[0]).toEqual(body.system[0]);
  }
  const [first, second] = proxy[at].calls.map(({ body }) => JSON.stringify(body).replace(/cch=\w+/, ''));
  expect([second, conversations.size, first.includes('billing')]).toEqual([first, 1, at === 'claude']);
});

describe('cache markers', () => {
  const marked = (text, ttl?) => [{ type: 'text', text, cache_control: { type: 'ephemeral', ttl } }];
  const turns = (...ttls) =>
    ttls.flatMap((ttl, index) => [
      { role: 'assistant', content: 'Yes?' },
      { role: 'user', content: marked(`Fix bug ${index}`, ttl) },
    ]);

  test.each([
    ['one-hour markers keep their length, and ours after them match', ['1h', '1h'], ['1h', '1h', '1h']],
    ['more than four are cut to four', Array(6).fill(undefined), Array(4).fill('5m')],
    ['a long one after a short one is shortened', [undefined, '1h'], ['5m', '5m', '5m']],
  ])('%s', async (_, ttls, expected) => {
    const proxy = await startProxy();
    for (const wire of [messagesWire, chatWire]) {
      const client = agent(proxy, { wire, model: SONNET, headers: { 'x-tiergate-conversation': wire.name } }).type(
        'Hello',
      );
      client.history.push(...turns(...ttls));
      expect([(await client.send()).stop, proxy.claude.rejections]).toEqual(['done', []]);
      const body = sentTo(proxy, 'claude');
      expect(markersIn(body).map((marker) => (marker.includes('1h') ? '1h' : '5m'))).toEqual(expected);
      expect(body.messages.at(-1).content[0].cache_control).toBeDefined();
    }
  });
});

test('a prefill loses its last spaces, or becomes a request to continue where thinking is on', async () => {
  const proxy = await startProxy();
  for (const thinking of [undefined, { type: 'enabled', budget_tokens: 2000 }]) {
    const client = agent(proxy, { model: 'claude-haiku-4-5', body: { thinking } }).type('Why?');
    client.history.push({ role: 'assistant', content: 'Because ' });
    expect((await client.send()).stop).toBe('done');
  }
  const [plain, thinking] = proxy.claude.calls.map(({ body }) => body.messages.at(-1));
  expect([plain.content[0].text, thinking.role]).toEqual(['Because', 'user']);
});
