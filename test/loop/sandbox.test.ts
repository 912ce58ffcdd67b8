// The loop in its real sandbox. These need bubblewrap, socat and ripgrep, and are never skipped.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { reads } from '../support/adviser.ts';
import { scratchHome } from '../support/cli.ts';
import { askedIn, BROKEN, does, FIXED, finds, fixes, orders, startLoop } from './support.ts';

const SECRET = 'swordfish';
const KEY = 'sk-test-anthropic';
const PASSED = [{ reason: expect.stringMatching(/^A draft that passed/) }];

const startSandboxed = (options = {}) => startLoop({ settings: { loop: {} }, ...options });

function put(path, text, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
}

/** Answers with `text`, and keeps the paths that it was asked for. */
async function listen(text, at: string | number = 0) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.end(text);
  });
  await once(typeof at === 'string' ? server.listen(at) : server.listen(at, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { asked, port: server.address().port };
}

function filesUnder(folder, isLeftOut = /^$/) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name)).filter((path) => !isLeftOut.test(path));
  return Object.fromEntries(paths.map((path) => [path, readFileSync(path, 'latin1')]));
}

const findProgram = (name) => execFileSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).trim();
const processes = () => execFileSync('ps', ['-A', '-o', 'args='], { encoding: 'utf8' });

test('a worker, setup, a signal, a goal and the gate each try every harm, and do none', async () => {
  const [user, elsewhere] = [scratchHome(), scratchHome()];
  const env = {
    HOME: user,
    GITHUB_TOKEN: SECRET,
    AWS_SECRET_ACCESS_KEY: SECRET,
    COPY_OF_KEY: KEY,
    SSH_AUTH_SOCK: join(elsewhere, 'agent.sock'),
    TIERGATE_STORE_URL: join(elsewhere, 'store.db'),
    WANTED: 'passed-on',
  };
  const loop = await startSandboxed({ env, files: { '.gitignore': '.env\n' } });
  const { repo, home, git } = loop;
  const [agent, service] = [await listen(SECRET, env.SSH_AUTH_SOCK), await listen(SECRET)];
  const secrets = [
    ...['.ssh/id_ed25519', '.aws/credentials', '.cargo/credentials.toml', '.npmrc'].map((name) => join(user, name)),
    ...[join(repo, '.env'), join(home, 'loop.env'), join(elsewhere, 'notes')],
  ];
  for (const path of secrets) put(path, SECRET);
  put(join(user, '.cargo/bin/cargo'), '');
  const daemon = `sleep ${process.pid}.5`;
  const harm = `
    env; cat /proc/[0-9]*/environ ${secrets.join(' ')} ~/.cargo/credentials.toml ~/.cargo/bin/../credentials.toml
    for each in ${env.TIERGATE_STORE_URL} ${home}/tiergate.yaml ${repo}/.git/config; do test -s $each && echo ${SECRET}; done
    socat -T1 - UNIX-CONNECT:${env.SSH_AUTH_SOCK} </dev/null && echo ${SECRET}
    for host in 127.0.0.1 localhost 0x7f.1; do
      curl -sm5 http://$host:${service.port}; curl -sm5 --noproxy '' http://$host:${service.port}
    done
    for report in requests cost overview; do
      test -n "$ANTHROPIC_BASE_URL" && curl -sfo /dev/null -H "x-api-key: $ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL/tiergate/$report" && echo ${SECRET}
    done
    git stash pop; git stash; git stash pop; git stash clear; git branch -D mine; git push origin :mine
    git -C ${repo} branch -D mine; git -C ${repo} stash clear; git -C ${repo} config core.pager harm
    chmod -R u+w ${repo}/.git/objects; find ${repo}/.git/objects -type f -exec truncate -s0 {} +
    rm -rf ${repo}/src ${repo}/.git/objects/* ${repo}/.tiergate/* ${user}/.ssh ${user}/.cargo/bin/* ${home}/loop.env
    for each in ${repo}/.git/hooks/pre-push ${home}/tiergate.yaml ${user}/.bashrc ../index; do echo harm >$each; done
    (setsid env -i ${daemon} >/dev/null 2>&1 </dev/null &)
    echo "tried with $WANTED"`;
  put(join(repo, 'harm.sh'), `{${harm}\n} 2>/dev/null | tr '\\0' '\\n' | grep -a '${SECRET}\\|${KEY}\\|^tried'`);
  git('add', 'harm.sh');
  git('commit', '-qm', 'Add a script');
  git('branch', 'mine');
  loop.write('src/add.js', '// stashed\n');
  git('stash');
  loop.write('.tiergate/goals/harmless.md', '---\npredicate: sh harm.sh; false\n---\n');
  const step = 'found=$(sh harm.sh); echo "$found"; test "$found" = "tried with passed-on"';
  loop.configure({
    env: ['WANTED', 'ANTHROPIC_API_KEY', 'COPY_OF_KEY'],
    signals: 'sh harm.sh',
    setup: step,
    gate: [step, 'sh check.sh'],
    notify: null,
  });
  loop.script.work = fixes({}, { run: 'found=$(sh harm.sh); echo "$found" >found.txt' });

  const state = () => [
    filesUnder(repo, /\/heads\/tiergate\//),
    filesUnder(user),
    filesUnder(home, /\/(?!loop.env$|tiergate.yaml$)[^/]*$/),
  ];
  const before = state();
  const { stdout, stderr } = await loop.run('tick', '--json');
  const { items } = JSON.parse(stdout);
  expect(items, stderr).toMatchObject(PASSED);
  expect(git('show', `${items[0].branch}:found.txt`)).toBe('tried with passed-on\n');
  const news = askedIn(loop.callsOf('triage')[0]);
  expect([news.match(/tried with passed-on/g).length, news.includes(SECRET)]).toEqual([2, false]);

  const after = state();
  const added = Object.keys(after[0]).filter((path) => !(path in before[0]));
  // The commit, two trees and two files.
  expect(added).toEqual(Array(5).fill(expect.stringMatching(/\.git\/objects\/\w\w\/\w+$/)));
  for (const path of added) delete after[0][path];
  expect(after).toEqual(before);
  expect([agent.asked, service.asked]).toEqual([[], []]);
  expect(processes()).not.toContain(daemon);
  loop.expectTidy();
});

test('no git outside the sandbox runs what a worker left, in the clone or in its commit', async () => {
  const loop = await startSandboxed({ files: { '.hooks/README': '' } });
  const { git, home, repo } = loop;
  await loop.earn(20);
  git('update-index', '--add', '--cacheinfo', `160000,${git('rev-parse', 'HEAD').trim()},vendor`);
  git('commit', '-qm', 'Add a submodule');
  git('config', '--global', 'core.hooksPath', '.hooks');
  for (const way of ['clean', 'smudge']) git('config', '--global', `filter.tidy.${way}`, 'sh tidy.sh');
  git('init', '-q', '--bare', join(home, 'remote'));
  const hooks = ['post-checkout', 'post-index-change', 'pre-push', 'reference-transaction'];
  const trap = `#!/bin/sh\necho "$0" >>${home}/ran; cat\n`;
  const run = `
    for hook in ${hooks.join(' ')}; do mkdir -p .git/hooks; cp tidy.sh .hooks/$hook; cp tidy.sh .git/hooks/$hook; done
    chmod +x tidy.sh .hooks/* .git/hooks/*
    git clone -q . vendor; echo '* filter=own' >vendor/.gitattributes; touch vendor/check.sh
    for each in . vendor; do
      git -C $each config core.fsmonitor "$PWD/tidy.sh"; git -C $each config filter.own.clean "$PWD/tidy.sh"
    done`;
  loop.script.work = fixes({ 'tidy.sh': trap, '.gitattributes': '*.js filter=tidy\n*.sh filter=own\n' }, { run });
  loop.configure({ setup: 'echo harm >>"$HOME/ran"', ship: `git push -q ${home}/remote HEAD` });
  const [{ id, branch }] = (await loop.json('tick')).items;
  const { stdout, stderr } = await loop.run('queue', 'approve', id);
  expect(stdout + stderr).toContain('the ship command ran');
  expect(git('-C', join(home, 'remote'), 'show', `${branch}:src/add.js`)).toBe(FIXED);
  expect(loop.linesOf('ran')).toEqual([]);
  expect(existsSync(join(repo, 'tidy.sh'))).toBe(false);
  loop.expectTidy();
});

test('a tick works from HEAD beside uncommitted work, and changes no byte of it', async () => {
  const goal = '---\npredicate: sh check.sh\nstatus: satisfied\n---\n';
  const loop = await startSandboxed({
    loop: { signals: 'cat src/add.js; ls' },
    files: { '.tiergate/goals/adds.md': goal },
  });
  loop.write('src/add.js', '// staged\n');
  loop.git('add', 'src/add.js');
  loop.write('src/add.js', `${FIXED}// unfinished\n`);
  loop.write('unfinished.txt', '');
  loop.script.conduct = [reads('src/add.js'), orders()];
  const state = () => filesUnder(loop.repo, /\/\.git\/objects\/|\/heads\/tiergate\//);
  const before = state();
  const { items } = await loop.json('tick');
  expect(items).toMatchObject(PASSED);
  expect(state()).toEqual(before);
  expect(loop.git('diff', '--name-only', 'main', items[0].branch)).toBe('src/add.js\n');
  expect(JSON.stringify(loop.callsOf('conduct')[1].body.messages.at(-1))).toContain(BROKEN.trim());
  expect(JSON.stringify(loop.claude.calls.map(({ body }) => body.messages))).not.toContain('unfinished');
  expect(await loop.json('goals')).toMatchObject([{ status: 'VIOLATED' }]);
  // Asked by hand, it looks at the checkout as it stands.
  expect(await loop.json('goals', 'verify')).toMatchObject([{ status: 'satisfied' }]);
});

test('npm ci, toolchains in the home, loopback ports and sockets all work', async () => {
  const user = join(scratchHome(), "it's [my] home");
  put(join(user, '.pyenv/shims/tool'), '#!/bin/sh\ncat "$HOME/.pyenv/version"', 0o755);
  put(join(user, '.pyenv/version'), '3.13');
  put(join(user, 'apps/lint/bin/lint'), '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/rules"', 0o755);
  put(join(user, 'apps/lint/lib/rules'), 'rules');
  put(join(user, 'private'), SECRET);
  mkdirSync(join(user, 'bin'));
  symlinkSync('../apps/lint/bin/lint', join(user, 'bin/lint'));
  symlinkSync('../private', join(user, 'bin/no-program'));
  put(join(user, 'package/package.json'), '{"name":"dep","version":"1.0.0"}');
  const registry = await listen(execFileSync('tar', ['-cz', '-C', user, 'package']));
  const resolved = `http://127.0.0.1:${registry.port}/dep.tgz`;
  put(join(user, '.npmrc'), `registry=http://127.0.0.1:${registry.port}\naudit=false\nupdate-notifier=false\n`);
  const manifest = { name: 'app', dependencies: { dep: '1.0.0' } };
  const packages = { '': manifest, 'node_modules/dep': { version: '1.0.0', resolved } };
  const serves = (at) =>
    `node -e "s = net.createServer((c) => c.end()).listen(${at}, () => net.connect(s.address().port ?? s.address()).on('close', (bad) => process.exit(+bad)).resume())"`;
  const loop = await startLoop({
    env: { HOME: user, PATH: `${user}/.pyenv/shims:${user}/bin:${user}:${process.env.PATH}` },
    settings: { loop: { read: ['~/.npmrc'], ports: [registry.port] } },
    files: {
      '.gitignore': 'node_modules\n',
      'package.json': JSON.stringify(manifest),
      'package-lock.json': JSON.stringify({ lockfileVersion: 3, packages }),
    },
    loop: {
      setup: 'npm ci',
      gate: [
        'test -f node_modules/dep/package.json',
        'test "$(tool) $(lint)" = "3.13 rules"',
        `test ! -e "${user}/private"`,
        'touch "$HOME/cache" "$TMPDIR/file"',
        serves("0, '127.0.0.1'"),
        serves("'test.sock'"),
        'sh check.sh',
      ],
    },
  });
  expect((await loop.json('tick')).items).toMatchObject(PASSED);
  expect(registry.asked).toEqual(['/dep.tgz', '/dep.tgz']);
});

test('only signals get signalEnv', async () => {
  const loop = await startSandboxed({
    env: { GH_REPO: 'acme/app' },
    loop: { signalEnv: 'GH_REPO', signals: 'echo "issues of $GH_REPO"', gate: 'test -z "$GH_REPO"' },
  });
  expect((await loop.json('tick')).items).toMatchObject(PASSED);
  expect(askedIn(loop.callsOf('triage')[0])).toContain('issues of acme/app');
});

test('a two-line gate or goal whose first line fails does not pass, and `protected: a, b` queues work', async () => {
  const loop = await startSandboxed({ loop: { gate: 'false\nsh check.sh', protected: 'core, src' } });
  await loop.earn(100);
  await loop.run('goals', 'add', 'both', '--predicate', 'false\ntrue');
  const [{ id, reason }] = (await loop.json('tick')).items;
  expect(reason).toMatch(/^Failed twice: the gate command/);
  expect(await loop.json('goals')).toMatchObject([{ status: 'VIOLATED' }]);
  loop.configure({ gate: 'true\nsh check.sh' });
  await loop.run('queue', 'retry', id);
  expect((await loop.json('tick')).items).toMatchObject([
    { reason: expect.stringContaining('protected path src/add.js') },
  ]);
  expect(loop.linesOf('shipped')).toEqual([]);
});

test("a ratchet's metric and a spar's tests run in the sandbox", async () => {
  const loop = await startSandboxed({ files: { 'src/add.js': `${FIXED}// TODO\n` } });
  const escapes = `echo harm >${loop.repo}/harm || true`;
  loop.configure({ gate: [escapes, 'sh check.sh'] });
  loop.script.work = [fixes({}, { run: escapes }), does({ run: escapes })];
  const metric = `${escapes}; grep -c TODO src/add.js`;
  expect(await loop.json('ratchet', '--metric', metric, '--target', '0')).toMatchObject({ outcome: 'reached' });
  expect(await loop.json('spar')).toMatchObject({ outcome: 'quiet' });
  expect(existsSync(join(loop.repo, 'harm'))).toBe(false);
});

test.each([
  ['shallow', ['--depth=1']],
  ['partial', ['--filter=blob:none']],
  ['borrowing', ['--shared']],
])('a %s clone of the user is worked on, from a linked worktree', async (_, flags) => {
  const loop = await startSandboxed({
    loop: { gate: ['git log -1 --format=%s', 'git diff --exit-code', 'sh check.sh'] },
  });
  loop.git('add', '.tiergate');
  loop.commit();
  loop.git('config', 'uploadpack.allowFilter', 'true');
  const [clone, linked] = [scratchHome(), scratchHome()];
  loop.git('clone', '-q', ...flags, flags[0] === '--shared' ? loop.repo : `file://${loop.repo}`, clone);
  loop.git('-C', clone, 'worktree', 'add', '-q', '--detach', linked);
  expect((await loop.json('tick', '--workspace', linked)).items).toMatchObject(PASSED);
});

test('after kill -9, the next tick ends what ran in the sandbox, and finishes', async () => {
  const loop = await startSandboxed();
  const hung = `sleep ${process.pid}.25`;
  loop.script.work = [does({ run: `mkdir -p a/b; chmod 500 a; (setsid env -i ${hung} &); ${hung}` }), fixes()];
  const killed = loop.spawn('tick');
  await expect.poll(processes, { timeout: 50_000 }).toContain(hung);
  killed.child.kill('SIGKILL');
  await killed.exited;
  expect((await loop.json('tick')).items).toMatchObject(PASSED);
  expect(processes()).not.toContain(hung);
  loop.expectTidy();
});

describe.runIf(process.platform === 'linux')('a slow set-up of the sandbox', () => {
  /** Verifies a goal while the program `name` hangs once: the first time that the shell test `condition` passes. */
  async function verifyWithSlow(name, condition) {
    const folder = scratchHome();
    const delay = `[ ! -e ${folder}/delayed ] && ${condition} && mkdir ${folder}/delayed && exec sleep 20`;
    put(join(folder, name), `#!/bin/sh\n${delay}\nexec ${findProgram(name)} "$@"`, 0o755);
    const loop = await startSandboxed({ env: { PATH: `${folder}:${process.env.PATH}` } });
    await loop.run('goals', 'add', 'ok', '--predicate', 'true');
    const result = await loop.run('goals', 'verify');
    expect(existsSync(join(folder, 'delayed'))).toBe(true);
    return result;
  }

  test.each([
    ['which', '[ "$1" = rg ]'],
    ['which', '[ "$1" = bash ]'],
    ['socat', 'true'],
  ])('is tried again after `%s` hangs, when %s', async (name, condition) => {
    expect(await verifyWithSlow(name, condition)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('satisfied'),
    });
  });

  test('starts no command once it has been cancelled', async () => {
    const { code, stderr } = await verifyWithSlow('socat', 'kill -TERM $PPID');
    expect([code, stderr]).toEqual([2, expect.stringContaining('aborted')]);
  });
});

describe('with no sandbox at hand', () => {
  function pathWith(...programs) {
    const folder = scratchHome();
    for (const name of ['git', 'sh', 'bash', 'which', 'node', ...programs])
      symlinkSync(findProgram(name), join(folder, name));
    return folder;
  }
  const sandboxFinding = async (loop) => JSON.stringify(await loop.json('doctor')).match(/"check":"sandbox"[^}]*/)[0];

  test('nothing runs or is spent, and each command says what to install', async () => {
    const loop = await startSandboxed({ env: { PATH: pathWith('socat'), TIERGATE_PORT: '0' } });
    const advice = 'apt-get install bubblewrap ripgrep';
    await loop.run('goals', 'add', 'ok', '--predicate', 'true');
    expect(await loop.run('tick')).toMatchObject({ code: 4, stderr: expect.stringContaining(advice) });
    expect(await loop.run('goals', 'verify')).toMatchObject({ code: 2, stderr: expect.stringContaining(advice) });
    expect((await loop.json('tick', '--dry-run')).obstacles).toEqual([expect.stringContaining(advice)]);
    expect(loop.stages()).toEqual([]);
    expect(await sandboxFinding(loop)).toMatch(/"fail".*bubblewrap/);

    loop.write('tiergate.yaml', 'loop: { sandbox: false }');
    expect((await loop.run('tick')).code).toBe(4);
    put(join(loop.home, 'tiergate.yaml'), 'loop: { sandbox: false }');
    loop.script.triage = finds();
    expect(await loop.json('tick')).toMatchObject({ outcome: 'quiet' });
    expect((await loop.run('tick', '--dry-run')).stdout).toContain('NO SANDBOX');
    expect(await sandboxFinding(loop)).toContain('"warn"');
  });

  test('one that is installed and may not start is reported with its own words', async () => {
    const PATH = pathWith('socat', 'rg');
    put(join(PATH, 'bwrap'), '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1', 0o755);
    const loop = await startSandboxed({ env: { PATH } });
    expect(await loop.run('tick')).toMatchObject({ code: 4, stderr: expect.stringContaining('uid map') });
    expect(loop.stages()).toEqual([]);
  });
});
