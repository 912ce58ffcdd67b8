import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { listGoals, proposeGoal, verifyGoals } from '../../src/loop/goals/goals.ts';
import { readLoopSettings } from '../../src/loop/settings.ts';
import { listLoopWorkspaces, readLoopOverview } from '../../src/loop/state/overview.ts';
import { startAdviser } from '../support/adviser.ts';
import { scratchHome } from '../support/cli.ts';

const goal = (predicate, more = '') => `---\npredicate: ${predicate}\n${more}---\n`;

async function start(goals = {}) {
  const files = Object.entries(goals).map(([name, text]) => [`.tiergate/goals/${name}.md`, text]);
  const notify = 'notify: echo "$TIERGATE_REASON $TIERGATE_MESSAGE" >> woken';
  const rig = await startAdviser({
    settings: { loop: { sandbox: false } },
    files: { ...Object.fromEntries(files), '.tiergate/loop.yaml': notify },
  });
  const said = [];
  const loop = { ...(await rig.openContext()), settings: readLoopSettings(rig.repo), say: (text) => said.push(text) };
  const path = (name) => join(rig.repo, name);
  return {
    ...rig,
    loop,
    said,
    path,
    file: (name) => path(`.tiergate/goals/${name}.md`),
    goals: (...args) => rig.run('goals', ...args),
    json: async (...args) => JSON.parse((await rig.run('goals', ...args, '--json')).stdout),
    woken: () => (existsSync(path('woken')) ? readFileSync(path('woken'), 'utf8').trim().split('\n') : []),
    mirrored: async () => (await readLoopOverview(loop.services.store, loop.workspace)).goals,
  };
}

it('watches a goal from add to retire, and notifies once for each violation', async () => {
  const { goals, json, write, path, file, woken, claude } = await start();
  expect((await goals('add', 'ok', '--predicate', 'cat flag')).code).toBe(0);
  expect(await json()).toEqual([{ name: 'ok', status: 'satisfied', lastPass: null }]);

  write('flag', '');
  expect((await goals('verify')).code).toBe(0);
  const [{ lastPass }] = await json('list');
  expect(Date.now() - Date.parse(lastPass)).toBeLessThan(60_000);

  rmSync(path('flag'));
  const first = await goals('verify');
  expect(first).toMatchObject({ code: 1, stderr: expect.stringContaining('WAKE (goal)') });
  expect(first.stdout).toContain('No such file');
  expect(await goals('verify')).toMatchObject({ code: 1, stderr: '' });
  expect(woken()).toEqual([`goal The goal ok is VIOLATED: \`cat flag\` exited with 1. It last passed at ${lastPass}.`]);
  expect(readFileSync(file('ok'), 'utf8')).toContain('status: VIOLATED');

  await goals('retire', 'ok');
  expect((await goals('verify')).code).toBe(0);
  expect(await json('show', 'ok')).toMatchObject({
    status: 'retired',
    lastPass,
    history: [
      { passed: false, runs: 2, output: expect.stringContaining('flag') },
      { passed: true, runs: 1 },
    ],
  });
  expect(await goals('add', 'OK', '--predicate', 'ls')).toMatchObject({ code: 2 });
  expect(readdirSync(path('.tiergate/goals'))).toEqual(['ok.md']);
  expect(claude.calls).toEqual([]);
});

it('wakes again only after a pass, even if git puts the file back', async () => {
  const { loop, git, write, path, woken } = await start({ a: goal('test -f flag') });
  await verifyGoals(loop);
  git('checkout', '.');
  await verifyGoals(loop);
  expect(woken()).toHaveLength(1);
  write('flag', '');
  expect(await verifyGoals(loop)).toMatchObject([{ name: 'a', status: 'satisfied' }]);
  rmSync(path('flag'));
  await verifyGoals(loop);
  expect(woken()).toHaveLength(2);
});

it("changes a passing goal's file once a day, and keeps the rest of its bytes", async () => {
  const text = '\ufeff---\r\npredicate: ls # why\r\nstatus: satisfied\r\nlastPass: 2020-01-01\r\n---\r\nCafé  \r\n';
  const { loop, file } = await start({ a: text });
  vi.setSystemTime('2040-06-01T10:00:00Z');
  try {
    await verifyGoals(loop);
    vi.setSystemTime('2040-06-01T11:00:00Z');
    await verifyGoals(loop);
  } finally {
    vi.useRealTimers();
  }
  expect(readFileSync(file('a'), 'utf8')).toBe(text.replace('2020-01-01', '2040-06-01T10:00:00.000Z'));
  expect(await listGoals(loop)).toMatchObject([{ lastPass: '2040-06-01T11:00:00.000Z' }]);
});

it('keeps an edit that was made while the predicate ran', async () => {
  const retired = goal('sh edit.sh', 'status: retired\n');
  const { loop, write, file, mirrored } = await start({ a: goal('sh edit.sh') });
  write('retired', retired);
  write('edit.sh', `cp retired ${file('a')}`);
  await verifyGoals(loop);
  expect(readFileSync(file('a'), 'utf8')).toBe(retired);
  expect(await mirrored()).toMatchObject([{ status: 'retired' }]);
});

it('reports a damaged file with its line, and runs the others without the key', async () => {
  const { goals, file, mirrored } = await start({
    a: goal('ls', 'status: fine\n'),
    b: goal('test -z "$ANTHROPIC_API_KEY"'),
    README: 'Our goals.',
  });
  const { code, stderr } = await goals('verify');
  expect(code).toBe(2);
  expect(stderr).toContain(`${file('a')}, line 3: status`);
  expect(await mirrored()).toEqual([
    { name: 'a', status: 'damaged', lastPass: null },
    { name: 'b', status: 'satisfied', lastPass: expect.any(String) },
  ]);
});

it('drops a removed goal from the overview, and shows it again when it is back', async () => {
  const { loop, git, file, mirrored } = await start({ a: goal('ls'), b: goal('ls') });
  await verifyGoals(loop);
  expect(await listLoopWorkspaces(loop.services.store)).toEqual([loop.workspace]);
  rmSync(file('a'));
  await verifyGoals(loop);
  expect(await mirrored()).toMatchObject([{ name: 'b' }]);
  git('checkout', '.');
  await verifyGoals(loop);
  expect(await mirrored()).toMatchObject([{ name: 'a' }, { name: 'b' }]);
});

it("runs a model's predicate only after approval, which shows all of it", async () => {
  const { loop, goals, path } = await start();
  const proposal = {
    predicate: `touch ${path('ran')} #\u001b[2K`,
    origin: 'x\nstatus: satisfied',
    about: '../../Löwe $(id)',
  };
  expect(await proposeGoal(loop, proposal)).toBe('lowe-id');
  expect(await proposeGoal(loop, proposal)).toBeUndefined();
  expect(await proposeGoal(loop, { ...proposal, predicate: ' ' })).toBeUndefined();
  expect(await proposeGoal(loop, { ...proposal, predicate: `touch ${path('never')}` })).toBe('lowe-id-2');
  expect(await verifyGoals(loop)).toEqual([]);
  expect(existsSync(path('ran'))).toBe(false);

  expect((await goals('approve', 'lowe-id')).stdout).toContain(`"touch ${path('ran')} #\\u001b[2K"`);
  await verifyGoals(loop);
  expect([existsSync(path('ran')), existsSync(path('never'))]).toEqual([true, false]);
});

it('never leaves its folder, by a name or by a link', async () => {
  const { loop, said, goals, path, file } = await start();
  const elsewhere = scratchHome();
  const outside = join(elsewhere, 'linked.md');
  writeFileSync(outside, goal(`touch ${path('ran')}`));
  expect(await goals('add', '../a', '--predicate', 'ls')).toMatchObject({ code: 2 });

  mkdirSync(path('.tiergate/goals'));
  symlinkSync(outside, file('linked'));
  expect((await goals('retire', 'linked')).stderr).toContain('is a link');
  expect(await verifyGoals(loop)).toEqual([]);

  rmSync(path('.tiergate/goals'), { recursive: true });
  symlinkSync(elsewhere, path('.tiergate/goals'));
  expect(await goals('verify')).toMatchObject({ code: 2, stderr: expect.stringContaining('is a link') });
  expect(await proposeGoal(loop, { predicate: 'ls', origin: '', about: '' })).toBeUndefined();
  expect(said.at(-1)).toContain('is a link');

  expect(readdirSync(elsewhere)).toEqual(['linked.md']);
  expect(readFileSync(outside, 'utf8')).toBe(goal(`touch ${path('ran')}`));
  expect(readdirSync(path('.tiergate')).sort()).toEqual(['goals', 'loop.yaml']);
  expect(existsSync(path('ran'))).toBe(false);
});

it('does not count an interrupt as a violation, and ends the predicate', async () => {
  const text = goal('echo $$ > "$HOME/pid"; exec sleep 100');
  const { spawn, home, file, woken } = await start({ a: text });
  const { child, exited } = spawn('goals', 'verify');
  await vi.waitFor(() => expect(readFileSync(join(home, 'pid'), 'utf8')).toMatch(/\n/), { timeout: 20_000 });
  child.kill('SIGINT');
  expect((await exited).code).toBe(2);
  expect(() => process.kill(Number(readFileSync(join(home, 'pid'), 'utf8')), 0)).toThrow('ESRCH');
  expect([readFileSync(file('a'), 'utf8'), woken()]).toEqual([text, []]);
});
