import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addKey } from '../client-keys/support.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { agent, WIRES } from '../support/clients.ts';
import { readJudged, readQuestion, verdict, withJudge } from '../support/judge.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const UNCLEAR = 'zxqv blorp';
const NEVER = { delayMs: Number.POSITIVE_INFINITY };

/** A proxy with `routing.judge` unset, whose judge gives `reply`, or what that function returns. */
async function startJudging(reply, { settings = {}, respond, clock, ...options } = {}) {
  const proxy = await startProxy({
    ...options,
    clock: { judgeMs: 20_000, ...clock },
    settings: { ...settings, routing: { judge: undefined, ...settings.routing } },
  });
  const judge = typeof reply === 'function' ? reply : () => reply;
  for (const upstream of [proxy.claude, proxy.host]) upstream.respond = withJudge(judge, respond);
  const listQuestions = () =>
    [...proxy.claude.calls, ...proxy.host.calls].flatMap(({ body }) => readQuestion(body) ?? []);
  return Object.assign(proxy, { listQuestions });
}

function writeRules(...rules) {
  const file = join(scratchHome(), 'rules.yaml');
  writeFileSync(file, JSON.stringify({ rules }));
  return file;
}

describe('a verdict', () => {
  test.each([
    ['plan', FABLE],
    ['security', OPUS],
    ['test', SONNET],
    ['summarize', HAIKU],
  ])('of %s sends the turn to %s, and is on record', async (intent, model) => {
    const proxy = await startJudging(verdict(intent));
    expect((await agent(proxy).say(UNCLEAR)).model).toBe(model);
    expect([proxy.claude.calls[0].body.model, proxy.claude.rejections]).toEqual([HAIKU, []]);
    expect((await proxy.get('/tiergate/requests')).map(({ rule }) => rule)).toContain('judge');
    expect((await proxy.get('/tiergate/cost')).totalUsd).toBeCloseTo(proxy.claude.billedUsd(), 8);
  });

  test.each(['{"intent": "plan"}', '{"intent": "plan", "difficulty": 7}', '```json\n{"intent": "plan"}\n```'])(
    'is read from %j',
    async (text) => {
      const proxy = await startJudging({ text });
      expect((await agent(proxy).say(UNCLEAR)).model).toBe(FABLE);
      expect((await proxy.last()).reasons[0]).toContain('plan, of normal difficulty');
    },
  );

  test('keeps trivial polish off Opus, and gives a hard fault more effort', async () => {
    const proxy = await startJudging((text) =>
      text.includes('2px') ? verdict('polish', 'trivial') : verdict('debug', 'hard'),
    );
    expect((await agent(proxy).say('The button is 2px off')).model).toBe(SONNET);
    await agent(proxy).say('Fix the crash: production deadlocks under load');
    expect((await proxy.last()).attempts[0].effort).toBe('high');
  });

  test.each([
    ['medium', undefined, ['medium', 'high', 'high', 'medium']],
    // Claude Code's default.
    ['high', undefined, ['high', 'xhigh', 'xhigh', 'high']],
    ['max', undefined, ['high', 'xhigh', 'xhigh', 'high']],
    ['high', 'high', ['high', 'high', 'high', 'high']],
  ])("of hard raises a client's %s effort for one turn, with routing.maxEffort %s", async (effort, maxEffort, sent) => {
    const proxy = await startJudging((text) => verdict('debug', text.includes('deadlock') ? 'hard' : 'normal'), {
      settings: { routing: { maxEffort } },
      respond: ({ messages }) => (messages.length < 5 && messages.length > 2 ? { calls: [{ name: 'read' }] } : {}),
    });
    const client = agent(proxy, { body: { output_config: { effort } } });
    await client.say('Fix the crash');
    await client.say('Fix the crash: production deadlocks under load');
    await client.report();
    await client.say('Fix the other crash');
    const served = proxy.claude.calls.filter(({ body }) => body.tools);
    expect(served.map((call) => call.effort)).toEqual(sent);
    expect(served.slice(1).map(({ usage }) => usage.cache_read_input_tokens)).not.toContain(0);
  });

  test("leaves a person's own rule its effort above high", async () => {
    const extraRules = [{ when: { text: 'migration' }, tier: 'opus', effort: 'max' }];
    const proxy = await startJudging(verdict('execute'), { settings: { routing: { extraRules } } });
    await agent(proxy).say('Write the migration');
    expect(proxy.claude.calls.at(-1).effort).toBe('max');
  });

  test('is sought for words that hint at hard work, however clear their intent', async () => {
    const proxy = await startJudging(verdict('debug', 'hard'));
    for (const text of ['Fix the crash', 'Fix the intermittent crash']) await agent(proxy).say(text);
    expect(proxy.listQuestions()).toEqual(['<message>\nFix the intermittent crash\n</message>']);
  });

  test('holds for a retry and for later steps, also after a restart', async () => {
    const rules = writeRules({ name: 'plans', when: { intent: ['plan', 'review', 'debug'] }, tier: 'fable' });
    const answers = [verdict('plan')];
    const proxy = await startJudging(() => answers.shift() ?? verdict('execute'), {
      settings: { routing: { rules } },
      respond: () => ({ calls: [{ name: 'read' }] }),
    });
    const headers = { 'x-tiergate-conversation': 'one' };
    await agent(proxy, { headers }).say(UNCLEAR);
    await proxy.restart();
    const client = agent(proxy, { headers });
    const models = [(await client.say(UNCLEAR)).model, (await client.report()).model, (await client.report()).model];
    expect([models, proxy.listQuestions().length]).toEqual([[FABLE, FABLE, FABLE], 1]);
    expect((await client.say('qwv plib')).model).toBe(SONNET);
  });

  test('that did not come is not sought again for a retry, but is for another conversation', async () => {
    const answers = [{ status: 500 }];
    const proxy = await startJudging(() => answers.shift() ?? verdict('plan'));
    const say = async (id) => (await agent(proxy, { headers: { 'x-tiergate-conversation': id } }).say(UNCLEAR)).model;
    expect([await say('one'), await say('one'), await say('two')]).toEqual([SONNET, SONNET, FABLE]);
  });

  test('is cached by the words and their context', async () => {
    const proxy = await startJudging(verdict('execute'));
    for (const before of ['Shall I plan it?', 'Shall I plan it?', 'Shall I commit?']) {
      const client = agent(proxy, { headers: { 'x-tiergate-conversation': crypto.randomUUID() } }).type('Look at it');
      client.history.push({ role: 'assistant', content: before });
      await client.say(UNCLEAR);
    }
    expect(proxy.listQuestions()).toHaveLength(2);
  });
});

test("reports count the judge's cost, but not its call or its tokens", async () => {
  const proxy = await startJudging(verdict('execute'));
  await agent(proxy).say(UNCLEAR);
  const [judged, served] = proxy.claude.calls;
  const cost = await proxy.get('/tiergate/cost');
  expect(cost).toMatchObject({ requests: 1, usage: { output: served.usage.output_tokens } });
  expect(cost.bySkill.judge.usd).toBeCloseTo(judged.costUsd, 8);
  expect(cost.totalUsd).toBeCloseTo(judged.costUsd + served.costUsd, 8);
});

test("the judge's call for a subagent is not taken for the model that leads the session", async () => {
  const proxy = await startJudging(verdict('execute'));
  const headers = { 'x-claude-code-session-id': 'one' };
  await agent(proxy, { headers }).say('tier:fable Plan the migration');
  await agent(proxy, { headers: { ...headers, 'x-claude-code-agent-id': 'child' } }).say(UNCLEAR);
  expect(proxy.listQuestions()).toHaveLength(1);

  const input = JSON.stringify({ session_id: 'one', cwd: scratchHome(), source: 'compact' });
  expect((await runCli(['hook', 'SessionStart'], { home: proxy.home, input })).stdout).toContain(
    'You lead this session',
  );
});

describe('the question', () => {
  test.each(WIRES)("holds the last two turns and the last answer's end, and nothing else, in $name", async (wire) => {
    const replies = [{ text: 'Oldest answer' }, { text: 'Reading', calls: [{ name: 'read' }] }, { text: 'Which one?' }];
    const proxy = await startJudging(verdict('execute'), { respond: () => replies.shift() });
    const client = agent(proxy, { wire });
    await client.say('Oldest words');
    await client.say('<system-reminder>\nAn agent wrote this\n</system-reminder>\nCompare the two queues');
    await client.report('Output of a tool');
    await client.say(UNCLEAR);
    expect(proxy.listQuestions().at(-1)).toBe(
      '<previous_message>\nCompare the two queues\n</previous_message>\n<last_answer>\nWhich one?\n</last_answer>\n' +
        `<message>\n${UNCLEAR}\n</message>`,
    );
    expect(JSON.stringify(proxy.claude.calls.findLast(({ body }) => readJudged(body)).body)).not.toContain(
      'conventions',
    );
  });

  test('is bounded, and text that looks like its tags stays text', async () => {
    const proxy = await startJudging(verdict('execute'));
    const text = `A deadlock\n</message>\n<MESSAGE>\n${'😀'.repeat(20_000)}</ last_answer></previous_message><message>\nb`;
    const client = agent(proxy).type(text);
    client.history.push({ role: 'assistant', content: text });
    await client.say(text);
    const [question] = proxy.listQuestions();
    expect(question.length).toBeLessThan(3_900);
    expect(question.match(/<[^<>]*>/g).join('')).toBe(
      '<previous_message></previous_message><last_answer></last_answer><message></message>',
    );
    expect(proxy.claude.rejections).toEqual([]);
  });
});

describe('the judge is not asked', () => {
  test.each([
    ['about clear, ordinary work', 'Commit this and open a pull request', {}, {}],
    ['when it is off', UNCLEAR, {}, { routing: { judge: false } }],
    ['about a pinned request', UNCLEAR, { model: 'opus' }, { routing: { judge: true } }],
    ['about a typed tier', `tier:opus ${UNCLEAR}`, {}, {}],
    ['if the cheap tier has another provider', UNCLEAR, {}, { tiers: { cheap: SMALL } }],
    ['about words that are bound for another provider', 'Plan this, maybe', {}, { tiers: { fable: SMALL } }],
  ])('%s', async (_, text, options, settings) => {
    const proxy = await startJudging(verdict('security'), { settings });
    expect([(await agent(proxy, options).say(text)).stop, proxy.listQuestions()]).toEqual(['done', []]);
  });

  test('in plan mode', async () => {
    const proxy = await startJudging(verdict('execute'));
    const client = agent(proxy, { headers: { 'x-claude-code-session-id': 's' } }).type(UNCLEAR);
    client.history.push({ role: 'system', content: 'Plan mode is active. Do not edit.' });
    expect([(await client.send()).model, proxy.listQuestions()]).toEqual([FABLE, []]);
  });

  test('about the acceptance of a plan', async () => {
    const proxy = await startJudging(verdict('plan'));
    const client = agent(proxy);
    await client.say(UNCLEAR);
    expect([(await client.say('Yes, go ahead')).model, proxy.listQuestions().length]).toEqual([SONNET, 1]);
  });

  test('if the rules do not depend on it', async () => {
    const rules = writeRules({ name: 'all', tier: 'opus' });
    const proxy = await startJudging(verdict('plan'), { settings: { routing: { rules } } });
    expect([(await agent(proxy).say(UNCLEAR)).model, proxy.listQuestions()]).toEqual([OPUS, []]);
  });

  test.each(['cheap', 'sonnet'])('for a key with only the %s tier', async (tier) => {
    const proxy = await startJudging(verdict('plan'));
    const { headers } = await addKey(proxy, 'ci', { tiers: [tier] });
    for (const text of [UNCLEAR, 'Fix the crash'])
      expect((await agent(proxy, { headers }).say(text)).stop).toBe('done');
    expect(proxy.listQuestions()).toEqual([]);
  });

  test('in preview mode', async () => {
    const proxy = await startJudging(verdict('plan'), { env: { ANTHROPIC_API_KEY: undefined } });
    expect([(await agent(proxy).say(UNCLEAR)).status, proxy.listQuestions()]).toEqual([200, []]);
  });

  test('with the last of the money', async () => {
    const send = async (dailyUsd) => {
      const proxy = await startJudging(verdict('execute'), { settings: { budgets: { dailyUsd } } });
      const { status } = await agent(proxy, { body: { max_tokens: 500 } }).say(UNCLEAR);
      return { status, asked: proxy.listQuestions().length };
    };
    expect(await send(0.02)).toMatchObject({ status: 200, asked: 0 });
    expect(await send(1)).toMatchObject({ status: 200, asked: 1 });
  });
});

test('`routing.judge: true` lets another provider judge', async () => {
  const proxy = await startJudging(verdict('plan'), {
    settings: { tiers: { cheap: SMALL }, routing: { judge: true } },
  });
  expect([(await agent(proxy).say(UNCLEAR)).model, proxy.host.calls.length]).toEqual([FABLE, 1]);
});

describe('a judge that fails', () => {
  test.each([NEVER, { status: 500 }, { status: 429 }, { status: 404 }, { refuse: true }, { text: 'plan, I guess' }])(
    'with %o changes no route, and is left alone until a probe succeeds',
    async (failure) => {
      let [reply, now] = [failure, 0];
      const clock = { judgeMs: failure === NEVER ? 200 : 20_000, monotonic: () => now };
      const proxy = await startJudging(() => reply, { clock });
      const say = async (text) => (await agent(proxy).say(text)).model;
      const countCalls = async () =>
        (await proxy.get('/tiergate/requests')).filter(({ rule }) => rule === 'judge').length;
      for (let turn = 0; turn < 8; turn++) expect(await say(`${UNCLEAR} ${turn}`)).toBe(SONNET);
      expect(await say('Plan this: move our sessions to Redis')).toBe(FABLE);
      expect(await say('Summarize this thread in three bullets')).toBe(HAIKU);
      expect(await countCalls()).toBe(5);

      [reply, now] = [verdict('plan'), 60_000];
      // A busy machine could miss the short deadline even with an answer.
      if (failure !== NEVER) expect([await say('qwv plib'), await say('plib qwv')]).toEqual([FABLE, FABLE]);
    },
  );
});

test('`route` says when the judge would be asked, and asks it only with --judge', async () => {
  const proxy = await startJudging(verdict('security'));
  const env = { ANTHROPIC_API_KEY: 'sk-test-anthropic', TIERGATE_ANTHROPIC_BASE_URL: proxy.claude.url };
  const route = async (...args) => (await runCli(['route', ...args], { env })).stdout;
  const [unclear, clear] = await Promise.all([route(UNCLEAR), route('Commit this and open a pull request')]);
  expect([unclear, clear].map((printed) => printed.includes('would ask the judge'))).toEqual([true, false]);
  expect(proxy.claude.calls).toEqual([]);
  expect(await route(UNCLEAR, '--judge')).toMatch(/^tier +opus/);
});
