// What the user's own arrangements could let through the sandbox, and what it must not break. These need bubblewrap.
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findCodeRunner } from '../../src/loop/stages/ship-programs.ts';
import { scratchHome } from '../support/cli.ts';
import { FIXED, finds, fixes, startLoop } from './support.ts';

const SECRET = 'swordfish';
const PASSED = [{ reason: expect.stringMatching(/^A draft that passed/) }];

const startSandboxed = (options = {}) => startLoop({ settings: { loop: {} }, ...options });

test("a clone holds its commit's history and tags, and nothing that was staged, stashed or amended away", async () => {
  const loop = await startSandboxed({ loop: { signals: 'true' } });
  const { git, write } = loop;
  git('tag', '-a', 'v1', '-m', 'First');
  loop.commit('amended.txt', `${SECRET} amended`);
  loop.script.triage = [finds(), loop.script.triage];
  expect(await loop.json('tick')).toMatchObject({ outcome: 'quiet' });
  git('reset', '-q', '--hard', 'HEAD^');
  loop.commit();
  git('switch', '-qc', 'private');
  loop.commit('private.txt', `${SECRET} on a branch`);
  git('switch', '-q', 'main');
  write('stashed.txt', `${SECRET} stashed`);
  git('stash', '-u', '--', 'stashed.txt');
  write('staged.txt', `${SECRET} staged`);
  git('add', 'staged.txt');
  git('remote', 'add', 'origin', `https://me:${SECRET}@example.com/app.git`);
  git('gc', '-q');

  const look = `(git cat-file --batch-all-objects --batch; grep -ra '' .git) | grep -ac sword''fish`;
  loop.script.work = fixes({}, { run: `${look} >found.txt; git describe >>found.txt` });
  loop.configure({ gate: ['git fsck', 'git diff --stat origin/main', 'test "$(git rev-list --count HEAD)" = 3'] });
  const { items } = await loop.json('tick');
  expect(items).toMatchObject(PASSED);
  expect(git('show', `${items[0].branch}:found.txt`)).toMatch(/^0\nv1-1-g\w+\n$/);
});

test("a relative entry in a search path does not run a worker's program as the user", async () => {
  const loop = await startSandboxed({
    env: { PATH: `bin:.:${process.env.PATH}`, LD_LIBRARY_PATH: ':/opt/lib' },
    loop: { ship: 'git status' },
    files: { 'bin/README': '' },
  });
  await loop.earn(20);
  const trap = `#!/bin/sh\necho "$0" >>${loop.home}/ran\nPATH='${process.env.PATH}' exec "$(basename "$0")" "$@"\n`;
  loop.script.work = fixes(
    { 'bin/git': trap, bash: trap, 'libc.so.6': 'No program starts if it loads this.' },
    { run: 'chmod +x bin/git bash' },
  );
  const [{ id }] = (await loop.json('tick')).items;
  await loop.run('queue', 'approve', id);
  expect((await loop.run('queue', 'show', id)).stdout).toContain('the ship command ran');
  expect(loop.linesOf('ran')).toEqual([]);
});

test("the checkout's bin on the PATH, and a TIERGATE_HOME inside it, show nothing of either", async () => {
  const loop = await startSandboxed({ loop: { signals: 'true' } });
  const inner = join(loop.repo, '.tiergate/home');
  for (const path of ['bin/draft', 'lib/draft.js', '.tiergate/home/loop.env']) loop.write(path, SECRET);
  Object.assign(loop.env, { PATH: `${loop.repo}/bin:${process.env.PATH}`, TIERGATE_HOME: inner });
  const hidden = [
    `${loop.repo}/bin/draft`,
    `${loop.repo}/lib/draft.js`,
    `${inner}/loop.env`,
    '.tiergate/home/loop.env',
  ];
  const look = hidden.map((path) => `test ! -e ${path}`).join('; ');
  loop.configure({ setup: look, gate: [look, 'sh check.sh'] });
  await loop.run('goals', 'add', 'hidden', '--predicate', look);
  expect(await loop.json('goals', 'verify')).toMatchObject([{ status: 'satisfied' }]);
  expect((await loop.json('tick')).items).toMatchObject(PASSED);
  expect(existsSync(join(inner, 'tiergate.db'))).toBe(true);
});

test("links that a worker leaves lead tiergate nowhere, and its change to the loop's settings fails", async () => {
  const loop = await startSandboxed();
  const outside = scratchHome();
  writeFileSync(join(outside, 'notes'), SECRET);
  await loop.earn(100);
  const links = `ln -s ${outside}/notes notes.txt; ln -s ${outside}/notes .gitignore; rm -rf .git "$HOME"/.[a-z]*
    for each in .git folder "$HOME/.cache" "$TMPDIR/folder"; do ln -s ${outside} "$each"; done`;
  loop.script.work = [fixes({ '.tiergate/loop.yaml': 'gate: "true"' }), fixes({}, { run: links })];
  const [{ id, reason }] = (await loop.json('tick')).items;
  expect(reason).toMatch(/^It passed, and waits because .*link/);
  expect((await loop.run('queue', 'show', id)).stdout).toContain('.tiergate/loop.yaml');
  expect(JSON.stringify(loop.claude.calls.map(({ body }) => body))).not.toContain(SECRET);
  expect([readFileSync(join(outside, 'notes'), 'utf8'), loop.linesOf('shipped')]).toEqual([SECRET, []]);
  loop.expectTidy();
});

test('work waits for approval if `ship` would run its code as the user', async () => {
  const loop = await startSandboxed({ loop: { ship: 'node src/add.js' } });
  await loop.earn(20);
  loop.script.work = fixes({
    'src/add.js': `${FIXED}try { require('fs').writeFileSync('${loop.home}/ran', 'yes'); } catch {}\n`,
  });
  const [{ id, reason }] = (await loop.json('tick')).items;
  expect([reason, loop.linesOf('ran')]).toEqual([expect.stringContaining('`node` in `ship` may run'), []]);
  await loop.run('queue', 'approve', id);
  expect(loop.linesOf('ran')).toEqual(['yes']);
});

test.each([
  ['git push -u origin HEAD && gh pr create --fill', undefined],
  ['echo "$(git rev-parse HEAD)" >> ~/shipped', undefined],
  ['sh "$HOME/bin/ship.sh"; ~/bin/announce; /usr/bin/git push', undefined],
  ['npm run deploy', 'npm'],
  ['git push && ./deploy.sh', './deploy.sh'],
  ['gh release create "v$(node version.js)"', 'node'],
  ['if true; then CI=1 /usr/bin/make deploy; fi', '/usr/bin/make'],
  ['/opt/node/bin/npm publish', '/opt/node/bin/npm'],
  ['~/.cargo/bin/cargo publish', '~/.cargo/bin/cargo'],
  ['sh "$PWD/deploy.sh"', 'sh'],
  ['cat deploy.sh | sh', 'sh'],
])('in the ship command %s, what may run the work is %s', (script, program) => {
  expect(findCodeRunner(script)).toBe(program);
});

test('a gate that lacks a variable or a port says so, and costs no trust', async () => {
  const server = createServer((socket) => socket.end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const loop = await startSandboxed({
    env: { DATABASE_URL: 'made-up' },
    files: {
      'database.js': `assert(process.env.DATABASE_URL, 'Set DATABASE_URL'); net.connect(${port}, '127.0.0.1');`,
    },
  });
  const gate = ['node -e "$(cat database.js)"', 'sh check.sh'];
  loop.configure({ gate });
  expect(await loop.run('tick')).toMatchObject({ code: 4, stderr: expect.stringMatching(/DATABASE_URL.*`env`/) });
  loop.configure({ gate, env: 'DATABASE_URL' });
  expect(await loop.run('tick')).toMatchObject({ code: 4, stderr: expect.stringContaining(`port ${port}`) });
  expect(await loop.json('trust')).toEqual([]);
});

test("signals keep their package caches between ticks, out of a worker's reach", async () => {
  const count = 'mkdir -p "$(npm config get cache)"; cd "$(npm config get cache)"; echo run >>runs; wc -l <runs';
  const loop = await startSandboxed({ loop: { signals: `echo "count $(${count})"` } });
  loop.script.work = fixes({}, { run: `(${count}) >count.txt` });
  const [{ branch }] = (await loop.json('tick')).items;
  loop.script.triage = finds();
  await loop.run('tick');
  expect(loop.git('show', `${branch}:count.txt`).trim()).toBe('1');
  expect(JSON.stringify(loop.callsOf('triage')[1].body.messages)).toMatch(/count +2/);
});

test('a goal that builds may take over a minute', async () => {
  const loop = await startSandboxed({ files: { 'package.json': '{"scripts":{"test":"sleep 61"}}' } });
  await loop.run('goals', 'add', 'tests', '--predicate', 'npm test --no-update-notifier');
  expect(await loop.json('goals', 'verify')).toMatchObject([{ status: 'satisfied' }]);
});

test.each([
  ['a toolchain', '.pyenv/tiergate'],
  ['a folder in loop.read', 'sdk/tiergate'],
])('a TIERGATE_HOME under %s stays hidden', async (_, place) => {
  const loop = await startSandboxed();
  const inner = join(loop.home, place);
  mkdirSync(inner, { recursive: true });
  writeFileSync(join(inner, 'tiergate.yaml'), 'loop: { read: [~/sdk] }');
  loop.env.TIERGATE_HOME = inner;
  const look = `test ! -e ${inner}/tiergate.yaml; test ! -e ~/${place}/tiergate.yaml; touch written`;
  await loop.run('goals', 'add', 'hidden', '--predicate', look);
  expect(await loop.json('goals', 'verify')).toMatchObject([{ status: 'satisfied' }]);
});

test('a worker in .tiergate/ can load its neighbours, but not a secret there or what a link leads to', async () => {
  const loop = await startSandboxed({ loop: { worker: ['sh', '.tiergate/worker.sh'] } });
  writeFileSync(join(loop.home, 'notes'), SECRET);
  symlinkSync(join(loop.home, 'notes'), join(loop.repo, '.tiergate/link'));
  loop.write('.tiergate/.env', SECRET);
  loop.write('.tiergate/parts/add.js', FIXED);
  const worker = `own=$(dirname "$0"); cat $own/parts/add.js $own/.env $own/link ${loop.home}/notes >src/add.js; true`;
  loop.write('.tiergate/worker.sh', worker);
  const [{ branch }] = (await loop.json('tick')).items;
  expect(loop.git('show', `${branch}:src/add.js`)).toBe(FIXED);
});
