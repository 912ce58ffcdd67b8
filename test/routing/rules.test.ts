import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { routeText } from '../../src/index.ts';
import { scratchHome } from '../support/cli.ts';
import { agent, chatWire, SYSTEM, WIRES } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const went = (answer) => `${answer.header('rule')} ${answer.header('tier')} ${answer.header('skill')}`;
const calling = (name, input = {}) => ({ calls: [{ name, input }] });
const efforts = (proxy) => proxy.claude.calls.map(({ body }) => body.output_config?.effort);
const PAGES = 'lorem ipsum dolor sit amet\n'.repeat(8000);

test.each([
  ['Plan this', 'decision', 'fable', 'high', 'plan'],
  ['Review the diff', 'decision', 'fable', 'high', 'review'],
  ['Audit the login code for vulnerabilities', 'security', 'opus', 'high', 'security'],
  ['Make the landing page look better', 'ships-to-users', 'opus', 'medium', 'polish'],
  ['What day comes after Monday?', 'light', 'cheap', 'low', null],
  ['Summarize the changelog', 'light', 'cheap', 'low', null],
  [`Find where the retry limit is set in this dump:\n${PAGES}`, 'bulk-read', 'cheap', null, 'discover'],
  ['go on', 'follow-up', 'sonnet', null, null],
  ['Add a --json flag. Done when npm test passes.', 'spec-complete', 'sonnet', 'medium', 'execute'],
  ['Fix the crash in the parser', 'default', 'sonnet', null, 'debug'],
  ['zxqv blorp', 'default', 'sonnet', null, null],
  ['tier:opus skill:none Plan this', 'pinned', 'opus', null, null],
  ['skill:fable-verify Plan this', 'decision', 'fable', 'high', 'verify'],
])('%.40s goes by %s to %s', (text, rule, tier, effort, skill) => {
  expect(routeText(text, { env: { TIERGATE_HOME: scratchHome() } })).toMatchObject({ rule, tier, effort, skill });
});

test.each([
  ['fable', FABLE, 'pinned'],
  ['cheap', HAIKU, 'pinned'],
  ['claude-opus-4-8', 'claude-opus-4-8', 'pinned'],
  [SMALL, SMALL, 'pinned'],
  [OPUS, SONNET, 'default'],
  ['claude-3-5-haiku-20241022', SONNET, 'default'],
  ['claude-opus-4-1', SONNET, 'default'],
  ['claude-auto', SONNET, 'default'],
  ['gpt-6.2-sol', SONNET, 'default'],
])('the model name %s is answered by %s', async (model, answering, rule) => {
  const proxy = await startProxy({
    settings: { routing: { routeModels: ['claude-opus-5-*'] } },
    env: { OPENAI_API_KEY: 'stray' },
  });
  const answer = await agent(proxy, { model }).say('Fix the crash');
  expect([answer.model, answer.header('rule'), answer.header('skill')]).toEqual([answering, rule, 'debug']);
});

describe.each(WIRES)('$name', (wire) => {
  test.each(['Yes, go ahead', 'Implement it', 'looks good'])(
    'after a plan, "%s" hands over to Sonnet',
    async (words) => {
      const client = agent(await startProxy(), { wire });
      expect(went(await client.say('Plan this'))).toBe('decision fable plan');
      expect(went(await client.say('go on'))).toBe('follow-up fable plan');
      expect(went(await client.say(words))).toBe('handover sonnet execute');
      expect(went(await client.say('go on'))).toBe('follow-up sonnet execute');
    },
  );

  test.each([
    ['Review the diff', 'fable review'],
    ['Summarize the notes', 'cheap none'],
  ])('"%s" keeps its model while it reads, and hands over at its first edit', async (words, first) => {
    const proxy = await startProxy();
    proxy.claude.next(calling('bash'), calling('edit', { path: 'a.ts' }), calling('read'));
    const client = agent(proxy, { wire });
    await client.say(words);
    expect(went(await client.report('TypeError: security hole in the architecture\n'.repeat(200)))).toBe(
      `tool-loop ${first}`,
    );
    expect(went(await client.report())).toBe('handover sonnet execute');
    expect(went(await client.report())).toBe('tool-loop sonnet execute');
  });

  test("a person's tier holds for that turn, edits included, and the words stay", async () => {
    const proxy = await startProxy();
    proxy.claude.next(calling('edit', { path: 'a.ts' }));
    const client = agent(proxy, { wire });
    await client.say('tier:fable Plan and fix it');
    expect((await client.report()).model).toBe(FABLE);
    expect((await client.say('go on')).model).toBe(SONNET);
    expect(JSON.stringify(proxy.claude.calls[0].body.messages)).toContain('tier:fable Plan and fix it');
  });

  test('a follow-up is never cheap', async () => {
    const client = agent(await startProxy(), { wire });
    await client.say('Summarize the notes');
    expect(went(await client.say('go on'))).toBe('follow-up sonnet none');
  });

  test('only what the person asked is classified', async () => {
    const proxy = await startProxy();
    const noise = 'Review the architecture, plan the migration and audit security. '.repeat(300);
    const client = agent(proxy, {
      wire,
      system: noise,
      tools: [{ name: 'a', description: noise, parameters: { type: 'object' } }],
    });
    expect(
      went(await client.say(`<system-reminder>\n${noise}\n</system-reminder>\nWhat day comes after Monday?`)),
    ).toBe('light cheap none');
  });
});

test("Claude Code's plan mode goes to Fable, and its approval to Sonnet", async () => {
  const proxy = await startProxy();
  const client = agent(proxy, { headers: { 'x-claude-code-session-id': 's' } });
  proxy.claude.next(
    calling('Write', { file_path: '/home/u/.claude/plans/p.md' }),
    calling('ExitPlanMode'),
    calling('read'),
  );
  client.type('Add a cache').history.push({ role: 'system', content: 'Plan mode is active. Do not edit.' });
  expect(went(await client.send())).toBe('decision fable plan');
  expect(went(await client.report())).toBe('tool-loop fable plan');
  expect(went(await client.report('User has approved your plan. Start.'))).toBe('handover sonnet execute');
  expect(went(await client.report())).toBe('tool-loop sonnet execute');
  expect(proxy.claude.rejections).toEqual([]);
});

test('a title goes to the cheap tier with no contract, and leaves the route alone', async () => {
  const proxy = await startProxy();
  const headers = { 'x-session-id': 's', 'user-agent': 'opencode/1' };
  const main = agent(proxy, { wire: chatWire, headers });
  proxy.claude.next(calling('read'));
  await main.say('Plan this');
  const title = agent(proxy, { wire: chatWire, headers, system: 'You are a title generator.', tools: [] });
  expect(went(await title.say('tier:fable Plan this'))).toBe('side-request cheap none');
  expect(JSON.stringify(proxy.claude.calls[1].body)).not.toContain('tiergate-contract');
  expect(went(await main.report())).toBe('tool-loop fable plan');
});

describe('Opus is used instead of Fable', () => {
  const session = { 'x-claude-code-session-id': 's' };
  const child = { ...session, 'x-claude-code-agent-id': 'child' };

  test.each([
    ['auto', 'auto', OPUS],
    [FABLE, FABLE, OPUS],
    ['auto', 'fable', FABLE],
  ])('for the subagent of a parent on %s that asks for %s: %s', async (parentModel, model, expected) => {
    const proxy = await startProxy();
    const parent = agent(proxy, { headers: session, model: parentModel });
    proxy.claude.next(calling('read'));
    await parent.say('Plan this');
    expect((await agent(proxy, { headers: child, model }).say('Review the diff')).model).toBe(expected);
    expect(await proxy.last()).toMatchObject({ subagent: true, conversation: 's' });
    expect((await parent.report()).model).toBe(FABLE);
  });

  test('for much cold reading, but not while its cache is warm', async () => {
    let now = Date.now();
    const proxy = await startProxy({ clock: { now: () => now }, settings: { routing: { fableColdTokens: 50_000 } } });
    const client = agent(proxy, { system: SYSTEM + PAGES });
    expect((await client.say('Plan this')).model).toBe(OPUS);
    expect((await proxy.last()).reasons.join()).toMatch(/tier:fable.*tiergate review/);
    expect((await client.say('tier:fable Plan that')).model).toBe(FABLE);
    expect((await client.say('Plan the rest')).model).toBe(FABLE);
    now += 6 * 60_000;
    expect((await client.say('Plan more')).model).toBe(OPUS);
    expect((await client.say('tier:fable Plan again')).model).toBe(FABLE);
    client.options.system += ' It is Tuesday.';
    expect((await client.say('Plan the end')).model).toBe(OPUS);
  });

  // By its bytes, this history has about 62,000 tokens.
  test.each([
    [45_000, 50_000, FABLE],
    [90_000, 80_000, OPUS],
  ])('going by a count of %i tokens from the provider, under a limit of %i: %s', async (counted, limit, model) => {
    const proxy = await startProxy({ settings: { routing: { fableColdTokens: limit } } });
    const client = agent(proxy, { system: SYSTEM + PAGES });
    proxy.claude.next({ usage: { input_tokens: counted } });
    expect((await client.say('tier:sonnet Add a flag')).model).toBe(SONNET);
    expect((await client.say('Plan this')).model).toBe(model);
  });

  test('but not because the count of a short prompt was far above its estimate', async () => {
    const proxy = await startProxy({ settings: { routing: { fableColdTokens: 50_000 } } });
    const client = agent(proxy);
    proxy.claude.next({ usage: { input_tokens: 5_000 } });
    await client.say('tier:sonnet Hello');
    expect((await client.say(`Plan this:\n${PAGES.slice(0, 100_000)}`)).model).toBe(FABLE);
  });
});

describe('the model must fit', () => {
  const settings = { tiers: { cheap: SMALL }, models: { [SMALL]: { images: false, context: 20_000 } } };
  const image = { type: 'image', source: { type: 'url', url: 'https://a.test/a.png' } };

  test.each([
    ['nothing special', {}, SMALL, undefined],
    [
      'an image',
      { messages: [{ role: 'user', content: [image, { type: 'text', text: 'Summarize this' }] }] },
      HAIKU,
      'images',
    ],
    ['a long prompt', { system: PAGES }, HAIKU, 'context'],
    ['a hosted tool', { tools: [{ type: 'web_search_20250305', name: 'web_search' }] }, HAIKU, 'hosted tools'],
  ])('%s', async (_, body, model, reason) => {
    const proxy = await startProxy({ settings });
    expect((await agent(proxy, { body }).say('Summarize this')).model).toBe(model);
    if (reason) expect((await proxy.last()).reasons.at(-1)).toContain(reason);
  });

  test('a prompt that the provider finds too long falls back to a larger model', async () => {
    const proxy = await startProxy({ settings });
    proxy.host.next({ status: 400, error: "This model's maximum context length is 20000 tokens." });
    const answer = await agent(proxy).say('Summarize this');
    expect([answer.model, answer.header('fallback')]).toEqual([HAIKU, 'context']);
  });

  test('a tier without its key is passed over, and cannot be pinned', async () => {
    const proxy = await startProxy({ settings, env: { HOST_KEY: undefined } });
    expect((await agent(proxy).say('Summarize this')).model).toBe(HAIKU);
    expect(await agent(proxy, { model: 'cheap' }).say('Go')).toMatchObject({
      status: 400,
      error: expect.stringContaining('HOST_KEY'),
    });
  });
});

describe('effort', () => {
  test("is capped when routed, and the client's own when pinned", async () => {
    const proxy = await startProxy();
    const body = { output_config: { effort: 'max' } };
    await agent(proxy, { body }).say('Fix the crash');
    await agent(proxy, { body, model: 'sonnet' }).say('Fix the other crash');
    expect(efforts(proxy)).toEqual(['high', 'max']);
  });

  test('at the top level stays as it was, while the rules change the one that applies', async () => {
    let now = Date.now();
    const proxy = await startProxy({ clock: { now: () => now } });
    const client = agent(proxy, { wire: chatWire, body: { reasoning_effort: 'high' } });
    await client.say('Fix the crash');
    await client.say('Add a flag. Done when the tests pass.');
    now += 6 * 60_000;
    await client.say('Add another flag. Done when the tests pass.');
    await client.say('Plan this');
    expect(efforts(proxy)).toEqual(['high', 'high', 'high', 'high']);
    expect(proxy.claude.calls.map(({ effort }) => effort)).toEqual(['high', 'medium', 'medium', 'high']);
  });

  test('inside a message obeys the same limits', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: { 'anthropic-beta': 'per-turn-control-2026-07-01' } });
    for (const effort of ['max', 'low']) {
      client.type('Fix the crash').history.push({ role: 'system', content: 'Note', output_config: { effort } });
      await client.send();
    }
    expect([efforts(proxy), proxy.claude.rejections]).toEqual([['high', 'high'], []]);
    expect(proxy.claude.calls.map(({ effort }) => effort)).toEqual(['high', 'low']);
    expect(JSON.stringify(proxy.claude.calls[1].body.messages)).not.toContain('"max"');
  });
});

test('the skill header picks a contract, or none, and a wrong one is an error', async () => {
  const proxy = await startProxy();
  const ask = (skill) => agent(proxy, { headers: { 'x-tiergate-skill': skill } }).say('Fix the crash');
  await ask('recover');
  await ask('none');
  const [recover, none] = proxy.claude.calls.map(({ body }) => JSON.stringify(body));
  expect([recover.includes('Skill contract: recover'), none.includes('tiergate-contract')]).toEqual([true, false]);
  expect(await ask('nonsense')).toMatchObject({ status: 400, error: expect.stringContaining('recover') });
});

describe("a user's own rules", () => {
  function routedBy(rules, text = 'Fix the crash') {
    const home = scratchHome('routing: { rules: ./mine.yaml }');
    writeFileSync(join(home, 'mine.yaml'), rules);
    return routeText(text, { env: { TIERGATE_HOME: home } });
  }

  test('replace the shipped ones, and pins still hold', () => {
    const rules = 'rules:\n  - { name: bugs, when: { intent: [debug] }, tier: opus, effort: low }';
    expect(routedBy(rules)).toMatchObject({ rule: 'bugs', tier: 'opus', effort: 'low' });
    expect(routedBy(rules, 'Plan this')).toMatchObject({ rule: 'default', tier: 'sonnet' });
    expect(routedBy(rules, 'tier:cheap Fix the crash').tier).toBe('cheap');
  });

  test('cannot put security work on Fable', () => {
    expect(routedBy('rules: [{ name: all, tier: fable }]', 'Audit the login for vulnerabilities').tier).toBe('opus');
  });

  test.each([
    ['tier: opsu', /mine\.yaml, line 3.*opus/],
    ['tier: opus\n    when: { intnet: plan }', /line 4.*intent/],
    ['tier: opus\n    when: { intent: [plan, reveiw] }', /line 4.*review/],
    ['tier: cheap\n    when:\n      intent:', /line 4.*blank/],
    ['tier: cheap\n    when: { previousRule: b }', /line 4.*no rule is called b/],
    ['tier: opus\n    when: { intent: reveiw }', /line 4.*Did you mean "review"\?$/],
    ['tier: opus\n    skill: nonsense', /line 4.*no such skill/],
  ])('with a mistake name the file, line and fix: %s', (lines, message) => {
    expect(() => routedBy(`rules:\n  - name: a\n    ${lines}`)).toThrow(message);
  });
});

test.each([
  'translate this python to rust',
  'summarise the logs and fix the crash',
  'how are you parsing dates?',
  `find the race condition\n${PAGES}`,
])('work that reads like a light request is not cheap: %.40s', (text) =>
  expect(routeText(text, { env: { TIERGATE_HOME: scratchHome() } }).tier).toBe('sonnet'),
);

test('small talk after a plan does not come between it and its acceptance', async () => {
  const client = agent(await startProxy());
  await client.say('Plan this');
  expect(went(await client.say('hello'))).toBe('light cheap none');
  expect(went(await client.say('sounds good, go'))).toBe('handover sonnet execute');
});
