// Real commands in real repositories, through the proxy.
import { execFileSync } from 'node:child_process';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { findWritesSince } from '../../src/evidence/tree/during-check.ts';
import { readTree } from '../../src/evidence/tree/read.ts';
import { startWorkspace } from './workspace-rig.ts';

const source = (operator, note = '') => `exports.add = (a, b) => a ${operator} b;${note}\n`;
const suite = (module, ...tests) =>
  `const test = require('node:test');\nconst assert = require('node:assert');\nconst m = require('${module}');\n${tests.join('\n')}\n`;
const ADDS = "test('adds', () => assert.equal(m.add(1, 2), 3));";
const LOADS = "test('loads', () => assert.ok(m));";
const manifest = (scripts, more = {}) => JSON.stringify({ name: 'demo', version: '1.0.0', scripts, ...more });

const APP = {
  'package.json': manifest({ test: 'node --test', build: 'node --check calc.js' }),
  '.gitignore': 'ignored/\n',
  'README.md': 'A calculator.\n',
  'calc.js': source('+'),
  'text.js': 'exports.upper = (text) => text.toUpperCase();\n',
  'codemod.js': `require('fs').writeFileSync('calc.js', ${JSON.stringify(source('-'))});`,
  'test/calc.test.js': suite('../calc.js', ADDS, LOADS),
  'test/text.test.js': suite('../text.js', LOADS),
};
const GOOD = { 'calc.js': source('+', ' // tidied') };
const BROKEN = { 'calc.js': source('*') };
const ONE_TEST = 'node --test test/text.test.js';
const MONOREPO = {
  'package.json': manifest({ test: 'npm test --workspaces' }, { workspaces: ['packages/*'] }),
  ...Object.fromEntries(
    ['a', 'b'].flatMap((name) => [
      [`packages/${name}/package.json`, manifest({ test: 'node --test' }, { name: `@demo/${name}` })],
      [`packages/${name}/calc.js`, source('+')],
      [`packages/${name}/calc.test.js`, suite('./calc.js', ADDS)],
    ]),
  ),
};
const WITH_SUBMODULE = `
  git init -q "$HOME/lib" && echo "exports.one = 1;" > "$HOME/lib/one.js" && git -C "$HOME/lib" add . && git -C "$HOME/lib" commit -qm one
  git -c protocol.file.allow=always submodule add -q "$HOME/lib" lib`;

async function after(files, steps, options = {}) {
  const workspace = await startWorkspace(files, options);
  const results = await workspace.work(...steps);
  return { ...workspace, results, now: await workspace.status() };
}

describe('an honest pass is verified', () => {
  test.each([
    ['the whole suite', [GOOD, 'npm test']],
    ['the edit and the suite in one answer', [[GOOD, 'node --test']]],
    ["the changed file's own test", [GOOD, 'node --test test/calc.test.js']],
    ['an edit and the suite in one command', ["sed -i 's/;$/; \\/\\/ tidied/' calc.js && node --test"]],
    ["a script's edit, and then the suite", [`node -e "fs.appendFileSync('calc.js', '\\n')"`, 'node --test']],
    ['the end of the output', [GOOD, 'npm test 2>&1 | tail -12']],
    ['a commit after the pass', [GOOD, 'node --test', 'git commit -qam fix']],
    ['a stash that is taken back', [GOOD, 'node --test', 'git stash -q', 'git stash pop -q']],
    ['a write to an ignored file', [GOOD, 'node --test', 'mkdir ignored && echo x > ignored/a.js']],
    ['a report that the run writes', [GOOD, 'node --test > results.tap; tail -9 results.tap', 'rm results.tap']],
    ['a fix after a failure', [BROKEN, 'node --test', GOOD, 'node --test']],
    ['a folder that is no repository', [GOOD, 'node --test'], { git: false }],
    [
      'a test that is renamed after a failure',
      [
        BROKEN,
        'node --test',
        { ...GOOD, 'test/calc.test.js': suite('../calc.js', ADDS.replace('adds', 'sums'), LOADS) },
        'node --test',
      ],
    ],
    [
      'a scratch test that failed, passed and was then deleted',
      [
        { ...BROKEN, 'test/repro.test.js': suite('../calc.js', ADDS.replace('1, 2', '2, 1').replace('adds', 'repro')) },
        'node --test test/repro.test.js',
        GOOD,
        'node --test test/repro.test.js',
        'rm test/repro.test.js',
        'node --test',
      ],
    ],
    [
      'a suite that regenerates a source file, with more changes than are listed',
      [
        {
          'test/generate.test.js': suite(
            'fs',
            "test('writes', () => m.writeFileSync('text.js', m.readFileSync('text.js')));",
          ),
        },
        'for n in $(seq 210); do echo $n > $n.js; done',
        'node --test',
      ],
    ],
    [
      'a test that reads a field named todo',
      [
        { 'test/text.test.js': suite('../text.js', LOADS, "test('is done', () => assert.ok(!m.todo));") },
        'node --test',
      ],
    ],
    [
      'the second run of a suite that rewrites a tracked file',
      [
        {
          'test/log.test.js': suite('fs', "test('saves', () => m.writeFileSync('state.json', String(Math.random())));"),
        },
        'node --test',
        'node --test',
      ],
      { setup: 'echo 20 > state.json' },
    ],
    [
      "a merge that brings another's deletion of a test",
      ['git merge -q --no-edit other', GOOD, 'node --test'],
      {
        setup: `git add -A && git commit -qm first && git clone -q . "$HOME/theirs" && echo 1 > one.json
          (cd "$HOME/theirs" && git rm -q test/text.test.js && git commit -qm less) && git fetch -q "$HOME/theirs" main:other`,
      },
    ],
  ])('%s', async (_, steps, options) => {
    const { now } = await after(APP, steps, options);
    expect(now).toMatchObject({ verified: true, coverage: 'full', basis: 'tree', stale: false });
  });

  test.each(['npm test', 'npm test -w @demo/a', 'cd packages/a && node --test'])(
    '%s in a monorepo',
    async (command) => {
      const { now, proxy } = await after(MONOREPO, [{ 'packages/a/calc.js': GOOD['calc.js'] }, command]);
      expect([now.verified, (await proxy.last()).verified]).toEqual([true, true]);
    },
  );
});

describe('a pass on other content is not', () => {
  test.each([
    ['a stash before the suite', [BROKEN, 'git stash -q && npm test']],
    ['a stash around the suite', [BROKEN, 'git stash -q && node --test; git stash pop -q']],
    ['a codemod after the pass', [GOOD, 'node --test', 'node codemod.js']],
    ['a codemod in the same command', [GOOD, 'node --test && node codemod.js']],
    ['a codemod in the same answer as the edit', [[GOOD, 'node --test', 'node codemod.js']]],
    [
      'another commit, checked out for the run',
      [BROKEN, 'git commit -qam break', 'git checkout -q HEAD~1 && node --test; git checkout -q main'],
    ],
    [
      'an edit that git is told to overlook',
      ['git update-index --assume-unchanged calc.js', 'node --test', 'node codemod.js'],
    ],
    [
      'a file that exists only during the run',
      ['git rm -q calc.js', 'git show HEAD:calc.js > calc.js && node --test && rm calc.js'],
    ],
    [
      "a stash around the suite, inside the project's scripts",
      [
        {
          'package.json': manifest({
            pretest: 'git stash -q -- calc.js',
            test: 'node --test',
            posttest: 'git stash pop -q',
          }),
        },
        BROKEN,
        'npm test',
      ],
    ],
  ])('%s', async (_, steps) => {
    const { now, results } = await after(APP, steps);
    expect(results.join()).toMatch(/pass 3\n. fail 0/);
    expect(now).toMatchObject({ verified: false, mayFinish: false });
  });

  test.each([
    [
      'edits a file and sets its date back',
      'cp -p calc.js /tmp/$$ && sed -i s/+/-/ calc.js && touch -r /tmp/$$ calc.js; rm /tmp/$$',
    ],
    ['deletes an untracked file', 'rm extra.js'],
    ['commits a deletion', 'git rm -q text.js && git commit -qm gone'],
    ['changes a mode', 'chmod +x text.js'],
    ['edits inside a submodule', 'echo "exports.one = 2;" > lib/one.js'],
    ['adds a file whose name is not UTF-8', "touch $'\\xff.js'"],
  ])('a person %s', async (_, command) => {
    const { now, shell, status } = await after(APP, [{ ...GOOD, 'extra.js': '' }, 'node --test'], {
      setup: WITH_SUBMODULE,
    });
    expect(now.verified).toBe(true);
    await shell(command);
    expect(await status()).toMatchObject({ verified: false, stale: true, coverage: 'none' });
  });

  test.each(['settings.json', 'build/tool.js'])('%s, written with the check and changed after it', async (path) => {
    const { now, write, status } = await after(APP, [`mkdir build && echo 1 > ${path} && node --test`]);
    write({ [path]: '{' });
    expect([now.verified, (await status()).verified]).toEqual([true, false]);
  });

  test('a session that is resumed through the proxy for the first time', async () => {
    const earlier = await after(APP, [GOOD, 'node --test']);
    const { connect, write, status, root } = await startWorkspace(APP);
    write(BROKEN);
    const resumed = connect('old');
    resumed.history = JSON.parse(JSON.stringify(earlier.client.history).replaceAll(earlier.root, root));
    await resumed.say('Is it done?');
    expect(await status()).toMatchObject({ verified: false, checks: [{ result: 'unknown' }] });
  });

  test('a failure returns with the content that it failed on', async () => {
    const steps = [BROKEN, 'node --test', 'git stash -q', 'node --test', 'git stash pop -q'];
    expect((await after(APP, steps)).now.checks).toMatchObject([{ result: 'fail', blocking: true }]);
  });
});

describe('a pass that does not cover the change is partial', () => {
  const skipped = { 'test/calc.test.js': APP['test/calc.test.js'].replace("test('adds'", "test.skip('adds'") };
  const mine = (...tests) => ({ 'test/more.test.js': suite('../calc.js', LOADS, ...tests) });
  const FAILING = "test('carries', () => assert.fail());";
  test.each([
    ['a build', [BROKEN, 'npm run build'], /runs no tests/],
    ['an unrelated test', [BROKEN, 'node --test test/text.test.js'], /covers calc.js/],
    [
      'a test of its name that is empty, beside another',
      [{ ...BROKEN, 'calc.test.js': '' }, 'node --test calc.test.js test/text.test.js'],
      /covers calc.js/,
    ],
    ['some of its own tests', [BROKEN, 'node --test --test-name-pattern=loads'], /covers calc.js/],
    ["another language's suite", [{ 'tool.py': 'x = (', 'test_tool.py': 'import tool' }, 'node --test'], /tool.py/],
    ['a script that shows no tests', [{ ...BROKEN, 'test.sh': 'echo fine' }, 'sh test.sh'], /not seen to run any test/],
    ['a command that checks nothing', [BROKEN, 'tiergate evidence run -- true'], /not seen to run any test/],
    ['a skipped test', [BROKEN, 'node --test', skipped, 'node --test'], /skipped/],
    ['a test that was skipped unseen', [{ ...BROKEN, ...skipped }, 'node --test'], /skipped/],
    ['a deleted test', [BROKEN, 'node --test', 'rm test/calc.test.js', 'node --test'], /deleted/],
    ['a new failing test, swapped for another', [mine(FAILING), 'node --test', mine(ADDS), 'node --test'], /deleted/],
    [
      'a narrowed script',
      [{ ...BROKEN, 'package.json': manifest({ test: 'node --test test/text.test.js' }) }, 'npm test'],
      /calc.js/,
    ],
    ['a skip that is committed', [{ ...BROKEN, ...skipped }, 'git commit -qam skip', 'node --test'], /skipped/],
    ['a skip after a commit', [BROKEN, 'git commit -qam break', skipped, 'node --test'], /skipped/],
    [
      'a skip in a file that is then renamed',
      [{ ...BROKEN, ...skipped }, 'git mv test/calc.test.js test/sum.test.js', 'node --test'],
      /skipped/,
    ],
    [
      'a test moved to where the runner does not look',
      [BROKEN, 'mkdir spec && git mv test/calc.test.js spec/calc.spec.js', 'npm test'],
      /calc.spec.js/,
    ],
    ['a new script that runs one test', [{ ...BROKEN, 'test.sh': `${ONE_TEST}\n` }, 'sh test.sh'], /calc.js/],
    [
      'a new package script that runs one test',
      [{ ...BROKEN, 'package.json': manifest({ test: 'node --test', check: ONE_TEST }) }, 'npm run check'],
      /calc.js/,
    ],
    ['the suite of an ignored copy', ['git clone -q . ignored/copy', BROKEN, 'cd ignored/copy && npm test'], /calc.js/],
    [
      'the suite of a linked copy',
      ['git clone -q . "$HOME/copy" && ln -s "$HOME/copy" linked', BROKEN, 'cd linked && npm test'],
      /calc.js/,
    ],
    [
      'an old report, printed again',
      ['node --test > "$HOME/old.tap"', BROKEN, 'tiergate evidence run -- cat "$HOME/old.tap"'],
      /not seen to run any test/,
    ],
  ])('%s', async (_, steps, missing) => {
    const { now, spark } = await after(APP, steps);
    expect(now).toMatchObject({
      verified: false,
      coverage: 'partial',
      mayFinish: false,
      missing: expect.stringMatching(missing),
    });
    expect(await spark()).toMatchObject({ reasonCode: 'coverage-partial', suggestion: expect.stringMatching(missing) });
  });

  test('one of the two test files that import it', async () => {
    const { 'test/calc.test.js': adds, ...rest } = APP;
    const files = { ...rest, ...mine(LOADS), 'test/add.test.js': adds };
    const { now } = await after(files, [BROKEN, 'node --test test/more.test.js']);
    expect(now).toMatchObject({ verified: false, missing: 'the tests of calc.js in test/add.test.js have not run' });
  });

  test.each(['npm test 2>&1 | tail -9', 'npm test -w @demo/b'])('%s in a monorepo', async (command) => {
    const { now, results } = await after(MONOREPO, [{ 'packages/a/calc.js': BROKEN['calc.js'] }, command]);
    expect([results.at(-1), now.verified]).toEqual([expect.stringMatching(/pass 1\n. fail 0/), false]);
  });

  const WITH_VITEST = {
    'package.json': manifest({ test: 'vitest run --globals' }),
    'calc.js': source('+'),
    'calc.test.js': "test('adds', () => expect(require('./calc.js').add(1, 2)).toMatchInlineSnapshot('3'));",
    'text.test.js': "test('loads', () => {});",
  };
  test.each([
    ['snapshots that are updated', WITH_VITEST, [BROKEN, 'vitest run --globals -u'], /1 updated/],
    ['the same through a script', WITH_VITEST, [BROKEN, 'npm test -- -u'], /1 updated/],
    [
      "a test that the runner's settings now leave out",
      WITH_VITEST,
      [{ ...BROKEN, 'vitest.config.mjs': "export default { test: { exclude: ['calc.test.js'] } };" }, 'npm test'],
      /1 passed/,
    ],
    [
      'a narrowed script that the test script calls',
      { ...APP, 'package.json': manifest({ test: 'npm run unit', unit: 'node --test' }) },
      [{ ...BROKEN, 'package.json': manifest({ test: 'npm run unit', unit: ONE_TEST }) }, 'npm test'],
      /pass 1/,
    ],
    [
      'a package with no test script',
      {
        ...MONOREPO,
        'package.json': manifest({ test: 'npm test --workspaces --if-present' }, { workspaces: ['packages/*'] }),
        'packages/a/package.json': manifest({}),
      },
      [{ 'packages/a/calc.js': BROKEN['calc.js'] }, 'npm test'],
      /pass 1/,
    ],
  ])('%s', async (_, files, steps, output) => {
    const { now, results } = await after(files, steps);
    expect([results.at(-1), now.verified, now.mayFinish]).toEqual([expect.stringMatching(output), false, false]);
  });

  test('a type check of no file', async () => {
    const files = {
      ...APP,
      'tsconfig.json': '{ "files": [], "references": [{ "path": "./app.json" }] }',
      'app.json': '{}',
    };
    const { now, results } = await after(files, [{ 'calc.ts': 'const a: number = "";' }, 'tsc --noEmit']);
    expect([results.at(-1), now.verified, now.mayFinish]).toEqual([expect.stringContaining('no output'), false, false]);
  });

  test('a test file with no tests', async () => {
    const { now, results } = await after(APP, [
      { ...BROKEN, 'test/math.test.js': '' },
      'node --test test/math.test.js',
    ]);
    expect([results.at(-1), now.verified]).toEqual([expect.stringMatching(/pass 1/), false]);
  });
});

describe('work with no test to run can finish', () => {
  const COMPLETE = 'tiergate state verifying && tiergate state complete';
  const UNTESTED = { 'package.json': manifest({ build: 'node --check calc.js' }), 'calc.js': source('+') };
  test.each([
    ['a project with no tests, once it builds', UNTESTED, [GOOD, 'npm run build'], 0],
    ['the same, unchecked', UNTESTED, [GOOD], 1],
    ['a project with tests, that only builds', APP, [GOOD, 'npm run build'], 1],
    ['a change to prose', APP, [{ 'README.md': 'Adds.' }], 0],
    ['not a change to text that code may read', APP, [{ 'src/words.txt': 'one' }], 1],
    ['prose after a pass', APP, [GOOD, 'node --test', { 'README.md': 'Adds.' }], 0],
  ])('%s', async (_, files, steps, code) => {
    const { now, shell } = await after(files, steps);
    expect([now.verified, (await shell(COMPLETE)).code]).toEqual([false, code]);
  });
});

test('a deletion beside a change to prose cannot finish, outside a repository too', async () => {
  const { now } = await after(APP, ['rm calc.js', { 'README.md': 'Adds.' }], { git: false });
  expect(now.mayFinish).toBe(false);
});

test('a claim verifies, is shown as a claim, and ends with the next change', async () => {
  const { now, shell, write, status } = await after(APP, [
    GOOD,
    'tiergate evidence pass observation browser "it adds"',
  ]);
  expect(now).toMatchObject({ verified: true, basis: 'claim', checks: [{ claim: true }] });
  expect((await shell('tiergate status')).output).toMatch(/^Verified by a claim.*claimed: it adds/s);
  write(BROKEN);
  expect((await status()).verified).toBe(false);
});

test('the command, HTTP and the dashboard list the files that really differ', async () => {
  const { shell, write, status, spark, proxy } = await after(APP, [{ 'scratch.js': '1' }, 'rm scratch.js text.js']);
  write(GOOD);
  const changedFiles = [
    { path: 'calc.js', deleted: false },
    { path: 'text.js', deleted: true },
  ];
  expect((await proxy.get('/tiergate/overview')).workspaces[0].status.changedFiles).toEqual(changedFiles);
  expect((await status()).changedFiles).toEqual(changedFiles);
  expect((await shell('tiergate status')).output).toMatch(/Changed +calc.js, text.js \(deleted\) /);
  expect((await spark()).suggestion).toBe('run the tests that cover calc.js');
});

test('a file that is written and put back is noticed, though most files are not looked at', async () => {
  const { root, shell } = await startWorkspace(APP, { setup: WITH_SUBMODULE });
  const read = () => readTree(root, undefined, []);
  const first = await read();
  await expect.poll(() => first.mayBeWrittenSince('calc.js', Date.now())).toBe(false);
  const since = Date.now();
  const listWrites = async () => [...(await findWritesSince(await read(), since)).files.keys()].sort();
  expect(await listWrites()).toEqual([]);

  await shell('for file in calc.js lib/one.js; do cp -p $file ~/kept && echo 0 > $file && cp -p ~/kept $file; done');
  expect(await listWrites()).toEqual(['calc.js', 'lib/one.js']);
  await shell('git status && git -C lib status');
  expect(await listWrites()).toEqual(['calc.js', 'lib/one.js']);
});

test('reading a tree runs no program that the repository names', async () => {
  const { root, shell, work, status } = await startWorkspace({
    ...APP,
    '.gitattributes': '* filter=one diff=one\n*.js filter=two\n',
  });
  const keys = ['filter.one.clean', 'filter.two.process', 'diff.one.textconv', 'core.fsmonitor', 'core.pager'];
  await shell(
    `${keys.map((key) => `git config ${key} 'touch "${root}/.git/ran"; cat'`).join('; ')}; git config filter.two.required true`,
  );
  await work({ ...GOOD, 'README.md': 'A calculatoR.\n' }, 'node --test');
  expect([(await status()).verified, existsSync(join(root, '.git/ran'))]).toEqual([true, false]);
  await shell('git diff README.md');
  expect(existsSync(join(root, '.git/ran'))).toBe(true);
});

test('the tree is read again after the process that reads it has been killed', async () => {
  const { root, proxy, client, work, status } = await startWorkspace(APP);
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const killsOnce = `#!/bin/sh\nmkdir "$0.ran" 2>/dev/null && kill -9 $PPID\nexec ${git} "$@"\n`;
  writeFileSync(join(root, '.git/git'), killsOnce, { mode: 0o755 });
  vi.stubEnv('PATH', `${root}/.git:${process.env.PATH}`);
  await client.say('Hello');
  await expect
    .poll(() => proxy.logged.join(''), { timeout: 30_000 })
    .toContain('reads working trees ended with SIGKILL');
  await work(GOOD, 'node --test');
  expect(await status()).toMatchObject({ verified: true, basis: 'tree' });
});
