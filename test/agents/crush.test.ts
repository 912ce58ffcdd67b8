import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readToolEffects } from '../../src/transcript/tool-calls.ts';
import { createScratchUser } from '../install/support.ts';
import { read, user } from '../transcript/fixtures.ts';
import { PROXY_URL, prepareRun } from './launch-support.ts';

const SAVED = '.local/share/crush/crush.json';
const CWD = '\n\n<cwd>/srv/app</cwd>';
const readCrush = (system) =>
  read('unknown', [user('<system_reminder>Plan the review.</system_reminder>', 'Rename it.')], {
    system,
    headers: { 'user-agent': 'Charm-Crush' },
  });

test('reads turns, housekeeping and subagents', () => {
  expect(readCrush('Help out.\n<env>\nWorking directory: /srv/app\n</env>')).toMatchObject({
    agent: 'crush',
    kind: 'human',
    words: 'Rename it.',
    directory: '/srv/app',
    subagent: undefined,
  });
  expect(readCrush('you will generate a short title based on this').kind).toBe('side');
  expect(readCrush('You are summarizing a conversation to preserve context.').kind).toBe('compaction');
  expect(readCrush('You are an agent for Crush.').subagent).toEqual(expect.any(String));
});

test.each([
  [`ok\n${CWD}`, { kind: 'code', code: 0 }],
  ['no output', { kind: 'code', code: 0 }],
  [`ok\n\nexit status 2\nExit code 2${CWD}`, { kind: 'code', code: 2 }],
  [`ok\nCommand was aborted before completion${CWD}`, { kind: 'interrupted' }],
  ['Background shell started with ID: 005\n\nAsk later.', { kind: 'running' }],
  ['missing command', { kind: 'unreported' }],
  ['User denied permission', undefined],
])('a command that gives %j ends as %j', (result, exit) => {
  expect(readToolEffects('crush', { name: 'bash', input: { command: 'npm test' }, result })[0]?.exit).toEqual(exit);
});

test.each([
  ['<result>\nFile successfully written: a.js\n</result>', 1],
  ['you must read the file before editing it.', 0],
  ['old_string not found in file.', 0],
])('an edit with the result %j counts %i times', (result, count) => {
  expect(readToolEffects('crush', { name: 'edit', input: { file_path: 'a.js' }, result })).toHaveLength(count);
});

test("run switches off every other provider, and keeps Crush's other choices", async () => {
  const saved = '{"options":{"tui":{"compact_mode":true}},"providers":{"openai":{"api_key":"sk-made-up"}}}';
  const { home, at, read } = createScratchUser({
    [SAVED]: saved,
    '.config/crush/crush.json': '{"providers":{"mine":{}}}',
    'app/.crush.json': '{"providers":{"team":{}},"models":{"large":{"provider":"team","model":"big"}}}',
    'app/web/a.js': '',
  });
  const { command, env } = await prepareRun(['crush', 'run', '-m', 'team/opus', 'hi'], {}, home, at('app/web'));
  expect(command).toEqual(['crush', 'run', 'hi']);
  const { options, models, providers } = JSON.parse(readFileSync(`${env.CRUSH_GLOBAL_DATA}/crush.json`, 'utf8'));
  expect([options.tui.compact_mode, models.large]).toEqual([true, { provider: 'tiergate', model: 'opus' }]);
  expect(providers).toEqual({
    mine: { disable: true },
    team: { disable: true },
    tiergate: expect.objectContaining({ base_url: `${PROXY_URL}/v1`, api_key: '$TIERGATE_RUN_TOKEN' }),
  });
  expect(read(SAVED)).toBe(saved);
});

test('install replaces the model that Crush has saved, and uninstall restores it', async () => {
  const saved = '{"models":{"large":{"provider":"openai","model":"big"}}}';
  const { run, read, json } = createScratchUser({ [SAVED]: saved });
  await run('install crush --proxy');
  expect(json(SAVED).models.large).toEqual({ provider: 'tiergate', model: 'auto' });
  expect(json('.config/crush/crush.json')).toMatchObject({
    mcp: { tiergate: { type: 'stdio' } },
    providers: { tiergate: { type: 'openai-compat' } },
  });
  await run('uninstall crush');
  expect(read(SAVED)).toBe(saved);
});
