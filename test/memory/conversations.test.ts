import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratchHome } from '../support/cli.ts';
import { agent, chatWire, extendsPrompt, promptSize, SYSTEM, WIRES } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const READ = { text: 'Reading.', calls: [{ name: 'read', input: { path: 'a.ts' } }] };
const contractsIn = (value) => [...JSON.stringify(value).matchAll(/Skill contract: (\w+)/g)].map((match) => match[1]);
const thinkingIn = ({ messages }) =>
  messages.flatMap(({ content }) => (Array.isArray(content) ? content : [])).filter(({ type }) => type === 'thinking');
const IDS = [
  { ids: 'with ids', headers: { 'x-tiergate-conversation': 'one' } },
  { ids: 'without ids', headers: {} },
];

/** Every reply differs, as a real model's do. */
async function chattyProxy(options = {}) {
  const proxy = await startProxy(options);
  proxy.claude.respond = () => ({ text: `Answer ${proxy.claude.calls.length}.` });
  return proxy;
}

function userSkills() {
  const dir = scratchHome();
  const write = (text) => {
    mkdirSync(join(dir, 'debug'), { recursive: true });
    writeFileSync(join(dir, 'debug', 'SKILL.md'), `---\nname: debug\ndescription: Ours.\n---\n${text}\n`);
  };
  write('The first wording.');
  return { settings: { contracts: { dirs: [dir] } }, write };
}

describe.each(WIRES.flatMap((wire) => IDS.map((ids) => ({ wire, name: wire.name, ...ids }))))(
  '$name $ids',
  ({ wire, headers }) => {
    test('ten turns over several skills and tiers, with a rewind, a restart and an edited skill', async () => {
      const skills = userSkills();
      // Every model checks every block, so that any change to what was sent is a 400.
      const proxy = await chattyProxy({ settings: skills.settings, anthropic: { reads: () => true } });
      const client = agent(proxy, { wire, headers });
      const { calls } = proxy.claude;
      let answers = 0;
      let previous = -1;

      async function check(sending, model, inLoop) {
        expect(await sending).toMatchObject({ status: 200, model, error: undefined });
        const call = calls.at(-1);
        expect(call.thinkingRead).toBe(answers++);
        if (previous >= 0) expect(extendsPrompt(calls[previous].body, call.body)).toBe(true);
        if (inLoop) expect(call.usage.cache_read_input_tokens).toBe(promptSize(calls[previous]));
        previous = calls.length - 1;
      }
      async function turn(words, model, between = async () => {}) {
        proxy.claude.next(READ, READ);
        await check(client.say(words), model, false);
        await check(client.report(), model, true);
        await between();
        await check(client.report(), model, true);
      }

      await turn('Fix the crash in the parser', SONNET);
      await turn('Plan the new storage layer', FABLE);
      await turn('Yes, go ahead', SONNET);
      await turn('Audit the login code for vulnerabilities', OPUS);
      const rewindTo = { length: client.history.length, answers, previous };
      await turn('Write tests for the parser', SONNET);
      ({ answers, previous } = rewindTo);
      client.history.length = rewindTo.length;
      await turn('Review the diff', FABLE);
      await turn('Refactor the parser', SONNET, () => proxy.restart(() => skills.write('The second wording.')));
      await turn('Summarize what we did', HAIKU);
      await turn('Fix the crash in the lexer', SONNET);
      await turn('Commit and push', SONNET);

      expect(proxy.claude.rejections).toEqual([]);
      const { system, messages } = calls.at(-1).body;
      expect(system.map(({ text }) => text)).toEqual([SYSTEM, expect.stringContaining('The first wording.')]);
      expect(contractsIn(messages)).toEqual(['plan', 'execute', 'security', 'review', 'simplify', 'debug', 'release']);
      expect(JSON.stringify(messages)).toContain('The second wording.');
      expect((await proxy.get('/tiergate/cost')).totalUsd).toBeCloseTo(proxy.claude.billedUsd(), 7);
    });

    test('a retry gets the same bytes, even after the skill was edited', async () => {
      const skills = userSkills();
      const proxy = await chattyProxy({ settings: skills.settings });
      const client = agent(proxy, { wire, headers });
      await client.say('Plan the parser');
      proxy.claude.next({ status: 400 });
      await client.say('Fix the crash');
      await proxy.restart(() => skills.write('The second wording.'));
      await client.send();
      expect(proxy.claude.calls[2].body).toEqual(proxy.claude.calls[1].body);
    });

    test('a fork under a new name keeps the contracts and the thinking', async () => {
      const proxy = await chattyProxy();
      const client = agent(proxy, { wire, headers });
      await client.say('Fix the crash');
      await client.say('Write tests for it');
      const fork = agent(proxy, { wire, headers: { 'x-tiergate-conversation': 'fork' } });
      fork.history.push(...client.history);
      await fork.say('Refactor it');
      expect(extendsPrompt(proxy.claude.calls[1].body, proxy.claude.calls[2].body)).toBe(true);
      expect([proxy.claude.calls[2].thinkingRead, proxy.claude.rejections]).toEqual([2, []]);
    });

    test.each([
      ['compacts', (client) => client.history.splice(0, 4, wire.user('Summary: a crash was fixed.'))],
      [
        'rewrites a tool result',
        (client) =>
          client.history.splice(0, 99, ...JSON.parse(JSON.stringify(client.history).replace('long output', 'cut'))),
      ],
      ['changes its system prompt', (client) => Object.assign(client.options, { system: `${SYSTEM} It is Tuesday.` })],
    ])('a client that %s gets no 400, and keeps the thinking that follows', async (_, rewrite) => {
      const proxy = await chattyProxy();
      const client = agent(proxy, { wire, headers });
      proxy.claude.next(READ);
      await client.say('Fix the crash');
      await client.report('long output');
      await client.say('Write tests for it');
      rewrite(client);
      proxy.claude.next(READ);
      expect((await client.say('Refactor it')).stop).toBe('calls');
      const { thinkingRead } = proxy.claude.calls.at(-1);
      const rejected = proxy.claude.rejections.length;
      expect((await client.report()).stop).toBe('done');
      expect(proxy.claude.calls.at(-1).thinkingRead).toBe(thinkingRead + 1);
      expect(proxy.claude.rejections).toHaveLength(rejected);
      // Thinking that we keep is never sent under another prompt. A client's own is the upstream's to judge.
      expect(rejected).toBe(['chat', 'gemini'].includes(wire.name) ? 0 : 1);
    });
  },
);

test('when the memory is lost, the thinking is left out once and for all, on record', async () => {
  const proxy = await chattyProxy();
  const client = agent(proxy);
  await client.say('Fix the crash');
  await proxy.restart(() => {
    for (const file of readdirSync(proxy.home))
      if (!file.endsWith('.yaml')) rmSync(join(proxy.home, file), { recursive: true });
  });
  expect((await client.say('Write tests for it')).stop).toBe('done');
  expect((await proxy.last()).attempts).toMatchObject([
    { outcome: 'failed', costUsd: 0 },
    { outcome: 'ok', notes: ['earlier thinking left out, after the upstream rejected it'] },
  ]);
  await client.say('Refactor it');
  expect([proxy.claude.rejections.length, proxy.claude.calls.at(-1).thinkingRead]).toEqual([1, 1]);
});

test('a conversation joined midway keeps its system prompt, its efforts and so its thinking', async () => {
  const proxy = await chattyProxy();
  const headers = { 'anthropic-beta': 'per-turn-control-2026-07-01' };
  const history = [
    { role: 'user', content: 'Fix the crash' },
    { role: 'system', content: 'Environment', output_config: { effort: 'medium' } },
  ];
  const direct = await fetch(`${proxy.claude.url}/v1/messages`, {
    method: 'POST',
    headers: {
      ...headers,
      'content-type': 'application/json',
      'x-api-key': 'sk-test-anthropic',
      'anthropic-version': '2023-06-01',
    },
    body: JSON.stringify({ model: SONNET, max_tokens: 1000, system: SYSTEM, messages: history }),
  });
  const client = agent(proxy, { headers, tools: [], body: { tools: undefined } });
  client.history.push(...history, { role: 'assistant', content: (await direct.json()).content });
  await client.say('Write tests for it');
  const { body, thinkingRead } = proxy.claude.calls[1];
  expect([thinkingRead, proxy.claude.rejections, contractsIn(body.system)]).toEqual([1, [], []]);
  expect(body.messages.at(-1).content[1].text).toMatch(/after the last edit.*Skill contract: tdd/s);
});

test('after small talk, the first contract goes into the user turn', async () => {
  const proxy = await chattyProxy();
  const client = agent(proxy);
  await client.say('hello');
  await client.say('Fix the crash');
  const [first, second] = proxy.claude.calls.map(({ body }) => body);
  expect([JSON.stringify(first).includes('tiergate-contract'), extendsPrompt(first, second)]).toEqual([false, true]);
  expect(contractsIn(second.messages[2])).toEqual(['debug']);
});

test('a client that re-renders its past messages is still recognised', async () => {
  const proxy = await chattyProxy();
  const client = agent(proxy);
  await client.say('Fix the crash');
  await client.say('Write tests for it');
  client.history[2].content = [{ type: 'text', text: 'Write tests for it', cache_control: { type: 'ephemeral' } }];
  await client.say('Refactor it');
  expect([proxy.claude.rejections, proxy.claude.calls[2].thinkingRead]).toEqual([[], 2]);
});

test('after a compaction in mid-turn, the model and the first contract stay', async () => {
  const proxy = await chattyProxy();
  const client = agent(proxy, { headers: { 'x-claude-code-session-id': 's' } });
  proxy.claude.next(READ);
  await client.say('Audit the login code for vulnerabilities');
  await client.report();
  const summary = await client.say('CRITICAL: Respond with TEXT ONLY. Sum it up.');
  expect([summary.model, summary.header('rule')]).toEqual([OPUS, 'side-request']);
  expect(proxy.claude.calls[2].usage.cache_read_input_tokens).toBe(promptSize(proxy.claude.calls[1]));
  client.history.length = 0;
  const after = await client.say(
    'This session is being continued from a previous conversation. The login is being read.',
  );
  expect([after.model, after.header('rule')]).toEqual([OPUS, 'tool-loop']);
  expect(proxy.claude.calls[3].body.system).toEqual(proxy.claude.calls[0].body.system);
});

describe('conversations that open with the same words', () => {
  test.each([true, false])('share no route, refusal or name once they differ (ids: %s)', async (ids) => {
    const proxy = await startProxy();
    const [a, b] = ['a', 'b'].map((id) => agent(proxy, { headers: ids ? { 'x-tiergate-conversation': id } : {} }));
    await a.say('Fix the crash');
    await b.say('Fix the crash');
    proxy.claude.next({ refuse: true }, READ, READ);
    expect((await a.say('Plan the lab')).model).toBe(OPUS);
    expect((await b.say('Plan the cache')).model).toBe(FABLE);
    expect([(await a.report()).model, (await b.report()).model]).toEqual([OPUS, FABLE]);
    const [b2, a2, b1, a1] = (await proxy.get('/tiergate/requests')).map(({ conversation }) => conversation);
    expect([a1 === a2, b1 === b2, a1 === b1]).toEqual([true, true, false]);
  });

  test('in two workspaces share nothing that was added', async () => {
    const proxy = await startProxy();
    const one = agent(proxy, {
      wire: chatWire,
      headers: { 'x-tiergate-workspace': '/one', 'x-tiergate-skill': 'release' },
    });
    await one.say('Fix the crash');
    const two = agent(proxy, { wire: chatWire, headers: { 'x-tiergate-workspace': '/two' } });
    two.history.push(...one.history);
    await two.say('Write tests for it');
    const { body } = proxy.claude.calls[1];
    expect([contractsIn(body), thinkingIn(body)]).toEqual([['tdd'], []]);
  });
});

describe('cache markers', () => {
  const markers = (body) => JSON.stringify(body).split('cache_control').length - 1;
  const marked = (block) => ({ ...block, cache_control: { type: 'ephemeral' } });
  const markNewest = (body) => {
    const { content, role } = body.messages.pop();
    const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
    return { ...body, messages: [...body.messages, { role, content: blocks.with(-1, marked(blocks.at(-1))) }] };
  };

  test("a client's four stay where they are, and none is added", async () => {
    const proxy = await chattyProxy();
    const system = ['One.', 'Two.'].map((text) => marked({ type: 'text', text }));
    const body = (plain) => markNewest({ ...plain, system, tools: plain.tools.with(-1, marked(plain.tools.at(-1))) });
    const client = agent(proxy, { body });
    await client.say('Fix the crash');
    await client.say('Write tests for it');
    const sent = proxy.claude.calls[1].body;
    expect([markers(sent), sent.system.slice(0, 2), proxy.claude.rejections]).toEqual([4, system, []]);
    expect(sent.messages.at(-1).content[0]).toEqual(marked({ type: 'text', text: 'Write tests for it' }));
  });

  test("a contract after the client's marker is cached too", async () => {
    const proxy = await chattyProxy();
    const client = agent(proxy, { body: markNewest });
    await client.say('Fix the crash');
    proxy.claude.next(READ);
    await client.say('Write tests for it');
    await client.report();
    expect(proxy.claude.calls[2].usage.cache_read_input_tokens).toBe(promptSize(proxy.claude.calls[1]));
  });

  test.each([undefined, markNewest])('back on a model, its cache is found from over 20 blocks away', async (body) => {
    const proxy = await chattyProxy();
    const client = agent(proxy, { body });
    client.type('Plan the storage layer').history.push({ role: 'system', content: 'The environment' });
    await client.send();
    proxy.claude.next(...Array(8).fill(READ));
    await client.say('Yes, go ahead');
    for (let step = 0; step < 8; step++) await client.report();
    expect((await client.say('Review the diff')).model).toBe(FABLE);
    expect(proxy.claude.calls.at(-1).usage.cache_read_input_tokens).toBe(promptSize(proxy.claude.calls[0]));
  });
});

describe.each(WIRES)('$name between vendors', (wire) => {
  test("each vendor gets its own reasoning back, and never the other's", async () => {
    const proxy = await chattyProxy({
      settings: { tiers: { cheap: SMALL }, providers: { host: { echoReasoning: true } } },
      openai: { reasoning: 'reasoning_content' },
    });
    const client = agent(proxy, { wire });
    await client.say('Fix the crash');
    proxy.host.next(
      { thinking: 'need the file', calls: [{ name: 'read', id: 'functions.read:0' }] },
      { thinking: 'got it', text: 'Short.' },
    );
    await client.say('tier:cheap Read the notes');
    await client.report();
    await client.say('Fix the other crash');

    expect([...proxy.host.rejections, ...proxy.claude.rejections]).toEqual([]);
    expect(proxy.host.calls[1].body.messages.at(-2).reasoning_content).toBe('need the file');
    expect(JSON.stringify(proxy.host.calls[1].body)).not.toMatch(/signature|cache_control/);
    expect(JSON.stringify(proxy.claude.calls[1].body)).not.toContain('need the file');
    expect(proxy.claude.calls[1].thinkingRead).toBe(1);
  });
});

describe('without ids, the same opening later on', () => {
  test('does not inherit a refusal', async () => {
    const proxy = await chattyProxy();
    proxy.claude.next({ text: 'First', refuse: true });
    const client = agent(proxy);
    await client.say('Fix the crash');
    expect((await client.send()).model).toBe(OPUS);
    expect((await agent(proxy).say('Fix the crash')).model).toBe(SONNET);
    expect((await client.say('Fix the other crash')).model).toBe(OPUS);
  });

  test('gets an edited skill, while the first conversation keeps its own', async () => {
    const skills = userSkills();
    const proxy = await chattyProxy({ settings: skills.settings });
    const first = agent(proxy);
    await first.say('Fix the crash');
    await proxy.restart(() => skills.write('The second wording.'));
    await agent(proxy).say('Fix the crash');
    await first.say('go on');
    const wordings = proxy.claude.calls.map(({ body }) => /The (\w+) wording/.exec(body.system[1].text)[1]);
    expect([wordings, proxy.claude.rejections]).toEqual([['first', 'second', 'first'], []]);
  });
});

test('a refusal still applies when the client adds its next words to the refused message', async () => {
  const proxy = await chattyProxy();
  proxy.claude.next({ text: 'First', refuse: true });
  const client = agent(proxy, { headers: IDS[0].headers });
  await client.say('Fix the crash');
  client.history[0].content = ['Fix the crash', 'It is my own code'].map((text) => ({ type: 'text', text }));
  expect((await client.send()).model).toBe(OPUS);
});

test('a one-off request under the same ids does not replace the thread', async () => {
  const proxy = await chattyProxy();
  const headers = { 'x-claude-code-session-id': 's' };
  await agent(proxy, { headers }).say('Audit the login code for vulnerabilities');
  await agent(proxy, { headers, system: 'You search.' }).say('Summarize this page');
  const after = await agent(proxy, { headers }).say('This session is being continued from a previous conversation.');
  expect([after.model, contractsIn(proxy.claude.calls[2].body.system)]).toEqual([OPUS, ['security']]);
});

test.each(['invalid PNG signature', 'Invalid `signature` in `thinking` block'])(
  'the 400 "%s" costs no thinking, unless leaving it out helps',
  async (error) => {
    const proxy = await chattyProxy();
    const client = agent(proxy);
    await client.say('Fix the crash');
    const { respond } = proxy.claude;
    proxy.claude.respond = () => ({ status: 400, error });
    expect((await client.say('Fix the next')).status).toBe(400);
    proxy.claude.respond = respond;
    await client.send();
    expect(proxy.claude.calls.at(-1).thinkingRead).toBe(1);
  },
);

test("a person's tier leaves the efforts in a pinned conversation as they were sent", async () => {
  const proxy = await chattyProxy();
  const client = agent(proxy, { model: OPUS, headers: { 'anthropic-beta': 'per-turn-control-2026-07-01' } });
  client.type('Fix the crash').history.push({ role: 'system', content: 'Note', output_config: { effort: 'xhigh' } });
  await client.send();
  await client.say('tier:opus go on');
  expect([proxy.claude.rejections, proxy.claude.calls[1].thinkingRead]).toEqual([[], 1]);
});

describe('the thinking of an answer long ago is put back, also after a restart', () => {
  test.each([
    ['human', SYSTEM],
    ['side', 'You are tasked with generating the session title.'],
  ])('in a %s turn', async (turn, system) => {
    const proxy = await startProxy();
    proxy.claude.respond = () => ({ ...READ, thinking: proxy.claude.calls.length === 1 });
    const client = agent(proxy, { wire: chatWire, system, model: SONNET });
    await client.say('Fix the crash in the parser');
    expect((await proxy.last()).turn).toBe(turn);
    for (let step = 0; step < 13; step++) await client.report();
    await proxy.restart();
    await client.report();
    expect(proxy.claude.calls.slice(1).map(({ body }) => thinkingIn(body).length)).toEqual(Array(14).fill(1));
  });
});
