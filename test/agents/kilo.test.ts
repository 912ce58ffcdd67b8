import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { createScratchUser } from '../install/support.ts';
import { assistant, call, note, read, user } from '../transcript/fixtures.ts';
import { prepareRun } from './launch-support.ts';

const HEADERS = { 'user-agent': 'Kilo-Code/7.7.7 ai-sdk/provider-utils/4.0.27', 'x-session-id': 's1' };
const DETAILS =
  '\n\n<environment_details>\nWorking directory: /srv/app\nWorkspace root folder: /srv\n</environment_details>';
const SETTINGS = '.config/kilo/kilo.json';
const readKilo = (messages, headers = {}) => read('unknown', messages, { headers: { ...HEADERS, ...headers } });

test("a turn is the person's words, and a subagent belongs to its parent's session", () => {
  const ask = user('"Rename it."', DETAILS);
  expect(readKilo([ask])).toMatchObject({
    agent: 'kilo',
    kind: 'human',
    words: 'Rename it.',
    session: 's1',
    directory: '/srv/app',
  });
  expect(readKilo([ask], { 'x-parent-session-id': 's0' })).toMatchObject({ session: 's0', subagent: 's1' });
  expect(readKilo([ask], { 'user-agent': 'Kilo-Code/4.140.0' }).agent).toBeUndefined();
});

test('plan mode lasts for its turn, and the plan is no edit', () => {
  const planning = [
    user('Add division.', note('# Native Plan Mode\n\nDo not build yet.'), DETAILS),
    call('write', { filePath: '/srv/app/.kilo/plans/1-division.md' }, 'Wrote file successfully.'),
  ];
  expect(readKilo(planning)).toMatchObject({ kind: 'step', planMode: true, edited: false });
  expect(readKilo([...planning, assistant(), user('Implement the plan above.', DETAILS)]).planMode).toBe(false);
});

test.each([['kilo'], ['kilocode'], ['npx', '@kilocode/cli']])(
  'run keeps %s from its daemon and its other providers',
  async (...program) => {
    const variables = { KILO_CONFIG_CONTENT: '{"share":"disabled"}', KILO_API_KEY: 'made-up' };
    const { command, env } = await prepareRun([...program, 'run', '-m', 'kilo/opus'], variables);
    expect(command).toEqual([...program, 'run', '--model', 'tiergate/opus']);
    expect([env.KILO_NO_DAEMON, env.KILO_API_KEY]).toEqual(['1', undefined]);
    expect(JSON.parse(env.KILO_CONFIG_CONTENT)).toMatchObject({
      share: 'disabled',
      enabled_providers: ['tiergate'],
      subagent_model: 'tiergate/opus',
      agent: { code: { model: 'tiergate/opus' } },
    });
  },
);

test('install edits the file that wins, and uninstall restores it', async () => {
  const { run, json, snapshot, at } = createScratchUser({
    [SETTINGS]: '{"model":"a/b"}',
    [`${SETTINGS}c`]: '{ /* mine */ "model": "c/d" }',
  });
  const before = snapshot();
  await run('install kilo --proxy');
  expect(json(`${SETTINGS}c`)).toMatchObject({ model: 'tiergate/auto', mcp: { tiergate: { type: 'local' } } });
  const stub = await import(pathToFileURL(at('.config/kilo/plugins/tiergate.js')).href);
  expect(Object.keys(await stub.default({}))).toContain('tool.execute.after');
  await run('uninstall kilo');
  expect(snapshot()).toMatchObject(before);
});

test.each([
  ['has never run', {}, { bash: {} }],
  ['has run', { '.config/kilo/.bash-permission-migrated': '' }, undefined],
  ['has rules in another file', { '.config/kilo/config.json': '{"permission":{"bash":"deny"}}' }, undefined],
  ['has one rule for everything', { [SETTINGS]: '{"permission":"ask"}' }, 'ask'],
])('installing twice does not lead a Kilo that %s to allow every command', async (_, files, permission) => {
  const { run, json } = createScratchUser(files);
  await run('install kilo');
  await run('install kilo --guards');
  expect(json(SETTINGS).permission).toEqual(permission);
});
