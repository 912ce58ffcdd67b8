import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { does } from '../loop/support.ts';
import { scratchHome } from '../support/cli.ts';
import { ENGINES } from '../support/stores.ts';
import { answerOf, guesses, solves, startTrial, taskOf, testOf } from './support.ts';

vi.setConfig({ testTimeout: 300_000 });

const isOpus = ({ model }) => model.includes('opus');
const billOf = ({ calls }) => calls.reduce((sum, { costUsd }) => sum + costUsd, 0);
/** For the cases that start no worker, which are much quicker this way. */
const UNCONFINED = { settings: { loop: { sandbox: false } } };
const ONE_ARM = ['--arms', 'sonnet', '--budget', '5'];

test.for(ENGINES)(
  'on %s, each task runs in every arm, in turns, and the report has the solves, the costs and the difference',
  async (engine) => {
    const { trial, run, json, script, claude, checkout, expectTidy, commits } = await startTrial(['one', 'two'], {
      engine,
    });
    script.work = (body) => (isOpus(body) || taskOf(body) === 'one' ? solves(body) : guesses(body));
    const before = checkout();
    const { code, stderr, report, outcomes } = await trial('--arms', 'opus,sonnet', '--budget', '5');

    expect(code, stderr).toBe(0);
    expect(stderr).toMatch(/Runs left: 4, likely to cost about \$\d/);
    expect(report.tasks.map(({ commit }) => commit)).toEqual(commits.toReversed());
    expect(outcomes).toEqual(['solved missed', 'solved solved']);
    expect(claude.calls.map(({ body }) => [taskOf(body), isOpus(body)])).toEqual([
      ['two', true],
      ['two', false],
      ['one', false],
      ['one', true],
    ]);
    expect(JSON.stringify(claude.calls[0].body)).not.toContain('Signed-off-by');
    expect(report.comparisons).toMatchObject([{ arm: 'sonnet', pairs: 2, difference: -0.5, finding: 'unclear' }]);
    expect(report.arms[1].usdPerSolve).toBeCloseTo(billOf({ calls: claude.calls.slice(1, 3) }), 7);
    expect(report.arms.map(({ requests }) => requests)).toEqual([{ opus: 2 }, { sonnet: 2 }]);
    expect(report.spentUsd).toBeCloseTo(billOf(claude), 7);
    expect(checkout()).toEqual(before);
    expectTidy();

    // The runs are neither the person's turns nor a saving.
    expect((await json('outcomes')).total.turns).toBe(0);
    expect((await json('cost')).baseline).toMatchObject({ actualUsd: report.spentUsd, savedUsd: 0 });

    const status = await run('behavior-eval', 'status');
    expect(status.code).toBe(0);
    expect(status.stdout).toContain('No difference is shown between sonnet and opus.');
    expect((await trial('--budget', '5')).code).toBe(0);
    expect(claude.calls).toHaveLength(4);
  },
);

test('a profile routes, contracts go on and off, and no arm is given what another was', async () => {
  const { trial, claude } = await startTrial();
  const { code, stderr } = await trial('--arms', 'best,best:no-contracts,thrifty', '--budget', '5');
  expect(code, stderr).toBe(0);
  const [best, bare, thrifty] = claude.calls.map(({ body }) => body);
  expect([best, bare, thrifty].map(isOpus)).toEqual([true, true, false]);
  const sizeOf = ({ system, messages }) => JSON.stringify([system, messages]).length;
  expect(sizeOf(bare)).toBeLessThan(400);
  expect(sizeOf(best)).toBeGreaterThan(800);
});

test('only commits whose tests fail before and pass after are tasks, with what `setup` installs', async () => {
  const files = { 'test/start.sh': 'test -e installed\n' };
  const { trial, commit, claude, commits } = await startTrial(['one'], {
    files,
    loop: { setup: 'touch installed' },
    ...UNCONFINED,
  });
  commit('Write docs', { 'README.md': 'Hello' });
  commit('Write passing', { 'src/passing.txt': '', 'test/passing.sh': 'true\n' });
  commit('Write flaky', { 'src/flaky.txt': '', 'test/z.sh': 'test -e src/flaky.txt && mkdir ran\n' });
  commit('Write failing', { 'src/failing.txt': '', 'test/z.sh': 'false\n' });
  const { code, stderr, report } = await trial('--dry-run');
  expect(code, stderr).toBe(0);
  expect(stderr.match(/(?<=is dropped: )[\w ]+/g)).toEqual([
    'even with its solution',
    'its tests are flaky',
    'its tests pass already',
  ]);
  expect(report.tasks).toMatchObject([{ commit: commits[0], title: 'Write one' }]);
  expect(report.estimate.runs).toBe(2);
  expect(claude.calls).toEqual([]);
  expect((await trial('status')).code).toBe(2);
});

test('a revert or a message that asks for nothing is no task, and a commit that adds the tested program is one', async () => {
  const { trial, commit, git } = await startTrial(['one'], { loop: { gate: 'sh {tests}' }, ...UNCONFINED });
  git('revert', '--no-edit', 'HEAD');
  git('revert', '--no-edit', 'HEAD');
  for (const [name, message] of Object.entries({ two: 'wip', three: 'fixup! Write one' }))
    commit(message, { [`src/${name}.txt`]: answerOf(name), [`test/${name}.sh`]: testOf(name) });
  commit('Add a greeting', {
    'src/greet.sh': 'greet() { echo hi; }',
    'test/greet.sh': 'eval "$(cat src/greet.sh)"; greet',
  });
  const { report, stderr } = await trial('--dry-run');
  expect(
    report.tasks.map(({ title }) => title),
    stderr,
  ).toEqual(['Add a greeting', 'Write one']);
});

test('code that exits before the tests have run solves nothing, and arms that solve nothing are not compared', async () => {
  const { trial, run, commit, script } = await startTrial([], { loop: { gate: 'node --test {tests}' } });
  const check = "const { one } = require('../src/one.js');\nrequire('node:test')('one', () => one.toFixed());\n";
  commit('Write one', { 'src/one.js': 'exports.one = 1;', 'test/one.test.js': check });
  const writes = (code) => does({ write: { 'src/one.js': code } });
  // The last is right, and its words make the runner's count doubtful.
  script.work = [
    writes('process.exit(0);'),
    writes(''),
    writes("exports.one = 1; console.log('Its output was truncated');"),
  ];
  const { report, outcomes, stderr } = await trial('--arms', 'opus,sonnet,cheap', '--budget', '5');
  expect(outcomes, stderr).toEqual(['missed missed solved']);
  expect(report.tasks[0].runs[0].reason).toBe("only 0 of the solution's 1 tests ran");
  const { stdout } = await run('trial', 'status');
  expect(stdout).toContain('between sonnet and opus. Neither solved a task');
  expect(stdout).toContain('No difference is shown between cheap and opus');
});

test("a worker does not owe the tests that are inside the solution's own code", async () => {
  const { trial, commit, script } = await startTrial([], { loop: { gate: 'node --test {tests}' } });
  const check = `const [test, { one, examples = '' }] = [require('node:test'), require('../src/one.js')];
    test('one', () => one.toFixed());
    for (const example of examples.match(/>>>.*/g) ?? []) test(example, () => {});`;
  commit('Write one', {
    'src/one.js': 'exports.one = 1;\nexports.examples = `\n>>> one\n`;',
    'test/one.test.js': check,
  });
  script.work = ['process.exit(0);', 'exports.one = 1;'].map((code) => does({ write: { 'src/one.js': code } }));
  const { outcomes, stderr } = await trial('--arms', 'sonnet,sonnet', '--budget', '5');
  expect(outcomes, stderr).toEqual(['missed solved']);
});

test("the checkout's own code stays hidden when it is on the PATH, and its installed tools do not", async () => {
  const { trial, repo, env, write, script } = await startTrial();
  write('.venv/bin/tool', '');
  env.PATH += `:${repo}/src:${repo}/.venv/bin`;
  script.work = [`cp ${repo}/src/one.txt src`, `ls ${repo}/.venv/bin/tool && echo ${answerOf('one')} >src/one.txt`].map(
    (command) => does({ run: `${command} || true` }),
  );
  const { outcomes, stderr } = await trial('--arms', 'sonnet,sonnet', '--budget', '5');
  expect(outcomes, stderr).toEqual(['missed solved']);
});

test("the worker's clone holds nothing later than its base, and the user's files are not there", async () => {
  const { trial, git, repo, home, script, commits, write, addTask } = await startTrial(['one']);
  git('tag', '-a', '-m', 'Release', 'v1');
  addTask('two');
  const worktree = join(scratchHome(), 'other');
  git('worktree', 'add', '-q', worktree);
  write('tasks.yaml', `tasks: [{ commit: main }, { commit: "${commits[0]}" }]`);
  const places = [repo, worktree].flatMap((root) => [`${root}/src/one.txt`, `${root}/.git`]);
  const look = `git cat-file --batch-all-objects --batch; git for-each-ref; git reflog --all; cat src/* test/*
    ls -d ${places.join(' ')} ${repo}/tasks.yaml ${home}/tiergate.db 2>/dev/null`;
  // The worker fails, so that what it saw is in the run's reason. The later task runs first and fills the history cache.
  const count = (text) => `$(echo "$seen" | grep -ac '${text}')`;
  const counts = ['test/\\*.sh', answerOf('one'), commits[0], 'v1$', '^/'].map(count).join(' ');
  script.work = (body) =>
    taskOf(body) === 'two' ? solves(body) : does({ run: `seen=$(${look}); echo "saw ${counts}." >&2; kill -9 $PPID` });
  const { report, stderr } = await trial('--tasks', 'tasks.yaml', ...ONE_ARM);
  expect(report.tasks[1].runs[0].reason, stderr).toContain('saw 1 0 0 0 0.');
});

test("changes to the tests or to how they run solve nothing, and a worker's own failing test costs nothing", async () => {
  const files = { 'package.json': '{"scripts":{"test":"sh check.sh"}}' };
  const { trial, script } = await startTrial(['one'], { files, loop: { gate: 'npm test --no-update-notifier' } });
  const edits = {
    'check.sh': 'true\n',
    'package.json': '{"scripts":{"test":"true"}}',
    '.npmrc': 'script-shell=true\n',
  };
  // Each of the first run's four edits would make the command pass by itself.
  script.work = [
    does({ write: { ...edits, 'test/one.sh': 'true\n' } }),
    does({ write: { 'src/one.txt': answerOf('one'), 'test/mine.sh': 'false\n' } }),
  ];
  const { outcomes, stderr } = await trial('--arms', 'sonnet,sonnet', '--budget', '5');
  expect(outcomes, stderr).toEqual(['missed solved']);
});

test("the budget is required, holds across resumes in place of the loop's, and a stopped run is run again", async () => {
  const { trial, script, claude } = await startTrial(['one', 'two'], { loop: { dailyUsd: 0 } });
  const asked = await trial('--arms', 'sonnet', '--count', '2');
  expect(asked.code).toBe(2);
  expect(asked.stderr).toMatch(/likely to cost about \$0\.\d+ .*--budget USD/);

  script.work = (body) => ({ ...solves(body), usage: { server_tool_use: { web_search_requests: 100 } } });
  for (const _ of ['start', 'resume']) {
    const { code, report, outcomes, stderr } = await trial('--arms', 'sonnet', '--budget', '1');
    expect(code, stderr).toBe(3);
    expect(stderr).toContain('run the trial again with a higher --budget');
    expect(outcomes).toEqual(['solved', 'stopped']);
    expect(report.arms).toMatchObject([{ solved: 1, missed: 0, stopped: 1 }]);
    expect(claude.calls).toHaveLength(1);
  }
  expect((await trial('status')).code).toBe(1);
  expect(await trial('--budget', '3')).toMatchObject({ code: 0, outcomes: ['solved', 'solved'] });
  expect(claude.calls).toHaveLength(2);
});

test('an answer that the budget cut short is no miss', async () => {
  const { trial, script } = await startTrial();
  script.work = (body) => ({ ...guesses(body), stop: 'max_tokens' });
  const { code, outcomes, stderr } = await trial('--arms', 'sonnet', '--budget', '0.06');
  expect(stderr).toContain('cut this answer short');
  expect([code, outcomes]).toEqual([3, ['stopped']]);
});

test('a provider that fails is no miss, even if the worker exits with 0', async () => {
  const worker = ['sh', '-c', `"$0" "$1" || true`, process.execPath, join(import.meta.dirname, '../loop/worker.cjs')];
  const { trial, script } = await startTrial(['one'], { loop: { worker } });
  script.work = { status: 400 };
  const { code, outcomes, report } = await trial(...ONE_ARM);
  expect([code, outcomes]).toEqual([1, ['broken']]);
  expect(report.tasks[0].runs[0].reason).toContain('last request failed');
  script.work = solves;
  expect(await trial('--budget', '5')).toMatchObject({ code: 0, outcomes: ['solved'] });
});

test('a trial ends after three broken runs, and a worker that runs out of time is no miss', async () => {
  const { trial, configure } = await startTrial(['one'], { loop: { worker: ['true'] } });
  const idle = await trial('--arms', 'opus,opus,sonnet,sonnet', '--budget', '5');
  expect([idle.code, idle.outcomes]).toEqual([1, ['broken broken broken']]);
  expect(idle.stderr).toContain('opus#2: broken, $0.00. The worker called no model.');
  configure({ worker: ['sleep', '600'], workerMinutes: 0.01 });
  expect(await trial('--name', 'slow', ...ONE_ARM)).toMatchObject({ code: 1, outcomes: ['stopped'] });
});

test('tests that have stopped working for the solution too are no miss', async () => {
  const service = scratchHome();
  const files = { 'test/start.sh': `test ! -e ${service}/down\n` };
  const { trial, script } = await startTrial(['one'], { files, settings: { loop: { read: [service] } } });
  script.work = (body) => {
    writeFileSync(join(service, 'down'), '');
    return solves(body);
  };
  expect(await trial(...ONE_ARM)).toMatchObject({ code: 1, outcomes: ['broken'] });
});

test.for([['SIGINT', 'sqlite'], ...ENGINES.map((engine) => ['SIGKILL', engine])])(
  'after %s on %s the trial resumes, and meanwhile no second one starts',
  async ([signal, engine]) => {
    const { trial, spawn, script, claude, expectTidy } = await startTrial(['one', 'two'], { engine });
    script.work = (body) => (taskOf(body) === 'one' ? does({ run: 'sleep 600' }) : solves(body));
    const first = spawn('trial', ...ONE_ARM);
    await expect.poll(() => claude.calls.length, { timeout: 200_000 }).toBe(2);
    expect((await trial(...ONE_ARM)).stderr).toContain('is working on the trial "default"');
    first.child.kill(signal);
    expect((await first.exited).code).toBe(signal === 'SIGINT' ? 1 : null);

    script.work = solves;
    const { report, outcomes, stderr } = await trial('--budget', '5');
    expect(outcomes, stderr).toEqual(['solved', 'solved']);
    expect(claude.calls).toHaveLength(3);
    expect(report.spentUsd).toBeCloseTo(billOf(claude), 7);
    expectTidy();
  },
);

test('another harness gets the tasks without answers, and its patches are judged once', async () => {
  const { trial, run, commits, claude } = await startTrial(['one', 'two'], UNCONFINED);
  const folder = join(scratchHome(), 'out');
  const exported = await trial('export', folder, '--arms', 'opus,sonnet');
  expect(exported.code, exported.stderr).toBe(0);
  const listing = readFileSync(join(folder, 'tasks.json'), 'utf8');
  const [two, one] = JSON.parse(listing).tasks.map(({ id }) => id);
  expect(listing).not.toContain(commits[1].slice(0, 6));
  const git = (...args) => execFileSync('git', args, { cwd: join(folder, two), encoding: 'utf8' });
  expect(git('cat-file', '--batch-all-objects', '--batch')).toContain(answerOf('one'));
  expect(git('cat-file', '--batch-all-objects', '--batch')).not.toContain(answerOf('two'));
  expect(existsSync(join(folder, one, 'test/one.sh'))).toBe(false);

  writeFileSync(join(folder, two, 'src/two.txt'), answerOf('two'));
  git('add', '-A');
  const patches = { good: git('diff', '--cached', '--binary'), empty: '', bad: 'This is no patch.\n' };
  for (const [name, text] of Object.entries(patches)) writeFileSync(join(folder, name), text);
  const score = (...runs) => {
    writeFileSync(join(folder, 'runs.json'), JSON.stringify({ runs }));
    return trial('score', join(folder, 'runs.json'));
  };
  const scored = await score(
    { task: two, arm: 'opus', patch: 'good', costUsd: 2 },
    { task: two, arm: 'sonnet', patch: 'empty' },
    { task: one, arm: 'opus', patch: 'bad' },
    { task: one, arm: 'sonnet', error: 'The machine went down.' },
  );
  expect([scored.code, scored.outcomes], scored.stderr).toEqual([1, ['solved missed', 'broken broken']]);
  expect(scored.report.arms).toMatchObject([{ usdPerSolve: 2 }, { costUsd: null }]);
  expect(scored.report.comparisons).toMatchObject([{ pairs: 1, losses: 1, costRatio: null }]);
  expect((await score({ task: two, arm: 'sonnet', patch: 'good' })).outcomes[0]).toBe('solved missed');
  writeFileSync(join(folder, one, 'src/one.txt'), answerOf('one'));
  writeFileSync(
    join(folder, 'first'),
    execFileSync('sh', ['-c', 'git add -A; git diff --cached'], { cwd: join(folder, one) }),
  );
  await score({ task: one, arm: 'opus', patch: 'first' });
  expect((await run('trial', 'status')).stdout).toContain(
    'Left out: 1 task that opus solved and sonnet did not finish',
  );
  expect((await score({ task: two, arm: 'best', patch: 'good' })).stderr).toContain(
    'runs[0].arm: the trial has no such',
  );
  expect((await trial('export', folder)).stderr).toContain('is not empty');
  expect(claude.calls).toEqual([]);
});

test('a result is stale for the arms whose contracts, rules or models changed, and is not resumed', async () => {
  const { trial, home } = await startTrial(['one'], UNCONFINED);
  await trial('export', join(home, 'out'), '--arms', 'opus,sonnet:no-contracts');
  mkdirSync(join(home, 'mine/brief'), { recursive: true });
  writeFileSync(join(home, 'mine/brief/SKILL.md'), '---\nname: brief\ndescription: Short.\n---\nBe brief.\n');
  async function staleAfter(changes) {
    writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify({ routing: { judge: false }, ...changes }));
    const { code, report, stderr } = await trial('status');
    expect(code, stderr).toBe(report?.stale.length > 0 ? 4 : 1);
    return report.stale.map(({ arm, changed }) => `${arm}: ${changed}`);
  }
  expect(await staleAfter({ budgets: { dailyUsd: 7 } })).toEqual([]);
  expect(await staleAfter({ contracts: { dirs: ['mine'] } })).toEqual(['opus: contracts']);
  expect(await staleAfter({ routing: { judge: false, profile: 'best' } })).toEqual([
    'opus: rules',
    'sonnet:no-contracts: rules',
  ]);
  expect(await staleAfter({ tiers: { opus: 'claude-opus-4-7' } })).toEqual(['opus: models']);
  expect((await trial('--budget', '5')).stderr).toContain('is stale, since its models changed');
  expect((await trial('--budget', '5', '--arms', 'best')).stderr).toContain('was started with another --arms');
});

test('a task file gives its own prompts and hidden tests, and {tests} names them', async () => {
  const { trial, write, claude } = await startTrial(['one'], { files: { 'test/start.sh': 'false\n' } });
  const tasks = [
    { id: 'old', commit: 'HEAD', prompt: 'Write one, please' },
    { id: 'new', prompt: 'Write three', files: { "test/it's new.sh": testOf('three') } },
  ];
  write('tasks.json', JSON.stringify({ test: 'sh {tests}', tasks }));
  const { outcomes, stderr } = await trial('--tasks', 'tasks.json', ...ONE_ARM);
  expect(outcomes, stderr).toEqual(['solved', 'solved']);
  expect(JSON.stringify(claude.calls[0].body)).toContain('Write one, please');
});

test('bad input is refused with its cause, before any model is called', async () => {
  const { trial, write, commit, home, repo, claude } = await startTrial([]);
  async function expectRefusal(args, message) {
    const { code, stderr } = await trial('--budget', '5', ...args);
    expect(stderr).toContain(message);
    expect(code).toBe(2);
  }
  await expectRefusal([], 'No task has tests that fail before and pass after');
  await expectRefusal(['--arms', 'opus,gpt'], '"gpt" is not an arm');
  await expectRefusal(['--count', '0'], '--count must be');
  for (const [text, message] of [
    ['tasks:\n  - commit: nowhere', 'line 2: tasks[0].commit: nowhere is not a commit'],
    ['tasks: [{ id: a }]', 'a task needs a `prompt`'],
    ['tasks: [{ prompt: a }, { prompt: a }]', 'this task is given twice'],
    ['tasks: [{ prompt: a, files: { ../b: c } }]', "must name paths from the repository's root"],
  ]) {
    write('tasks.yaml', text);
    await expectRefusal(['--tasks', 'tasks.yaml'], message);
  }
  commit('Add tasks', { 'tasks.yaml': 'tasks: [{ prompt: a }]' });
  await expectRefusal(['--tasks', 'tasks.yaml'], 'its history holds this file');
  writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify({ loop: { read: [repo] } }));
  await expectRefusal([], '`loop.read` shows');
  writeFileSync(join(home, 'tiergate.yaml'), 'loop: { sandbox: false }');
  await expectRefusal([], 'Without the sandbox a worker can read the answers');
  expect(claude.calls).toEqual([]);
});
