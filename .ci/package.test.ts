// The package as users get it: packed or from git, and installed in a project, globally or by npx.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { shippedPath, VERSION } from '../src/lib/package.ts';
import { launchChromium, newTab } from '../test/dashboard/browser.ts';
import { connect } from '../test/mcp/support.ts';
import { readJudged, verdict, withJudge } from '../test/support/judge.ts';
import { startAnthropic } from '../test/support/simulators.ts';

const scratch = mkdtempSync(join(tmpdir(), 'tiergate-package-'));
const repository = join(scratch, 'repository');
const sources = { tarball: '', git: `git+${pathToFileURL(repository)}` };
const browser = await launchChromium();
let packed: { filename: string; size: number; files: { path: string }[] };

/** The user's own registry settings apply, but not what the npm that started this check has added. */
const npmEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^npm_(?!config_registry)/.test(name))),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.startsWith(shippedPath()))
    .join(':'),
  npm_config_cache: join(scratch, 'cache'),
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
  npm_config_loglevel: 'error',
};

async function run(cwd: string, [program, ...args]: string[], env: object = npmEnv, input = '') {
  const running = promisify(execFile)(program, args, { cwd, env });
  running.child.stdin.on('error', () => {}).end(input);
  return (await running).stdout;
}

const remove = (folder: string) => rm(folder, { recursive: true, force: true });

/** The names have a space, as many a user's do. */
function newProject(name: string): string {
  const folder = mkdtempSync(join(scratch, `${name} `));
  onTestFinished(() => remove(folder), 600_000);
  writeFileSync(join(folder, 'package.json'), '{"private": true, "type": "module"}');
  return folder;
}

beforeAll(async () => {
  // What a commit of the working tree would hold.
  const listed = await run(shippedPath(), ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of listed.split('\0').filter((file) => file && existsSync(shippedPath(file)))) {
    cpSync(shippedPath(file), join(repository, file));
  }
  const author = '-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false';
  await run(repository, ['sh', '-c', `git init -q && git add -A && git ${author} commit -qm test`]);

  [packed] = JSON.parse(await run(shippedPath(), ['npm', 'pack', '--json', '--pack-destination', scratch]));
  sources.tarball = join(scratch, packed.filename);
}, 600_000);
afterAll(() => Promise.all([browser.close(), remove(scratch)]), 600_000);

/** Each installs in `folder`, and returns the command. */
const WAYS = {
  async 'in a project'(folder, source) {
    await run(folder, ['npm', 'install', source]);
    return [join(folder, 'node_modules/.bin/tiergate')];
  },
  async globally(folder, source) {
    await run(folder, ['npm', 'install', '-g', '--prefix', join(folder, 'global'), source]);
    return [join(folder, 'global/bin/tiergate')];
  },
  async 'by npx'(folder, source) {
    const asked = ['npx', '--yes', `--package=${source}`, '-c', 'tiergate --version && command -v tiergate'];
    const [version, command] = (await run(folder, asked)).split('\n');
    expect(version).toBe(VERSION);
    return [command];
  },
};

async function serve(cwd, [program], env): Promise<string> {
  const child = spawn(program, ['serve', '0'], { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(child, 'exit');
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  for await (const line of createInterface(child.stdout)) {
    const url = /listening on (\S+)/.exec(line)?.[1];
    if (url) return url;
  }
  throw new Error('serve ended early');
}

async function routesAndServes(folder, command, env) {
  const claude = await startAnthropic({ respond: withJudge(() => verdict('plan')) });
  onTestFinished(() => claude.close());
  const keyed = { ...env, ANTHROPIC_API_KEY: 'sk-test-anthropic', TIERGATE_ANTHROPIC_BASE_URL: claude.url };
  const url = await serve(folder, command, { ...keyed, TIERGATE_LOG_LEVEL: 'warn' });
  const messages = [{ role: 'user', content: 'Plan this: move our sessions to Redis' }];
  const body = JSON.stringify({ model: 'auto', messages });
  const reply = await fetch(`${url}/v1/chat/completions`, { method: 'POST', body });
  expect([reply.status, reply.headers.get('x-tiergate-tier')]).toEqual([200, 'fable']);
  expect(claude.calls.map(({ body }) => readJudged(body))).toEqual([messages[0].content, undefined]);
  expect(JSON.parse(await run(folder, [...command, 'log', '--json'], env))).toMatchObject([
    { outcome: 'ok' },
    { outcome: 'ok' },
  ]);
  expect(await (await fetch(`${url}/tiergate/openapi.json`)).json()).toMatchObject({ info: { version: VERSION } });

  const { page, faults } = await newTab(browser);
  await page.goto(url);
  await page.getByText('decision').first().waitFor();
  const assets = [...(await page.content()).matchAll(/(?:src|href)="(dashboard\/[^"]+)"/g)];
  expect(assets.length).toBeGreaterThan(1);
  for (const [, asset] of assets) expect((await fetch(`${url}/${asset}`)).status, asset).toBe(200);
  expect(faults).toEqual([]);
}

/** What `install` wrote is run as the agents would run it, with no tiergate on the PATH. */
async function wiresAgents(folder, command, env) {
  await run(folder, [...command, 'install', 'claude', 'pi'], env);
  const written = (path) => JSON.parse(readFileSync(join(env.HOME, path), 'utf8'));
  const { hooks, statusLine } = written('.claude/settings.json');
  const edit = { tool_name: 'Write', tool_input: { file_path: join(folder, 'app.js'), content: '' } };
  const event = JSON.stringify({ hook_event_name: 'PostToolUse', session_id: 's', cwd: folder, ...edit });
  await run(folder, ['sh', '-c', hooks.PostToolUse[0].hooks[0].command], env, event);
  expect(JSON.parse(await run(folder, [...command, 'status', '--json'], env)).edits).toMatchObject([
    { files: ['app.js'] },
  ]);
  expect(await run(folder, ['sh', '-c', statusLine.command], env, event)).toMatch(/\w/);

  const { call } = await connect({ ...written('.claude.json').mcpServers.tiergate, cwd: folder, env });
  expect((await call('spark')).data).toMatchObject({ silent: false });

  const plugin = join(folder, 'plugin.mjs');
  cpSync(join(env.HOME, '.pi/agent/extensions/tiergate.js'), plugin);
  await run(folder, [process.execPath, plugin], env);
}

// npx takes a git URL by the same steps as a project does, and each install from git is a whole build.
const cases = [...Object.keys(WAYS).map((way) => ['tarball', way]), ['git', 'in a project'], ['git', 'globally']];

test.each(cases)('the %s source, installed %s', { timeout: 600_000 }, async (source, way) => {
  const folder = newProject(source);
  const command = await WAYS[way](folder, sources[source]);
  const env = { HOME: join(folder, 'home'), PATH: `${dirname(process.execPath)}:/usr/bin:/bin` };
  mkdirSync(env.HOME);
  await routesAndServes(folder, command, env);
  await wiresAgents(folder, command, env);
});

test('a strict TypeScript program compiles against it, and runs', async () => {
  const folder = newProject('typescript');
  await run(folder, ['npm', 'install', sources.tarball, '@types/node@20']);
  cpSync(shippedPath('.ci', 'package.consumer.ts'), join(folder, 'main.ts'));
  const strictly = ['--strict', '--exactOptionalPropertyTypes', '--module', 'nodenext', '--skipLibCheck', 'false'];
  await run(folder, [shippedPath('node_modules/.bin/tsc'), ...strictly, 'main.ts']);
  const printed = await run(folder, [process.execPath, 'main.js'], { HOME: folder });
  expect(JSON.parse(printed)).toEqual({ tier: 'fable', contract: true, mode: 'preview', schema: true });
});

test('the tarball is lean, and holds what the README links to', () => {
  const paths = packed.files.map(({ path }) => path);
  const readme = readFileSync(shippedPath('README.md'), 'utf8');
  const linked = [...readme.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) => path);
  expect(paths).toEqual(expect.arrayContaining([...linked, 'LICENSE']));
  expect(paths.filter((path) => /^(test|bench|src|\.ci|dist\/(training|cli\/cache))\//.test(path))).toEqual([]);
  expect(packed.size).toBeLessThan(3_000_000);
});

test('the tarball holds every module that its unbundled code imports or starts', () => {
  const paths = packed.files.map(({ path }) => path);
  const modules = paths.filter((path) => /^dist\/.*\.c?js$/.test(path) && !path.startsWith('dist/dashboard/'));
  const needed = modules.flatMap((path) => {
    const code = readFileSync(shippedPath(path), 'utf8');
    const imported = path.endsWith('.js') ? [...code.matchAll(/(?:from |import\()['"](\.[^'"]+\.js)['"]/g)] : [];
    // The arguments of `shippedPath`, which has another name in the bundle.
    const started = [...code.matchAll(/\((['"]dist['"][^()`]*\.js['"])\)/g)];
    return [
      ...imported.map(([, name]) => join(dirname(path), name)),
      ...started.map(([, parts]) => parts.replace(/['"]/g, '').replaceAll(', ', '/')),
    ];
  });
  expect(needed).toEqual(expect.arrayContaining(['dist/src/loop/sandbox/runner.js', 'dist/routes/app.js']));
  expect(needed.filter((path) => !paths.includes(path))).toEqual([]);
});

test('a copy that was not built says what to do', async () => {
  const unbuilt = newProject('unbuilt');
  cpSync(shippedPath('bin'), join(unbuilt, 'bin'), { recursive: true });
  const failure = (root, ...args) => run(root, [process.execPath, 'bin/tiergate.js', ...args]).catch((error) => error);
  const saying = (fix) => expect.stringMatching(`^tiergate: this copy has not been built.*${fix}.*\n$`);
  expect(await failure(unbuilt, 'serve')).toMatchObject({ code: 2, stderr: saying('without --ignore-scripts') });
  expect(await failure(repository, 'hook', 'stop')).toMatchObject({ code: 1, stderr: saying('npm run build') });
});

test('a clone is built when it is installed, and again only after a change', { timeout: 600_000 }, async () => {
  const clone = join(newProject('clone'), 'tiergate');
  const prefix = join(clone, '..', 'global');
  const builtAt = () => statSync(join(clone, 'dist/cli/main.cjs')).mtimeMs;
  await run(scratch, ['git', 'clone', '-q', repository, clone]);
  await run(clone, ['npm', 'link'], { ...npmEnv, npm_config_prefix: prefix });
  expect(await run(scratch, [join(prefix, 'bin/tiergate'), '--version'])).toBe(`${VERSION}\n`);

  const first = builtAt();
  await run(clone, ['npm', 'start', '--', '--help']);
  expect(builtAt()).toBe(first);

  writeFileSync(join(clone, 'dist/src/deleted.js'), '');
  writeFileSync(join(clone, 'src/index.ts'), '\n', { flag: 'a' });
  await run(clone, ['npm', 'start', '--', '--help']);
  expect(builtAt()).toBeGreaterThan(first);
  expect(existsSync(join(clone, 'dist/src/deleted.js'))).toBe(false);
});
