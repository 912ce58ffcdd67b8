import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plan } from '../../src/adviser/plan/plan.ts';
import { reads, startAdviser, verdict } from '../support/adviser.ts';
import { asked, fixes, held, PLAN, SHIP, says, TASK } from './plan-answers.ts';

function expectFailure({ code, stdout, stderr }, message) {
  expect(stderr).toMatch(message);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
}

test('a warm review covers all the work since the plan, reads the plan from the cache, and is not repeated', async () => {
  const { claude, run, write, git } = await startAdviser();
  claude.next(reads('src/cart.ts'), says('PLAN', { steps: ['Multiply\u001b[2J'] }), fixes(5));
  const planned = await run('plan', TASK, '--done', 'npm test passes');
  expect(planned).toMatchObject({ code: 0, stdout: expect.stringContaining('1. Multiply[2J') });

  git('switch', '-qc', 'quantities');
  write('committed.ts', 'one\n');
  git('add', '-A');
  git('commit', '-qm', 'Begin');
  write('src/cart.ts', 'two\n');
  write('untracked.ts', 'three\n');
  const reviewed = await run('review', '--json-v1');
  expect(reviewed.code).toBe(10);
  expect(JSON.parse(reviewed.stdout)).toMatchObject({
    command: 'review',
    data: { warm: true, tasks: [TASK], files: ['committed.ts', 'src/cart.ts', 'untracked.ts'], verified: false },
  });

  const [, planning, review] = claude.calls;
  expect(asked(review)).toMatch(/\+one[\s\S]*\+two[\s\S]*\+three[\s\S]*Not verified/);
  const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens } = planning.usage;
  expect(review.usage.cache_read_input_tokens).toBe(
    input_tokens + cache_creation_input_tokens + cache_read_input_tokens,
  );
  expect(review.thinkingDropped).toBe(0);
  expect(review.body).toMatchObject({ model: 'claude-fable-5-2', output_config: { effort: 'high' } });

  expectFailure(await run('review'), /Fixes are checked by tests/);
  expect(claude.calls).toHaveLength(3);
});

test('the settings give the efforts of a plan and of a review, warm or cold', async () => {
  const { claude, run, write } = await startAdviser({
    settings: { adviser: { planEffort: 'max', reviewEffort: 'low' } },
  });
  claude.next(PLAN, says('CONTINUE'), SHIP, SHIP);
  await run('plan', TASK);
  await run('plan', '--checkpoint', 'There is no quantity');
  write('src/cart.ts', 'two\n');
  expect([(await run('review')).code, (await run('review', '--cold')).code]).toEqual([0, 0]);
  const inForce = ({ body }) => [body, ...body.messages].findLast((part) => part.output_config).output_config.effort;
  expect(claude.calls.map(inForce)).toEqual(['max', 'max', 'low', 'low']);
  expect(claude.calls[2].usage.cache_read_input_tokens).toBeGreaterThan(0);
  expect(claude.rejections).toEqual([]);
});

test('a plan has one checkpoint among all processes, which a failed call does not use up', async () => {
  const { claude, run, spawn } = await startAdviser();
  claude.next(PLAN);
  await run('plan', TASK);

  const first = held(claude, says('CONTINUE'));
  const stopped = spawn('plan', '--checkpoint', 'Items have no quantity');
  await first.arrived;
  expectFailure(await run('plan', '--checkpoint', 'Meanwhile'), /under way/);
  stopped.child.kill('SIGINT');
  expectFailure(await stopped.exited, /interrupted/i);
  first.release();

  claude.next(says('AMEND', { steps: ['Default to one'] }));
  expect(await run('plan', '--checkpoint', 'Again')).toMatchObject({
    code: 10,
    stdout: expect.stringContaining('Default to one'),
  });
  expectFailure(await run('plan', '--checkpoint', 'Once more'), /has had its one checkpoint/);
  expect(claude.calls).toHaveLength(3);
});

test.each([
  ['CONTINUE', 0],
  ['REPLAN', 11],
])('a checkpoint that answers %s exits %i', async (word, code) => {
  const { claude, run, openContext } = await startAdviser();

  claude.next(PLAN, says(word));
  await plan(await openContext(), { tasks: [TASK] });
  expect((await run('plan', '--checkpoint', 'The test passes already')).code).toBe(code);
});

test.each([
  ['ENDORSE', 0],
  ['AMEND', 10],
  ['REPLACE', 11],
])('a critique that answers %s exits %i', async (word, code) => {
  const { claude, run, write } = await startAdviser();
  write('PLAN.txt', 'Round the total of the cart.');
  claude.next(verdict({ summary: 'So.', verdict: word, problems: [], steps: word === 'ENDORSE' ? [] : ['Use cents'] }));
  const { code: exit, stdout } = await run('plan', '--critique', 'PLAN.txt', '--json');
  expect([exit, JSON.parse(stdout).verdict]).toEqual([code, word]);
  expect(asked(claude.calls[0])).toMatch(/items\.reduce[\s\S]*<plan>\nRound the total/);
});

test('a cold review ships, reconsults, or fails on a sixth fix', async () => {
  const { claude, run, write } = await startAdviser();
  write('src/cart.ts', 'changed\n');
  claude.next(SHIP, says('RECONSULT'), fixes(6));
  const shipped = await run('review', '--tier', 'sonnet');
  expect(shipped.code).toBe(0);
  expect(shipped.stdout).toMatch(/^SHIP, by claude-sonnet[\s\S]*not verified/);
  expect((await run('review')).code).toBe(11);
  expectFailure(await run('review'), /has not changed/);
  write('src/cart.ts', 'reworked\n');
  expectFailure(await run('review'), /malformed/);
});

test('a cold review closes no gate over commits since the plan that no review has seen', async () => {
  const { claude, run, write, git } = await startAdviser();
  const cold = async (...flags) => JSON.parse((await run('review', '--cold', '--json', ...flags)).stdout);
  const start = git('rev-parse', '--short=12', 'HEAD').trim();
  claude.next(PLAN);
  claude.respond = () => SHIP;
  await run('plan', TASK);
  write('committed.ts', 'one\n');
  git('add', '-A');
  git('commit', '-qm', 'Begin');
  write('untracked.ts', 'two\n');

  const notes = [expect.stringContaining(`--base ${start}`)];
  expect(await cold()).toMatchObject({ files: ['untracked.ts'], gateClosed: false, notes });
  expect((await run('review', '--cold')).stdout).toMatch(/^SHIP for the changes since \w{12} only/);
  expect(await cold('--base', start)).toMatchObject({ files: ['committed.ts', 'untracked.ts'], gateClosed: true });

  claude.next(fixes(1));
  await run('review');
  expect(await cold()).toMatchObject({ files: ['untracked.ts'], gateClosed: true });
});

test('a review with no plan says that it has not seen the commits', async () => {
  const { claude, run, write, git } = await startAdviser();
  write('untracked.ts', 'two\n');
  claude.next(SHIP);
  const head = git('rev-parse', '--short=12', 'HEAD').trim();
  expect((await run('review')).stdout).toContain(`Commits up to ${head} are not part of this review`);
});

test('a diff that is too large says what was left out, and approves nothing', async () => {
  const { claude, run, write } = await startAdviser();
  write('small.ts', 'small\n');
  write('huge.ts', 'export const x = [1, 2, 3];\n'.repeat(20_000));
  claude.next(SHIP);
  const { code, stdout } = await run('review');
  expect(code).toBe(11);
  expect(stdout).toMatch(/^RECONSULT: the review is partial[\s\S]*huge\.ts: too large/);
  expect(asked(claude.calls[0])).toMatch(/\+small[\s\S]*partial[\s\S]*"huge\.ts": too large/);
});

test('wrong input is refused before anything is spent', async () => {
  const { claude, run, repo } = await startAdviser();
  expectFailure(await run('plan', 'a b', 'c d', 'e f', 'g h'), /at most 3 tasks/);
  expectFailure(await run('plan', 'fix', 'the', 'cart'), /Put each task in quotes/);
  expectFailure(await run('plan', 'Do this. '.repeat(2000)), /task is too long/);
  expectFailure(await run('plan', '--critique', 'missing.md'), /Cannot read missing\.md/);
  expectFailure(await run('review'), /diff is empty/);
  rmSync(join(repo, '.git'), { recursive: true });
  expectFailure(await run('review'), /not in a git repository/);
  expect(claude.calls).toEqual([]);
});
