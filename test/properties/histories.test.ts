import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { agent, chatWire, extendsPrompt, TOOLS, WIRES } from '../support/clients.ts';
import { forcing, historyIn, UPSTREAMS, user } from '../support/histories.ts';
import { FABLE, HAIKU, SMALL, SONNET, startProxy } from '../support/proxy.ts';
import { history, text, toolName, tools } from './arbitraries.ts';
import { anyOf, assertProperty, ROOMY } from './check.ts';

const MODELS = { claude: [SONNET, FABLE, HAIKU, 'claude-haiku-4-5'], host: [SMALL] };

describe.each(UPSTREAMS)('to $at', ({ at }) => {
  const options = fc.record({
    wire: anyOf(WIRES),
    model: fc.constantFrom(...MODELS[at]),
    stream: fc.boolean(),
    system: text,
    tools,
  });

  async function clients() {
    const proxy = await startProxy(ROOMY);
    let conversations = 0;
    const clientFor = (given, items) => {
      proxy[at].reset();
      const client = agent(proxy, { ...given, headers: { 'x-tiergate-conversation': `c${conversations++}` } });
      client.history.push(...historyIn(given.wire, items));
      return client;
    };
    return { upstream: proxy[at], clientFor };
  }

  test('any history becomes a request that is accepted, the same one every time', async () => {
    const { upstream, clientFor } = await clients();
    const forced = fc.option(fc.option(toolName, { nil: undefined }), { freq: 2 });
    const cases = fc.tuple(options, history, forced).filter(([{ wire }, items]) => historyIn(wire, items).length > 0);
    await assertProperty(cases, 60, async ([given, items, choice]) => {
      const bodies = [];
      for (const _ of [1, 2]) {
        const client = clientFor({ ...given, body: choice === null ? {} : forcing(given.wire, choice) }, items);
        expect([(await client.send()).stop, upstream.rejections]).toEqual(['done', []]);
        bodies.push(JSON.stringify(upstream.calls[0].body));
      }
      expect(bodies[1]).toBe(bodies[0]);
    });
  });

  test('what follows an answer never changes what was sent before it', async () => {
    const { upstream, clientFor } = await clients();
    // A Chat client's own messages go to a host until one needs repair, and from then on they are written afresh.
    const translated = options.filter(({ wire }) => at !== 'host' || wire.name !== chatWire.name);
    await assertProperty(fc.tuple(translated, history, history), 40, async ([given, earlier, later]) => {
      const client = clientFor(given, [...earlier, user('Fix the bug')]);
      upstream.next({ text: 'Which one?' });
      await client.send();
      client.history.push(...historyIn(given.wire, [user('The first'), ...later]));
      expect([(await client.send()).stop, upstream.rejections]).toEqual(['done', []]);
      const [first, second] = upstream.calls.map(({ body }) => body);
      expect(extendsPrompt(first, second)).toBe(true);
    });
  });
});

test('any order of hosted calls, late results and notes is accepted, and what was answered never changes', async () => {
  const proxy = await startProxy(ROOMY);
  const words = (text) => ({ type: 'text', text });
  const reminder = words('<system-reminder>Be brief.</system-reminder>');
  const search = (id) => ({ type: 'server_tool_use', id, name: 'web_search', input: {} });
  const found = (id) => ({ type: 'web_search_tool_result', tool_use_id: id, content: [] });
  const call = (id) => ({ type: 'tool_use', id, name: 'read', input: {} });
  const result = (id, status?) => ({ type: 'tool_result', tool_use_id: id, content: 'done', status });
  /** Each takes its own index, and refers to the one or two messages before it. */
  const kinds = [
    (at) => ({ role: 'assistant', content: [search(`s${at}`), call(`c${at}`)] }),
    (at) => ({ role: 'assistant', content: [search(`s${at}`)] }),
    (at) => ({ role: 'assistant', content: [found(`s${at - 2}`), call(`c${at}`)] }),
    (at) => ({ role: 'assistant', content: [found(`s${at - 1}`)] }),
    () => ({ role: 'assistant', content: 'Done.' }),
    (at) => ({ role: 'user', content: [result(`c${at - 1}`)] }),
    (at) => ({ role: 'user', content: [result(`c${at - 1}`, 'running'), reminder] }),
    (at) => ({ role: 'user', content: [reminder, result(`c${at - 3}`)] }),
    () => ({ role: 'user', content: [reminder] }),
    () => ({ role: 'user', content: 'Fix the crash' }),
    () => ({ role: 'system', content: 'Be careful.' }),
  ];
  const tools = [
    { name: 'read', input_schema: TOOLS[0].parameters },
    { type: 'web_search_20250305', name: 'web_search', max_uses: 1 },
    { type: 'wait_20261101', name: 'wait' },
  ];
  let conversations = 0;
  await assertProperty(fc.array(fc.constantFrom(...kinds), { minLength: 1, maxLength: 8 }), 60, async (chosen) => {
    proxy.claude.reset();
    const headers = { 'x-tiergate-conversation': `c${conversations++}` };
    const client = agent(proxy, { model: SONNET, headers, body: { tools } }).type('Fix the bug');
    client.history.push(...chosen.map((kind, at) => kind(at)));
    proxy.claude.respond = ({ messages }) => {
      const blocks = messages.flatMap(({ content }) => content);
      const isPending = ({ type, id }) =>
        type === 'server_tool_use' && !blocks.some((block) => block.tool_use_id === id);
      return { blocks: blocks.filter(isPending).map(({ id }) => found(id)), text: 'Done.', thinking: false };
    };
    const endsInAnswer = client.history.at(-1).role === 'assistant';
    await client.send();
    expect([(await client.say('Fix the next')).stop, proxy.claude.rejections]).toEqual(['done', []]);
    const [first, second] = proxy.claude.calls.map(({ body }) => body);
    // What is added after a final answer, to continue it or to close its calls, is no part of the client's history.
    if (!endsInAnswer) expect(extendsPrompt(first, second)).toBe(true);
  });
});
