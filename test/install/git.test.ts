import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createScratchUser } from './support.ts';

const { PATH = '' } = process.env;
const LOGS_ITS_INPUT = '#!/bin/sh\n{ basename "$0"; echo "$1"; cat; } >"$HOME/seen"\n[ ! -e "$HOME/refuse" ]\n';

function repository() {
  const person = createScratchUser({ 'repo/package.json': '{"scripts":{"test":"node --test"}}' }, { PATH });
  const git = (words: string, cwd = 'repo') =>
    spawnSync('git', ['-c', 'user.name=dev', '-c', 'user.email=dev@example.com', ...words.split(' ')], {
      cwd: person.at(cwd),
      env: { PATH, HOME: person.home },
      encoding: 'utf8',
    });
  function commitTest(body: string) {
    person.write('repo/a.test.js', `require('node:test')('a', () => { ${body} });`);
    git('add .');
    git('commit -m test');
  }
  git('init --bare remote.git', '');
  git('init -b main');
  git(`remote add origin ${person.at('remote.git')}`);
  commitTest('');
  return { ...person, git, commitTest };
}

test('the gate refuses a failing push, and the earlier hook still runs under its name, with its input', async () => {
  const { run, git, write, read, commitTest } = repository();
  write('repo/.git/hooks/pre-push', LOGS_ITS_INPUT, 0o755);
  await run('install git', {}, 'repo');
  expect(git('push origin main').status).toBe(0);
  expect(read('seen')).toMatch(/^pre-push\norigin\nrefs\/heads\/main \w+ refs\/heads\/main 0+\n$/);

  commitTest('throw 1;');
  expect(git('push origin main')).toMatchObject({ status: 1, stderr: expect.stringContaining('npm test') });
  commitTest('');
  write('refuse', '');
  expect(git('push origin main').status).toBe(1);
  await run('uninstall git', {}, 'repo');
  expect(read('repo/.git/hooks/pre-push')).toBe(LOGS_ITS_INPUT);
});

test('a worktree shares the hooks of its repository, and core.hooksPath moves them', async () => {
  const { run, git, at, read, write, snapshot } = repository();
  git('worktree add ../tree');
  write('repo/scripts/hook.py', '#!/usr/bin/env python3\n', 0o755);
  mkdirSync(at('repo/.git/hooks'), { recursive: true });
  symlinkSync('../../scripts/hook.py', at('repo/.git/hooks/pre-push'));
  const before = snapshot();
  await run('install git', {}, 'tree');
  expect(readlinkSync(at('repo/.git/hooks/pre-push.before-tiergate'))).toBe('../../scripts/hook.py');
  await run('uninstall');
  expect(snapshot()).toEqual(before);

  git('config core.hooksPath .githooks');
  expect(await run('install all --guards', { PATH }, 'repo/scripts')).toContain('Do not commit the hook');
  write('repo/.githooks/pre-push', `${read('repo/.githooks/pre-push')}echo mine\n`);
  expect(await run('install git', {}, 'repo')).toContain('Kept your own');
  expect(existsSync(at('repo/.githooks/pre-push.before-tiergate'))).toBe(false);
});
