import { existsSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { checkpoint, critique, plan } from '../../src/adviser/plan/plan.ts';
import { review } from '../../src/adviser/review/review.ts';
import { inspectWork } from '../../src/evidence/inspect.ts';
import { recordWork } from '../../src/evidence/journal.ts';
import { spark } from '../../src/evidence/spark.ts';
import { isVerified } from '../../src/evidence/state.ts';
import { startAdviser, verdict } from '../support/adviser.ts';
import { asked, fixes, held, PLAN, SHIP, says, TASK } from './plan-answers.ts';

async function start(options = {}) {
  const adviser = await startAdviser(options);
  const at = await adviser.openContext();
  const { claude, git } = adviser;
  claude.respond = () => SHIP;
  return {
    ...adviser,
    at,
    sent: () => asked(claude.calls.at(-1)),
    commit: () => git('add', '-A') + git('commit', '-qm', 'More'),
    planned() {
      claude.next(PLAN);
      return plan(at, { tasks: [TASK] });
    },
  };
}

const reasons = ({ leftOut }) => Object.fromEntries(leftOut.map(({ path, reason }) => [path, reason]));

describe('the diff', () => {
  test('holds no secret and no ignored file, however it was moved', async () => {
    const key = `-----BEGIN PRIVATE KEY-----\nHIDDEN${'A'.repeat(60)}\n`;
    const files = {
      '.env': 'A=HIDDEN-edited\n',
      'a/.env': 'B=HIDDEN-renamed\n',
      'b/.env': 'C=HIDDEN-moved\n',
      'plain.txt': 'D=HIDDEN-now-secret\n',
      'local.cfg': 'HIDDEN-untracked\n',
      'forced.log': 'HIDDEN-before\n',
      'removed.txt': key,
      swapped: 'a file\n',
    };
    const { at, write, git, repo, sent } = await start({ files });
    write('.env', 'A=HIDDEN-again\n');
    git('mv', 'a/.env', 'renamed.txt');
    renameSync(join(repo, 'b/.env'), join(repo, 'moved.txt'));
    renameSync(join(repo, 'plain.txt'), join(repo, '.env.local'));
    git('rm', '-q', '--cached', 'local.cfg');
    git('rm', '-q', 'removed.txt', 'swapped');
    write('swapped/.env', 'E=HIDDEN-in-a-folder\n');
    git('add', 'swapped');
    write('.gitignore', '*.log\nlocal.cfg\n');
    write('forced.log', 'HIDDEN-after\n');
    write('new.log', 'HIDDEN\n');
    write('pasted.txt', key);
    write('code.ts', 'const key = "sk-test-anthropic";\n');
    git('add', 'code.ts');

    const result = await review(at, {});
    expect(sent()).not.toMatch(/HIDDEN|sk-test-anthropic/);
    expect(result).toMatchObject({ partial: true, files: ['.gitignore', 'code.ts', 'swapped'] });
    expect(reasons(result)).toMatchObject({
      '.env': 'secret',
      'moved.txt': 'holds a secret',
      'renamed.txt': 'holds a secret',
      'local.cfg': 'ignored',
    });
    expect(sent()).toContain('"moved.txt": holds a secret');
  });

  test('runs no driver, follows no link, and takes binary files and odd names', async () => {
    const odd = ['-rf', ':(top)*', 'two\nlines\t"é".ts', 'b c.ts'];
    const files = {
      '.gitattributes': '*.ts diff=own\nmarked.js -diff\n',
      'marked.js': 'old\n',
      'old.png': '\0a',
      'folder/outside.txt': 'inside\n',
      'before.ts': 'kept as it is\n',
      ...Object.fromEntries(odd.map((name) => [name, 'old\n'])),
    };
    const { at, write, git, repo, home, sent } = await start({ files });
    const ran = join(home, 'ran');
    for (const setting of ['diff.external', 'diff.own.command', 'diff.own.textconv']) {
      git('config', setting, `touch ${ran} #`);
    }
    writeFileSync(join(home, 'outside.txt'), 'HIDDEN');
    symlinkSync(join(home, 'outside.txt'), join(repo, 'link'));
    rmSync(join(repo, 'folder'), { recursive: true });
    symlinkSync(home, join(repo, 'folder'));
    for (const [index, name] of [...odd, 'marked.js', 'new\n.ts'].entries()) write(name, `edit ${index}\n`);
    for (const name of ['old.png', 'new.png']) write(name, '\0b');
    git('mv', 'before.ts', 'after.ts');
    git('init', '-q', 'inner');

    const result = await review(at, {});
    expect(sent().match(/^\+edit \d/gm)).toHaveLength(6);
    expect(sent()).toMatch(/rename from before\.ts[\s\S]*-inside[\s\S]*new symbolic link/);
    expect(sent()).not.toContain('HIDDEN');
    expect(existsSync(ran)).toBe(false);
    expect(reasons(result)).toEqual({ 'old.png': 'binary', 'new.png': 'binary', 'inner/': 'another repository' });
    expect(result.verdict).toBe('SHIP');
  });

  test('of a repository with no commits is all of it, also after its first', async () => {
    const { at, git, planned, commit } = await start();
    git('update-ref', '-d', 'HEAD');
    expect(await review(at, {})).toMatchObject({ base: null, files: ['src/cart.ts'] });
    await planned();
    commit();
    expect(await review(at, {})).toMatchObject({ warm: true, files: ['src/cart.ts'] });
  });

  test('starts where the work left the base, which is never taken for a flag', async () => {
    const { at, git, write, commit, repo } = await start();
    git('branch', 'work');
    write('theirs.ts', 'theirs\n');
    commit();
    git('switch', '-q', 'work');
    write('ours.ts', 'ours\n');
    commit();
    expect((await review(at, { base: 'main' })).files).toEqual(['ours.ts']);
    for (const base of ['--output=out', '--all', '^main', 'main..work', 'nowhere', '', 'a\0b']) {
      await expect(review(at, { base })).rejects.toThrow(/names no commit/);
    }
    expect(existsSync(join(repo, 'out'))).toBe(false);
  });

  test("is git's own for many files, also for one that quotes a diff or has become a link", async () => {
    const names = Array.from({ length: 60 }, (_, n) => `many/${String(n).padStart(2, '0')}.ts`);
    const { at, write, git, repo, sent } = await start({
      files: Object.fromEntries(names.map((name) => [name, 'old\n'])),
    });
    for (const name of names) write(name, `new ${name}\n`);
    const header = `diff --git a/${names[1]} b/${names[1]}`;
    write(names[0], `${header}\nmore\r${header}\n`);
    rmSync(join(repo, names[2]));
    symlinkSync('03.ts', join(repo, names[2]));
    expect(await review(at, {})).toMatchObject({ files: names, leftOut: [] });
    expect(sent()).toContain(git('diff', 'HEAD').trim());
  });

  test('of over 400 files is partial, and can be reviewed in parts', async () => {
    const { at, write } = await start();
    for (let n = 0; n < 401; n++) write(`many/${n}.ts`, 'x'.repeat(n + 1));
    const whole = await review(at, {});
    expect(whole).toMatchObject({ verdict: 'RECONSULT', claimedVerdict: 'SHIP', partial: true, gateClosed: false });
    expect(reasons(whole)).toEqual({ 'many/400.ts': 'too large' });
    expect(await review(at, { files: ['many/400.ts'] })).toMatchObject({ verdict: 'SHIP', gateClosed: false });
  });

  test.each([
    ['auth.ts', `const key = \`-----BEGIN PRIVATE KEY-----\n${'A'.repeat(64)}\`;\n`, 'holds a secret'],
    ['src/cart.ts', 'const SEPARATOR = "\0";\n', 'unreadable'],
    ['deploy.ps1', Buffer.from('\ufeffexit', 'utf16le'), 'unreadable'],
    ['src/cart.ts', 'edited\n', 'ignored'],
  ])('approves nothing while %s is not shown (%#)', async (path, text, reason) => {
    const { at, write } = await start();
    write('.gitignore', reason === 'ignored' ? 'src\n' : 'dist\n');
    write(path, text);
    const leftOut = [{ path, reason }];
    expect(await review(at, {})).toMatchObject({ verdict: 'RECONSULT', partial: true, gateClosed: false, leftOut });
  });

  test('approves nothing while a submodule has an edit', async () => {
    const { at, write, git, commit } = await start();
    write('a sub/a.ts', 'old\n');
    git('init', '-q', 'a sub');
    git('-C', 'a sub', 'add', '-A');
    git('-C', 'a sub', '-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '-qm', 'First');
    commit();
    write('new.ts', 'new\n');
    expect((await review(at, {})).gateClosed).toBe(true);
    write('a sub/a.ts', 'edited\n');
    const leftOut = [{ path: 'a sub', reason: 'uncommitted in a submodule' }];
    expect(await review(at, {})).toMatchObject({ partial: true, files: ['new.ts'], leftOut });
  });

  test('can be approved without a lock file that does not fit', async () => {
    const { at, write } = await start();
    write('yarn.lock', 'small\n');
    write('web/package-lock.json', '"a": "1.0.0",\n'.repeat(50_000));
    const leftOut = [{ path: 'web/package-lock.json', reason: 'generated' }];
    expect(await review(at, {})).toMatchObject({ gateClosed: true, files: ['yarn.lock'], leftOut });
  });

  test('with only secrets is nothing to review', async () => {
    const { at, write } = await start();
    write('.env', 'A=1');
    await expect(review(at, {})).rejects.toThrow(/no changed file can be shown:\n\.env: secret/);
  });
});

describe('the plan', () => {
  test('is read from the cache after a checkpoint too, and outlasts failed reviews', async () => {
    const { at, claude, write, planned } = await start();
    await planned();
    claude.next(says('CONTINUE'), { ...SHIP, model: 'claude-opus-5-6' }, fixes(0), says('SHIP', { fixes: ['But'] }));
    await checkpoint(at, { text: 'It failed' });
    write('new.ts', 'new\n');
    for (const failure of ['substituted', 'malformed', 'malformed']) {
      await expect(review(at, {})).rejects.toMatchObject({ failure });
    }
    const [, { usage }, first] = claude.calls;
    expect(first.usage.cache_read_input_tokens).toBe(
      usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens,
    );
    expect(await review(at, {})).toMatchObject({ verdict: 'SHIP', warm: true });
  });

  test('gives its checkpoint to only one of those who ask together', async () => {
    const { at, openContext, claude, planned } = await start();
    await expect(checkpoint(at, { text: 'Early' })).rejects.toThrow(/no plan/);
    await planned();
    claude.respond = () => says('CONTINUE');
    const contexts = [at, await openContext(), await openContext()];
    const results = await Promise.allSettled(contexts.map((one) => checkpoint(one, { text: 'It failed' })));
    expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
    expect(claude.calls).toHaveLength(2);
  });

  test('is not blocked by a process that was killed', async () => {
    const { at, claude, spawn, planned } = await start();
    await planned();
    const { arrived, release } = held(claude, { refuse: true });
    const killed = spawn('plan', '--checkpoint', 'First');
    await arrived;
    killed.child.kill('SIGKILL');
    await killed.exited;
    release();
    claude.next(says('CONTINUE'));
    expect((await checkpoint(at, { text: 'Second' })).verdict).toBe('CONTINUE');
  });

  test.each([
    ['another branch', ({ git }) => git('switch', '-q', 'older')],
    ['not in this history', ({ git }) => git('commit', '-q', '--amend', '-m', 'Other')],
    ['reviewed already', ({ at }) => review(at, {})],
  ])('is not used when stale: %s', async (why, change) => {
    const adviser = await start({ files: { 'AGENTS.md': 'A rule.' } });
    adviser.git('branch', 'older');
    await adviser.planned();
    adviser.write('new.ts', 'new\n');
    await change(adviser);
    expect(await review(adviser.at, {})).toMatchObject({ warm: false, notes: [expect.stringContaining(why)] });
    expect(adviser.claude.calls.at(-1).body.messages).toHaveLength(1);
    expect(adviser.sent()).toContain('A rule.');
    await expect(checkpoint(adviser.at, { text: 'It failed' })).rejects.toThrow(why);
  });

  test('keeps its review, and the gate stays open, when the base skips its commits', async () => {
    const { at, write, commit, planned } = await start();
    await planned();
    write('first.ts', 'first\n');
    commit();
    write('second.ts', 'second\n');
    const notes = [expect.stringContaining('closes no gate')];
    expect(await review(at, { base: 'HEAD' })).toMatchObject({ verdict: 'SHIP', gateClosed: false, notes });
    expect(await review(at, { base: 'HEAD~' })).toMatchObject({ warm: true, gateClosed: true });
  });

  test('has the work reviewed that was amended into its commit', async () => {
    const { at, write, git, commit, planned } = await start();
    write('first.ts', 'first\n');
    commit();
    await planned();
    write('first.ts', 'amended\n');
    git('commit', '-qa', '--amend', '-m', 'Other');
    write('second.ts', 'second\n');
    expect((await review(at, { base: 'HEAD' })).gateClosed).toBe(false);
    expect((await review(at, {})).files).toEqual(['first.ts', 'second.ts']);
  });

  test('must be new for a rejected diff to be reviewed again', async () => {
    const { at, claude, write, git, commit, planned } = await start();
    await planned();
    write('new.ts', 'new\n');
    claude.next(says('RECONSULT'));
    await review(at, {});
    await expect(review(at, { tier: 'cheap' })).rejects.toThrow(/has not changed/);
    git('add', '-A');
    await expect(review(at, { cold: true })).rejects.toThrow(/has not changed/);
    commit();
    await expect(review(at, {})).rejects.toThrow(/has not changed/);
    expect(claude.calls).toHaveLength(2);
    await planned();
    expect((await review(at, { base: 'HEAD~' })).gateClosed).toBe(true);
  });

  test('is stale once HEAD has moved after its review', async () => {
    const { at, claude, write, commit, planned } = await start();
    await planned();
    write('first.ts', 'first\n');
    commit();
    claude.next(fixes(1));
    await review(at, {});
    write('first.ts', 'fixed\n');
    await expect(review(at, {})).rejects.toThrow(/has had its review/);
    commit();
    write('second.ts', 'second\n');
    expect(await review(at, {})).toMatchObject({ warm: false, gateClosed: true, files: ['second.ts'] });
  });

  test('is neither endorsed nor continued by an answer that changes it', async () => {
    const { at, claude, planned } = await start();
    await planned();
    const steps = ['Back up first'];
    claude.next(verdict({ summary: 'But.', verdict: 'ENDORSE', problems: [], steps }), says('CONTINUE', { steps }));
    await expect(critique(at, { plan: '1. Do it.' })).rejects.toMatchObject({ failure: 'malformed' });
    await expect(checkpoint(at, { text: 'It failed' })).rejects.toMatchObject({ failure: 'malformed' });
  });

  test('keeps its review when another tier or a cold review is asked', async () => {
    const { at, write, commit, planned } = await start();
    await planned();
    write('first.ts', 'first\n');
    commit();
    write('second.ts', 'second\n');
    expect(await review(at, { cold: true })).toMatchObject({ warm: false, files: ['second.ts'] });
    expect(await review(at, { tier: 'sonnet' })).toMatchObject({ warm: false, files: ['first.ts', 'second.ts'] });
    expect((await review(at, {})).warm).toBe(true);
  });
});

describe('the review gate', () => {
  const EDIT = { type: 'mutation', files: ['new.ts'] };
  const WHOLE_SUITE = {
    directory: '',
    languages: ['javascript'],
    targets: [],
    filters: [],
    members: [],
    formats: [],
    task: { program: 'npm', name: 'test' },
    shown: true,
  };
  const PASS = {
    type: 'evidence',
    name: 'npm test',
    kind: 'test',
    result: 'pass',
    detail: 'exit code 0',
    tests: WHOLE_SUITE,
  };
  const UNDER_REVIEW = { type: 'route', skill: 'review' };

  async function gated() {
    // A pass verifies a changed file only if the project has a test for it.
    const adviser = await start({ files: { 'new.test.ts': "import './new.ts';\n" } });
    const { services, workspace } = adviser.at;
    const state = async () =>
      (await inspectWork({ store: services.store, runners: services.runners, workspace })).state;
    const record = (...changes) =>
      recordWork(
        services.store,
        workspace,
        changes.map((change) => ({ ...change, at: Date.now() })),
      );
    adviser.write('new.ts', 'new\n');
    await record(UNDER_REVIEW, EDIT);
    return { ...adviser, state, record, next: async () => spark(await state(), { now: Date.now() }).reasonCode };
  }

  test('is closed by SHIP, which verifies nothing and covers no later edit', async () => {
    const { at, state, record, next, write, sent } = await gated();
    expect(await review(at, {})).toMatchObject({ gateClosed: true, verified: false });
    expect(isVerified(await state())).toBe(false);
    await record(PASS);
    expect(await next()).toBe('ready-to-complete');
    await record(EDIT, PASS);
    expect(await next()).toBe('review-diff-required');

    await review(at, {});
    expect(sent()).toMatch(/Verified.*\npass: npm test/);
    expect(await next()).toBe('ready-to-complete');
    // A file's date moves in steps of some milliseconds.
    await sleep(20);
    write('new.ts', 'unreported\n');
    await sleep(20);
    await record({ ...PASS, ranFrom: Date.now() });
    expect(await next()).toBe('review-diff-required');
  });

  test('stays closed while fixes are made, but not for a new request, the next task or after RECONSULT', async () => {
    const { at, claude, record, next, write } = await gated();
    claude.next(fixes(1), says('RECONSULT'), fixes(1), fixes(1));
    await review(at, {});
    await record(EDIT, PASS);
    expect(await next()).toBe('ready-to-complete');
    await review(at, {});
    expect(await next()).toBe('review-diff-required');
    write('new.ts', 'reworked\n');
    await review(at, {});
    await record(EDIT, PASS, UNDER_REVIEW);
    expect(await next()).toBe('review-diff-required');
    await review(at, {});
    expect((await record({ type: 'phase', phase: 'complete' })).approval).toBeUndefined();
  });

  test('is not closed by a verdict on a diff that changed meanwhile', async () => {
    const { at, claude, write, record, next, planned } = await gated();
    await planned();
    const { arrived, release } = held(claude, SHIP);
    const reviewing = review(at, {});
    await arrived;
    write('new.ts', 'newer\n');
    release();
    expect(await reviewing).toMatchObject({ verdict: 'RECONSULT', outdated: true, gateClosed: false });
    // The check starts after the write. A write during a check would void its pass.
    await sleep(20);
    await record({ ...PASS, ranFrom: Date.now() });
    expect(await next()).toBe('review-diff-required');
    expect(await review(at, {})).toMatchObject({ verdict: 'SHIP', warm: true });
  });
});
