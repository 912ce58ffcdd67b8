import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { runCli, scratchHome } from '../support/cli.ts';

function project(files = {}) {
  const home = scratchHome();
  const root = realpathSync(scratchHome());
  const write = (path, text = '') => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  for (const [path, text] of Object.entries({ 'src/calc.js': '', '.gitignore': 'out/', ...files })) write(path, text);
  execFileSync('sh', ['-c', 'git init -q && git add .'], { cwd: root });
  const run = (...args) => runCli(args, { home, cwd: root, env: { PATH: process.env.PATH } });
  return { home, root, write, run, status: async () => JSON.parse((await run('status', '--json')).stdout) };
}

test('a task goes from its card to complete, which is refused until a check has passed', async () => {
  const { run, status, root } = project();
  expect(await run('spark')).toMatchObject({ code: 0, stdout: '' });
  await run('route', 'Fix the crash', '--apply');
  await run('card', 'Fix', 'add');
  await run('mutation', 'calc.js by hand');
  await run('evidence', 'fail', 'test', 'npm run test', '1 of 2 failed');
  expect(await status()).toMatchObject({
    ...{ workspace: root, phase: 'verifying', skill: 'debug', card: 'Fix add', substantial: true },
    ...{ mutationGeneration: 1, verifiedGeneration: -1, failureStreak: 1, verified: false },
    checks: [{ name: 'npm test', kind: 'test', result: 'fail', generation: 1 }],
  });
  expect((await run('status')).stdout).toMatch(
    /^Not verified: 1 check failing\n.*Changed +.gitignore, src\/calc.js, calc.js by hand.*Failing +npm test.*Next +fix what npm test reports/s,
  );
  expect(await run('state', 'complete')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/no check has passed since the last edit; npm test is failing/),
  });

  await run('evidence', 'pass', 'test', 'npm test', 'all pass');
  expect((await run('status', '--line')).stdout).toBe('$0.00 of $50.00 · verified\n');
  expect((await run('state', 'complete')).code).toBe(0);
  expect(JSON.parse((await run('spark', '--json-v1')).stdout).data).toMatchObject({
    silent: true,
    reasonCode: 'scope-complete-silent',
  });
});

test('`evidence run` records the real result, and exits as the check did', async () => {
  const passing = "import test from 'node:test'; test('a', () => {});";
  const { run, status, write } = project({ 'fail.js': 'console.log("boom"); process.exit(3)' });
  expect(await run('evidence', 'run', '--kind', 'runtime', '--', 'node', 'fail.js')).toMatchObject({
    code: 3,
    stdout: 'boom\n',
  });
  expect((await run('evidence', 'dismiss', 'other', 'why not')).code).toBe(1);
  await run('evidence', 'dismiss', 'node fail.js', 'known', 'fault');
  await run('evidence', 'run', '--', 'node', '--test');
  expect(await status()).toMatchObject({
    verified: false,
    checks: [{ result: 'fail', dismissed: 'known fault' }, { result: 'unknown' }],
  });
  write('a.test.mjs', passing);
  expect(JSON.parse((await run('evidence', 'run', '--json', '--', 'node', '--test')).stdout).verified).toBe(true);
  expect(await run('evidence', 'run', '--', 'no-such-program')).toMatchObject({
    code: 127,
    stderr: expect.stringContaining('Nothing was recorded'),
  });
});

test('an edit made while a check runs is not covered', async () => {
  const { run, status } = project();
  await run('evidence', 'run', '--', 'node', '-e', 'setTimeout(() => fs.writeFileSync("src/calc.js", "x"), 30)');
  expect(await status()).toMatchObject({ verified: false, edits: [{ files: ['src/calc.js'] }] });
});

test("a person's edit counts, unless git ignores it or it is a ledger's", async () => {
  const { run, status, write, root } = project();
  await run('mutation');
  await run('evidence', 'pass', 'test', 'suite', 'ok');
  await run('state', 'complete');
  write('out/bundle.js');
  write('.tiergate/LEDGER.md', '- [x] Done\n  evidence: seen\n');
  expect([(await status()).verified, (await run('lint')).code]).toEqual([true, 0]);
  await sleep(20);
  write('src/new.js');
  rmSync(join(root, 'src/calc.js'));
  expect(await status()).toMatchObject({
    verified: false,
    phase: 'executing',
    edits: [{ files: ['src/calc.js', 'src/new.js'] }],
  });
  expect(await run('lint')).toMatchObject({ code: 1, stdout: expect.stringContaining('without fresh proof') });
});

test('so does an old file that is renamed into place', async () => {
  const { run, status, root } = project({ 'out/old.js': 'old' });
  await run('evidence', 'pass', 'test', 'suite', 'ok');
  renameSync(join(root, 'out/old.js'), join(root, 'src/calc.js'));
  expect(await status()).toMatchObject({ verified: false, edits: [{ files: ['src/calc.js'] }] });
});

test('lint finds a ledger item with no check, and repeated failure left executing', async () => {
  const { run } = project({ '.workflow/LEDGER.md': '- [ ] Add retries\n' });
  for (const _ of [1, 2]) await run('evidence', 'fail', 'test', 'suite', 'red');
  await run('state', 'executing');
  const { code, stdout } = await run('lint', '--json');
  expect([code, JSON.parse(stdout).problems]).toEqual([
    1,
    [expect.stringContaining('LEDGER.md:1'), expect.stringContaining('repeated failures of suite')],
  ]);
});

test('commands that write at once, from a subfolder or through a link, lose nothing', async () => {
  const { home, root, status } = project();
  const link = join(scratchHome(), 'link');
  symlinkSync(root, link);
  const places = [root, join(root, 'src'), link, join(link, 'src')];
  await Promise.all(places.map((place) => runCli(['mutation', '--workspace', place], { home })));
  expect((await status()).mutationGeneration).toBe(4);
});

test('bad input names its cause, and changes nothing', async () => {
  const { run, status } = project();
  const answers = await Promise.all([
    run('evidence', 'pass', 'vibes', 'me', 'fine'),
    run('evidence', 'pass', 'test', 'suite', ' '),
    run('state', 'done'),
    run('card'),
  ]);
  expect(answers.map(({ code, stderr }) => `${code} ${stderr}`)).toEqual(
    [
      /^2 .*not a kind of evidence.*observation/,
      /^2 .*detail is empty/,
      /^2 .*not a phase.*verifying/,
      /^2 .*card is empty/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(await status()).toMatchObject({ phase: 'idle', checks: [], card: null });
});
