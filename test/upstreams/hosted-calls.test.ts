import { describe, expect, test } from 'vitest';
import { agent, CLIENTS, chatWire, extendsPrompt, messagesWire, WIRES } from '../support/clients.ts';
import { FABLE, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const search = (id = 'srvtoolu_1') => ({ type: 'server_tool_use', id, name: 'web_search', input: { query: 'lts' } });
const found = (id = 'srvtoolu_1') => ({ type: 'web_search_tool_result', tool_use_id: id, content: [] });
const EDIT = [{ name: 'edit', input: { path: 'a.ts' } }];
const READ = [{ name: 'read', input: { path: 'a.ts' } }];
const SEARCH_TOOLS = {
  messages: { type: 'web_search_20250305', name: 'web_search', max_uses: 3 },
  responses: { type: 'web_search' },
  gemini: { googleSearch: {} },
};

/** A client whose requests offer its dialect's hosted search. */
function searcher(proxy, options = {}) {
  const { wire = messagesWire, body: more } = options;
  const body = (plain) =>
    wire === chatWire
      ? { ...plain, ...more, web_search_options: {} }
      : { ...plain, ...more, tools: [...plain.tools, SEARCH_TOOLS[wire.name]] };
  return agent(proxy, { headers: { 'x-tiergate-conversation': 'one' }, ...options, body });
}

const sent = (proxy) => proxy.claude.calls.map(({ body }) => body);
const typesIn = ({ content }) => content.map(({ type }) => type);
const json = JSON.stringify;

describe.each(WIRES)('$name: a search that waits for tool results', (wire) => {
  test('is resumed after a fallback, whose contract goes inside the result and stays there', async () => {
    const proxy = await startProxy();
    proxy.claude.next({ blocks: [search()], calls: EDIT }, { blocks: [found()], calls: READ });
    const client = searcher(proxy, { wire });
    expect((await client.say('Plan the storage layer')).model).toBe(FABLE);
    expect(await client.report('edited')).toMatchObject({ model: SONNET, stop: 'calls' });
    await proxy.restart();
    expect((await client.report()).stop).toBe('done');

    const [, second, third] = sent(proxy);
    expect(typesIn(second.messages[1])).toContain('server_tool_use');
    expect(typesIn(second.messages[2])).toEqual(['tool_result']);
    expect(json(second.messages[2])).toMatch(/edited.*contract/);
    expect([extendsPrompt(second, third), proxy.claude.rejections]).toEqual([true, []]);
  });

  test('is dropped when a person speaks, also after a request that failed with a contract in it', async () => {
    const proxy = await startProxy();
    proxy.claude.next({ blocks: [search()], calls: EDIT }, { status: 400, error: 'No.' });
    const client = searcher(proxy, { wire });
    await client.say('Plan the storage layer');
    expect((await client.report()).error).toContain('No.');
    expect((await client.say('Stop, and fix the crash')).stop).toBe('done');
    expect((await proxy.last()).attempts[0].notes).toContain('a hosted tool call that cannot be resumed was dropped');
    expect((await client.say('Fix the other crash')).stop).toBe('done');

    const [, , third, fourth] = sent(proxy);
    expect(json(third)).not.toContain('srvtoolu_1');
    expect(third.messages.at(-1).content[0].text).toBe('Stop, and fix the crash');
    expect([extendsPrompt(third, fourth), proxy.claude.rejections]).toEqual([true, []]);
  });

  test('is dropped once another vendor has answered in its place', async () => {
    const proxy = await startProxy();
    proxy.claude.next({ blocks: [search()], calls: READ });
    proxy.host.next({ calls: READ });
    const client = searcher(proxy, { wire, model: SONNET });
    await client.say('Fix the crash');
    client.options.model = SMALL;
    await client.report();
    client.options.model = SONNET;
    expect([(await client.report()).stop, proxy.claude.rejections, proxy.host.rejections]).toEqual(['done', [], []]);
  });
});

describe('a pending hosted call', () => {
  test('outlasts the instruction that emulates JSON mode, and a later system message', async () => {
    const proxy = await startProxy();
    proxy.claude.next({ blocks: [search()], calls: READ });
    const client = searcher(proxy, { wire: chatWire, body: { response_format: { type: 'json_object' } } });
    await client.say('Fix the crash');
    client.history.push(...chatWire.results([{ ...client.lastCalls[0], text: '' }]));
    client.history.push({ role: 'system', content: 'Be brief.' });
    expect([(await client.send()).stop, proxy.claude.rejections]).toEqual(['done', []]);
    expect(json(sent(proxy)[1].messages)).toMatch(/srvtoolu_1.*Be brief/);
    expect(json(sent(proxy)[1].messages.at(-1))).toContain('one JSON object');
  });

  test('is dropped when its tool is no longer offered, and so is a result that has lost its call', async () => {
    const proxy = await startProxy();
    const client = agent(proxy).type('Fix the crash');
    client.history.push({ role: 'assistant', content: [found('srvtoolu_0'), search()] });
    expect([(await client.send()).stop, proxy.claude.rejections]).toEqual(['done', []]);
    expect(json(sent(proxy))).not.toContain('srvtoolu');
  });

  describe('of code that calls tools', () => {
    const code = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'code_execution', input: { code: 'edit()' } };
    const caller = { type: 'code_execution_20260120', tool_id: 'srvtoolu_1' };
    const call = (id) => ({ type: 'tool_use', id, name: 'edit', input: { path: 'a.ts' }, caller });
    const ended = { type: 'code_execution_tool_result', tool_use_id: 'srvtoolu_1', content: {} };
    const body = (plain) => ({
      ...plain,
      tools: [...plain.tools, { type: 'code_execution_20260120', name: 'code_execution' }],
    });

    async function running() {
      const proxy = await startProxy();
      proxy.claude.next({ blocks: [code, call('a')], stop: 'tool_use' }, { blocks: [call('b')], stop: 'tool_use' });
      const client = agent(proxy, { body });
      await client.say('Plan the storage layer');
      expect((await client.report('{"rows":1}')).model).toBe(SONNET);
      return { proxy, client };
    }

    test('gets its data unchanged, and the contract waits until the code has ended', async () => {
      const { proxy, client } = await running();
      proxy.claude.next({ blocks: [ended], calls: READ });
      await client.report('{"rows":2}');
      await client.report();
      const [, second, third, fourth] = sent(proxy);
      expect([2, 4].map((at) => fourth.messages[at].content.map(({ content }) => content))).toEqual([
        ['{"rows":1}'],
        ['{"rows":2}'],
      ]);
      expect(json(fourth.messages.at(-1))).toContain('contract');
      expect([extendsPrompt(second, third), extendsPrompt(third, fourth)]).toEqual([true, true]);
      expect(proxy.claude.rejections).toEqual([]);
    });

    test('can be interrupted', async () => {
      const { proxy, client } = await running();
      expect((await client.say('Stop, and fix the crash')).stop).toBe('done');
      expect(json(sent(proxy).at(-1))).not.toContain('srvtoolu_1');
    });
  });
});

describe('a paused turn', () => {
  const PAUSES = [
    { blocks: [{ type: 'text', text: 'Looking. ' }, search()], stop: 'pause_turn' },
    { blocks: [found(), search('srvtoolu_2')], stop: 'pause_turn' },
  ];
  const END = { blocks: [found('srvtoolu_2')], text: 'It is 24.', calls: READ };

  test.each(CLIENTS.filter(({ wire }) => wire !== messagesWire))(
    'is continued for $label, and each call is on record',
    async ({ wire, stream }) => {
      const proxy = await startProxy();
      proxy.claude.next(...PAUSES, END);
      const client = searcher(proxy, { wire, stream });
      expect(await client.say('Fix the crash')).toMatchObject({ text: 'Looking. It is 24.', stop: 'calls' });
      const { attempts, costUsd } = await proxy.last();
      expect(attempts.map(({ outcome }) => outcome)).toEqual(['ok', 'ok', 'ok']);
      expect(costUsd).toBeCloseTo(proxy.claude.billedUsd(), 8);

      await client.report();
      const { body, thinkingRead } = proxy.claude.calls[3];
      expect(body.messages[1].content).toEqual(proxy.claude.calls.slice(0, 3).flatMap(({ content }) => content));
      expect([thinkingRead, proxy.claude.rejections]).toEqual([3, []]);
    },
  );

  test('goes back to a Messages client, which continues it itself', async () => {
    const proxy = await startProxy();
    proxy.claude.next(...PAUSES, END);
    const client = searcher(proxy, { stream: false, headers: {} }).type('Fix the crash');
    for (const _ of PAUSES) {
      const paused = await client.send();
      expect(paused.raw).toContain('pause_turn');
      client.history.push(...paused.items);
    }
    expect([(await client.send()).stop, proxy.claude.rejections]).toEqual(['calls', []]);
    expect(proxy.claude.calls[2].thinkingRead).toBe(2);
  });

  test("reports the tokens of all its calls, which share the client's output limit", async () => {
    const proxy = await startProxy();
    proxy.claude.next(...[...PAUSES, END].map((reply) => ({ ...reply, usage: { output_tokens: 1000 } })));
    const { raw } = await searcher(proxy, { wire: chatWire, stream: false, body: { max_tokens: 5000 } }).say('Fix it');
    expect(sent(proxy).map(({ max_tokens }) => max_tokens)).toEqual([5000, 4000, 3000]);
    expect(JSON.parse(raw).usage.completion_tokens).toBe(3000);
  });

  test('ends as cut off if it never stops pausing, and the conversation goes on', async () => {
    const proxy = await startProxy();
    proxy.claude.respond = () => {
      const round = proxy.claude.calls.length;
      return { blocks: [...(round > 1 ? [found(`s${round - 1}`)] : []), search(`s${round}`)], stop: 'pause_turn' };
    };
    const client = searcher(proxy, { wire: chatWire });
    expect([(await client.say('Fix the crash')).stop, proxy.claude.calls.length]).toEqual(['length', 6]);
    proxy.claude.respond = () => ({});
    expect([(await client.say('Fix it without searching')).stop, proxy.claude.rejections]).toEqual(['done', []]);
  });

  test('is not continued past a cap, and keeps what was paid for', async () => {
    const proxy = await startProxy({ settings: { budgets: { dailyUsd: 5 } } });
    proxy.claude.next({ ...PAUSES[0], usage: { input_tokens: 2_500_000 } });
    const answer = await searcher(proxy, { wire: chatWire }).say('Fix the crash');
    expect([answer.stop, proxy.claude.calls.length]).toEqual(['length', 1]);
    expect(answer.text).toMatch(/^Looking\. .*daily/s);
  });

  test('reports the error when its continuation fails', async () => {
    const proxy = await startProxy();
    proxy.claude.next(PAUSES[0], { status: 400, error: 'No.' });
    const answer = await searcher(proxy, { wire: chatWire }).say('Fix the crash');
    expect(answer).toMatchObject({ text: 'Looking. ', stop: undefined, error: expect.stringContaining('No.') });
  });
});
