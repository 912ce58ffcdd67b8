import { describe, expect, test } from 'vitest';
import { addKey, WITH_TOKEN } from '../client-keys/support.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SMALL, SONNET, startProxy } from '../support/proxy.ts';

const FIX = 'Fix the bug in calc.js';
const AUTO_MODE = { body: { safeguards: [] }, headers: { 'anthropic-beta': 'dangerous-tool-use-2026-09-03' } };
const ALL_SMALL = { fable: SMALL, opus: SMALL, sonnet: SMALL, cheap: SMALL };

describe('a tier that cannot take a request', () => {
  test('gives way to a model of its class, and the record and the log say so', async () => {
    const proxy = await startProxy({ settings: { tiers: { sonnet: SMALL } } });
    expect((await agent(proxy).say(FIX)).header('model')).toBe(SMALL);
    for (const text of [FIX, 'Fix the other bug']) {
      const answer = await agent(proxy, AUTO_MODE).say(text);
      expect([answer.header('tier'), answer.header('model')]).toEqual(['sonnet', SONNET]);
    }
    const cause = 'does not support safeguards';
    expect((await proxy.last()).substitution).toEqual({ tier: 'sonnet', from: SMALL, to: SONNET, cause });
    expect(proxy.logged.filter((line) => line.includes('auto permission mode'))).toHaveLength(1);
  });

  test('gives way to the next in its own list, with no notice', async () => {
    const proxy = await startProxy({ settings: { tiers: { sonnet: [SMALL, 'claude-sonnet-5-5'] } } });
    expect((await agent(proxy, AUTO_MODE).say(FIX)).header('model')).toBe('claude-sonnet-5-5');
    expect(await proxy.last()).not.toHaveProperty('substitution');
    expect((await proxy.get('/tiergate/overview')).notices).toEqual([]);
  });

  test('gives way to its class when the provider finds the prompt too long', async () => {
    const proxy = await startProxy({ settings: { tiers: { sonnet: SMALL } } });
    proxy.host.respond = () => ({ status: 400, error: { message: 'Too long', code: 'context_length_exceeded' } });
    expect((await agent(proxy).say(FIX)).header('model')).toBe(SONNET);
  });

  test('never gives way to a model that costs more than all that the settings could call', async () => {
    const env = { OPENAI_API_KEY: 'sk-test-openai' };
    const home = scratchHome('tiers: { cheap: gpt-6-luna }');
    const { stdout } = await runCli(['route', '--json', 'Plan how to support division.'], { home, env });
    expect(JSON.parse(stdout).model).toBe('gpt-6-luna');
  });

  test('never goes to a provider that serves no tier, even with its key set', async () => {
    const proxy = await startProxy({ settings: { tiers: ALL_SMALL } });
    expect((await agent(proxy, AUTO_MODE).say(FIX)).header('model')).toBe(SMALL);
    expect(proxy.claude.calls).toEqual([]);
    const { notices } = await proxy.get('/tiergate/overview');
    expect(notices).toMatchObject([{ agent: 'claude-code', detail: expect.stringContaining('refuse to run') }]);
  });

  test("never leaves the providers of a client key's tiers", async () => {
    const proxy = await startProxy({ settings: { tiers: { sonnet: SMALL } }, env: WITH_TOKEN });
    const key = await addKey(proxy, 'ann', { tiers: ['sonnet'] });
    const answer = await agent(proxy, { ...AUTO_MODE, headers: { ...AUTO_MODE.headers, ...key.headers } }).say(FIX);
    expect(answer.header('model')).toBe(SMALL);
  });

  test('never brings back a model that the settings replaced by another of its maker', async () => {
    const settings = { tiers: { fable: 'claude-opus-5-5' }, models: { 'claude-opus-5-5': { tools: false } } };
    expect((await agent(await startProxy({ settings })).say('Plan the migration')).header('model')).toBe(OPUS);
  });

  test('for want of a key is named on the dashboard, with where its work goes', async () => {
    const proxy = await startProxy({ settings: { tiers: { cheap: SMALL } }, env: { ANTHROPIC_API_KEY: undefined } });
    expect((await agent(proxy).say('Plan the migration')).header('model')).toBe(SMALL);
    const [{ detail }] = (await proxy.get('/tiergate/overview')).notices;
    expect(detail).toMatch(`ANTHROPIC_API_KEY is not set, so plans and reviews go to ${SMALL} (the cheap tier)`);
  });
});

describe('a Claude name where no Claude can be called', () => {
  const start = () => startProxy({ settings: { tiers: ALL_SMALL }, env: { ANTHROPIC_API_KEY: undefined } });
  const MAIN = { 'user-agent': 'claude-cli/2.1.0 (external, cli)', 'x-claude-code-session-id': 'session-1' };
  const SUBAGENT = { ...MAIN, 'x-claude-code-agent-id': 'agent-1' };

  test.each([
    [HAIKU, SUBAGENT, 'cheap'],
    ['claude-3-5-haiku-20241022', SUBAGENT, 'cheap'],
    [OPUS, SUBAGENT, 'sonnet'],
    [FABLE, SUBAGENT, 'sonnet'],
    [SONNET, { ...MAIN, 'x-claude-code-request-class': 'auxiliary' }, 'cheap'],
    [OPUS, MAIN, 'sonnet'],
  ])('%s with %o gets the %s tier', async (model, headers, tier) => {
    expect((await agent(await start(), { model, headers }).say(FIX)).header('tier')).toBe(tier);
  });
});
