import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAdviser } from '../support/adviser.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { connect, failure } from './support.ts';

test('with no key, spark, status and route answer as their commands do, and a bad call harms no other', async () => {
  const { repo, home, env, run } = await startAdviser({ env: { ANTHROPIC_API_KEY: '' } });
  const printed = async (...words) => JSON.parse((await run(...words, '--json')).stdout);
  const { call } = await connect({ env, cwd: join(repo, 'src') });
  expect(await call('spark')).toMatchObject({ data: { silent: true }, text: 'There is no next move to suggest.' });

  await run('mutation', 'an edit');
  const status = await call('status');
  expect(status.data).toEqual(await printed('status'));
  expect(status.text).toMatch(/^Not verified/);
  expect(await call('spark')).toEqual({ data: status.data.next, text: 'run the tests' });
  const text = 'Plan the move of our sessions to Redis';
  expect(await call('route', { text })).toEqual({
    data: await printed('route', text),
    text: expect.stringMatching(/^tier +fable/),
  });

  expect(await call('route', { text: ' ' })).toEqual(failure('text'));
  expect(await call('status', { workspace: home })).toEqual(failure('workspace'));
  writeFileSync(join(home, 'tiergate.yaml'), 'budgetz: {}');
  expect(await call('status')).toEqual(failure('budgetz'));
  writeFileSync(join(home, 'tiergate.yaml'), '');
  expect((await call('status')).data.workspace).toBe(repo);
});

test("the workspace is the client's project, where it names one, also in the stateless protocol", async () => {
  const { repo, home, env } = await startAdviser();
  const { call } = await connect(
    { env: { ...env, CLAUDE_PROJECT_DIR: repo }, cwd: home },
    { versionNegotiation: { mode: { pin: '2026-07-28' } } },
  );
  expect((await call('status')).data.workspace).toBe(repo);
});

test('it ends quietly when its input does, and refuses a workspace that is not there', async () => {
  const home = scratchHome();
  expect(await runCli(['mcp'], { home, input: 'not JSON\n' })).toMatchObject({ code: 0, stdout: '' });
  const missing = await runCli(['mcp', '--workspace', join(home, 'gone')], { home });
  expect(missing).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining('is not a directory') });
});
