// Items as 0.1.0 stored them, when a worker had a worktree of the user's repository.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { digest } from '../../src/lib/hash.ts';
import { openStore } from '../../src/store/open.ts';
import { FIXED, finds, ITEM, startLoop } from './support.ts';

const ID = '0123abcd';

test.each([
  ['is finished, and its worktree and branch are removed', {}, 'shipped'],
  ['waits for a person if its worker had harmed a branch', { harm: ['the branch mine was deleted'] }, 'waiting'],
])('an item that was interrupted in the middle of its work %s', async (_, more, state) => {
  const loop = await startLoop();
  const { home, repo, git } = loop;
  await loop.earn(20);
  const base = git('rev-parse', 'HEAD').trim();
  const folder = join(home, 'worktrees', `${digest(home, repo).slice(0, 12)}_${ID}`, `tiergate-${ID}`);
  git('worktree', 'add', '-q', '-B', `tiergate/work-${ID}`, folder, base);
  const order = { skill: 'debug', spec: 'Make add() add.', done_when: [] };
  const begun = { order, base, onto: 'main', holds: [], tries: 1, tipsBefore: [['main', base]] };
  const value = { id: ID, text: ITEM, state: 'working', at: Date.now(), reason: '', failures: [], ...begun, ...more };
  const store = await openStore({ path: join(home, 'tiergate.db'), retentionDays: 90 });
  const entry = { id: `loop-items/${digest(repo, ID)}`, at: value.at, topic: 'working', run: ID, value };
  await store.journal(repo, 'loop-items').save({ ...entry, open: false, lasting: true });
  await store.close();

  loop.script.triage = finds();
  const { items } = await loop.json('tick');
  expect(items).toMatchObject([{ id: ID, state }]);
  expect(loop.stages()).toEqual(['triage', 'work', 'verify']);
  expect(loop.branches()).toEqual([items[0].branch]);
  expect(git('show', `${items[0].branch}:src/add.js`)).toBe(FIXED);
  loop.expectTidy();
});
