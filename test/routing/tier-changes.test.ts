import { describe, expect, test } from 'vitest';
import { saysStillWrong } from '../../src/routing/cues.ts';
import { agent, promptSize } from '../support/clients.ts';
import { FABLE, HAIKU, OPUS, SONNET, startProxy } from '../support/proxy.ts';
import { EDIT, FAILS, IN_APP, PASSES, work } from '../support/work.ts';

const went = ({ header }) => `${header('rule')} ${header('tier')}`;
const NOTES = [{ name: 'edit', input: { path: '/srv/app/notes.md' } }, EDIT[1]];
const FIX = [EDIT, FAILS];

describe('escalation', () => {
  test('follows two failed fixes, and ends when the check passes', async () => {
    const proxy = await startProxy();
    const answers = await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Fix the bug', [
      FAILS,
      ...FIX,
      ...FIX,
      EDIT,
      PASSES,
    ]);
    expect(answers.slice(4).map(went)).toEqual([
      'tool-loop sonnet',
      'escalation opus',
      'tool-loop opus',
      'tool-loop sonnet',
    ]);
    expect(proxy.claude.rejections).toEqual([]);
    const { calls } = proxy.claude;
    expect(calls.at(-1).usage.cache_read_input_tokens).toBe(promptSize(calls[4]));
  });

  test('does not take a first implementation for a fix', async () => {
    const proxy = await startProxy();
    const answers = await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Add a --json flag', [
      ...FIX,
      ...FIX,
      ...FIX,
    ]);
    expect(answers.slice(4).map(({ model }) => model)).toEqual([SONNET, SONNET, OPUS]);
  });

  test('does not follow reruns with no fix, or reach another conversation', async () => {
    const proxy = await startProxy();
    const rerunning = await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Fix the bug', [
      EDIT,
      FAILS,
      FAILS,
      NOTES,
      FAILS,
    ]);
    await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Fix the crash', [...FIX, ...FIX]);
    const other = await work(proxy.claude, agent(proxy, { headers: IN_APP }), 'Fix the lexer', [FAILS]);
    expect(new Set([...rerunning, ...other].map(({ model }) => model))).toEqual(new Set([SONNET]));
  });

  test('reaches Fable only at a human turn, and ends when the person starts something else', async () => {
    const proxy = await startProxy();
    const client = agent(proxy, { headers: IN_APP });
    const first = await work(proxy.claude, client, 'Fix the bug', [...FIX, ...FIX, ...FIX, ...FIX]);
    expect(first.at(-1).model).toBe(OPUS);
    expect((await work(proxy.claude, client, 'go on', [EDIT])).map(went)).toEqual([
      'escalation fable',
      'tool-loop fable',
    ]);
    expect((await work(proxy.claude, client, 'Write tests for the parser', [EDIT])).map(went)).toEqual([
      'default sonnet',
      'tool-loop sonnet',
    ]);
  });

  test('follows the second complaint, one tier at a time', async () => {
    const client = agent(await startProxy());
    const models = [];
    for (const words of [
      'Fix the crash',
      'It still crashes',
      'still broken',
      'go on',
      'Same error again',
      'Write tests for the parser',
      'That did not work',
    ]) {
      models.push((await client.say(words)).model);
    }
    expect(models).toEqual([SONNET, SONNET, OPUS, OPUS, FABLE, SONNET, SONNET]);
  });

  test.each([
    [['Fix the crash', 'still broken', 'still broken', 'still broken', 'zxqv blorp'], SONNET],
    [['Audit the login code for vulnerabilities', 'still broken'], OPUS],
    [['Fix the crash', 'still broken', 'TypeError: x is not a function', 'still broken'], OPUS],
    [['Fix the crash', 'still broken', 'still broken', 'hello', 'go on'], OPUS],
    [['Fix the crash', 'still broken', 'still broken', 'tier: cheap go on', 'still broken'], FABLE],
  ])('after %j the last turn is on %s', async (turns, model) => {
    const client = agent(await startProxy());
    for (const words of turns.slice(0, -1)) await client.say(words);
    expect((await client.say(turns.at(-1))).model).toBe(model);
  });

  test('leaves a pin alone', async () => {
    const proxy = await startProxy();
    const answers = await work(proxy.claude, agent(proxy, { headers: IN_APP, model: 'sonnet' }), 'Fix the bug', [
      ...FIX,
      ...FIX,
    ]);
    expect(went(answers.at(-1))).toBe('pinned sonnet');
  });

  test.each([
    ["it's still wrong", true],
    ['nope, still getting the same error', true],
    ["that didn't fix it", true],
    ['还是不行', true],
    ['we still need a settings page', false],
    ['use the same error handling as in the parser', false],
    ['check that it still works', false],
    ['it should still fail for bad input', false],
    ['use the same error for both cases', false],
    ['is the old endpoint still there?', false],
    ["it's not working", true],
    ['still getting a 404', true],
  ])('"%s" is a complaint: %s', (words, complains) => expect(saysStillWrong(words)).toBe(complains));
});

describe('a move must save money only below the working tier', () => {
  const long = (tokens) => ({ system: 'lorem i'.repeat(tokens / 2) });

  test.each([
    [2_000, 0, HAIKU],
    [150_000, 0, SONNET],
    [150_000, 6, HAIKU],
  ])('a summary after %i tokens on Sonnet and %i minutes goes to %s', async (tokens, minutes, model) => {
    let now = Date.now();
    const proxy = await startProxy({ clock: { now: () => now } });
    const client = agent(proxy, long(tokens));
    await client.say('Fix the crash');
    now += minutes * 60_000;
    expect((await client.say('Summarize what we did')).model).toBe(model);
    expect((await proxy.last()).reasons.join().includes('would lose more in cache')).toBe(model === SONNET);
  });

  test.each([
    ['Audit the login code for vulnerabilities', 'Fix the crash', SONNET],
    ['Plan this', 'Yes, go ahead', SONNET],
  ])('deep in a conversation, "%s" and then "%s" ends on %s', async (first, second, model) => {
    const client = agent(await startProxy(), long(200_000));
    expect((await client.say(first)).model).toBe(OPUS);
    expect((await client.say(second)).model).toBe(model);
  });
});
