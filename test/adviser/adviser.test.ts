import { linkSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { advise } from '../../src/adviser/advise.ts';
import { reads, startAdviser, verdict } from '../support/adviser.ts';
import { scratchHome } from '../support/cli.ts';
import { FABLE, OPUS } from '../support/proxy.ts';

const REQUEST = {
  stage: 'trial',
  tier: 'fable',
  effort: 'high',
  system: 'Judge.',
  prompt: 'Is it right?',
  verdict: z.object({ right: z.boolean() }),
};
const YES = verdict({ right: true });
const call = (name, input) => ({ name, input });
const resultsIn = ({ body }) => body.messages.at(-1).content.filter(({ type }) => type === 'tool_result');

test('it reads, gives its verdict, and each call is on record under its stage', async () => {
  const { claude, openContext, repo } = await startAdviser();
  claude.next({ calls: [call('list', {}), call('search', { text: 'REDUCE' })] }, reads('./src/cart.ts', 3), YES);
  const opened = await openContext();
  const advice = await advise(opened, REQUEST);
  expect(advice).toMatchObject({ verdict: { right: true }, model: FABLE });
  expect(advice.costUsd).toBeCloseTo(claude.billedUsd(), 8);
  expect(resultsIn(claude.calls[1]).map(({ content }) => content)).toEqual([
    'src/cart.ts',
    expect.stringMatching(/^src\/cart.ts:2: +return/),
  ]);
  expect([1, 2, 3, 4].map((line) => advice.read.has('src/cart.ts', line))).toEqual([false, true, true, false]);
  expect(claude.calls.map(({ thinkingRead }) => thinkingRead)).toEqual([0, 1, 2]);
  expect(await opened.services.store.requests({ limit: 9 })).toMatchObject(
    Array(3).fill({ stage: 'trial', workspace: repo }),
  );
  expect(await opened.services.store.workState(repo)).toBeUndefined();
});

test('nothing outside the workspace and no secret is shown, by path, by link or by search', async () => {
  const SECRET = 'hunter2-the-secret';
  const key = `-----BEGIN PRIVATE KEY-----\n${'A'.repeat(64)}\n${SECRET}`;
  const files = {
    '.env': SECRET,
    'app/.ENV.local': SECRET,
    'deploy.txt': key,
    'forced.log': SECRET,
    'notes.md': 'sk-test-anthropic',
  };
  const { claude, openContext, repo, write } = await startAdviser({ files });
  const outside = scratchHome();
  writeFileSync(join(outside, 'a.txt'), SECRET);
  write('.gitignore', '*.log\n');
  write('ignored.log', SECRET);
  const links = {
    out: join(outside, 'a.txt'),
    folder: outside,
    env: '.env',
    log: 'ignored.log',
    up: '..',
    twice: 'env',
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(repo, name));
  linkSync(join(repo, '.env'), join(repo, 'hard'));
  const beside = `${outside.split(/[\\/]/).at(-1)}/a.txt`;
  const paths = [
    ...[
      '.env',
      './app/../.env',
      join(repo, '.env'),
      'app/.ENV.local',
      'deploy.txt',
      'forced.log',
      'ignored.log',
      '.git/config',
    ],
    ...[
      join(outside, 'a.txt'),
      `../${beside}`,
      `up/${beside}`,
      'folder/a.txt',
      'out',
      'env',
      'twice',
      'log',
      'hard',
      '.',
      'a\0',
    ],
  ];
  const others = [
    call('search', { text: 'hunter2' }),
    call('list', { folder: '..' }),
    call('read', { path: 'notes.md' }),
  ];
  claude.next({ calls: paths.map((path) => call('read', { path })) }, { calls: others }, YES);
  await advise(await openContext(), REQUEST);
  expect(resultsIn(claude.calls[1]).map(({ is_error }) => is_error)).toEqual(paths.map(() => true));
  expect(resultsIn(claude.calls[2]).map(({ content }) => content)).toEqual([
    'Nothing was found.',
    'Nothing was found.',
    '1: [key removed]',
  ]);
  expect(JSON.stringify(claude.calls[2].body)).not.toContain(SECRET);
});

describe('reading is capped', () => {
  test.each([
    ['steps', { 'a.ts': 'x\n' }, 13],
    ['bytes', { 'a.ts': `${'x'.repeat(99)}\n`.repeat(1000) }, 10],
  ])('in %s, after which only a verdict will do', async (_, files, calls) => {
    const { claude, openContext } = await startAdviser({ files });
    claude.respond = () => reads('a.ts');
    await expect(advise(await openContext(), REQUEST)).rejects.toMatchObject({ failure: 'limit' });
    expect(claude.calls).toHaveLength(calls);
    expect(claude.calls.at(-1).body.messages.at(-1).content.at(-1).text).toContain('Give your verdict now');
  });

  test('and lines that were left out do not count as read', async () => {
    const { claude, openContext } = await startAdviser({ files: { 'a.ts': `${'x'.repeat(99)}\n`.repeat(1000) } });
    claude.next(reads('a.ts'), YES);
    const { read } = await advise(await openContext(), REQUEST);
    expect([read.has('a.ts', 200), read.has('a.ts', 300)]).toEqual([true, false]);
  });
});

test.each([
  ['refused', { refuse: true }, {}],
  ['substituted', { ...YES, model: OPUS }, {}],
  ['substituted', { ...YES, model: `${FABLE}-mini` }, {}],
  ['malformed', verdict({ right: 'yes' }), {}],
  ['malformed', { text: 'It is right.' }, {}],
  ['limit', { ...YES, stop: 'max_tokens' }, {}],
  ['upstream', { status: 400 }, {}],
  ['budget', YES, { TIERGATE_DAILY_USD: '0.01' }],
  ['no-key', YES, { ANTHROPIC_API_KEY: '' }],
])('it fails as %s, and no other model is asked (%#)', async (failure, reply, env) => {
  const { claude, openContext } = await startAdviser({ env });
  claude.respond = () => reply;
  await expect(advise(await openContext(), REQUEST)).rejects.toMatchObject({ failure });
  expect(claude.calls.filter(({ body }) => body.model !== FABLE)).toEqual([]);
});

test('an interruption ends the call, and its cost is on record', async () => {
  const { claude, openContext } = await startAdviser();
  const stopping = new AbortController();
  claude.respond = () => {
    stopping.abort();
    return { ...YES, stallAfter: 1 };
  };
  const opened = await openContext({ signal: stopping.signal });
  await expect(advise(opened, REQUEST)).rejects.toMatchObject({ failure: 'interrupted' });
  expect(await opened.services.store.requests({ limit: 9 })).toMatchObject([{ outcome: 'aborted' }]);
});
