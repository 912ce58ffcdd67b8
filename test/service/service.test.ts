import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { shippedPath } from '../../src/lib/package.ts';
import { singleQuote } from '../../src/lib/shell-quote.ts';
import { runCli, scratchHome } from '../support/cli.ts';

const KEY = 'sk-made-up-key';
const FILES = {
  systemctl: '.config/systemd/user/tiergate.service',
  launchctl: 'Library/LaunchAgents/tiergate.plist',
};

async function listenOnFreePort() {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { port: server.address().port, close: () => once(server.close(), 'close') };
}

/** A user whose home's name needs every kind of escaping, with a key in the shell and in the service's own file. */
async function createUser(program) {
  const home = join(realpathSync(scratchHome()), `O'Neil "100%h" $HOME \\ <a&b> é`);
  function write(path, text, mode = 0o600) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text, { mode });
  }
  const standIn = [process.execPath, shippedPath('test/service/stand-in.cjs'), program];
  write(`bin/${program}`, `#!/bin/sh\nexec ${standIn.map(singleQuote).join(' ')} "$@"\n`, 0o700);
  symlinkSync(process.execPath, join(home, 'bin/node'));
  write('.tiergate/service.env', `ANTHROPIC_API_KEY=${KEY}\n`);
  const { port, close } = await listenOnFreePort();
  await close();
  const shell = {
    PATH: join(home, 'bin'),
    TIERGATE_HOME: '',
    TIERGATE_PORT: String(port),
    TIERGATE_ANTHROPIC_BASE_URL: 'http://127.0.0.1:9',
    ANTHROPIC_API_KEY: KEY,
  };
  const stop = program === 'systemctl' ? 'stop' : 'bootout';
  const stopService = () => void execFileSync(standIn[0], [...standIn.slice(1), stop], { env: { HOME: home } });
  onTestFinished(stopService);
  return {
    home,
    write,
    stopService,
    file: join(home, FILES[program]),
    run: (words, env = {}) => runCli(words.split(' '), { home, env: { ...shell, ...env } }),
    health: (headers = {}) =>
      fetch(`http://127.0.0.1:${port}/health`, { headers: { connection: 'close', ...headers } }).then(
        (reply) => reply.json(),
        () => undefined,
      ),
  };
}

const refusal = (text) => ({ code: 2, stdout: '', stderr: expect.stringContaining(text) });
const report = (code, text) => ({ code, stdout: expect.stringContaining(text), stderr: '' });

describe.each(['systemctl', 'launchctl'])('with %s', (program) => {
  it("runs with the shell's settings, takes new ones, and is removed", async () => {
    const { run, health, file, stopService } = await createUser(program);
    expect(await run('service status')).toEqual(report(1, 'No service is installed'));
    expect((await run('install codex --proxy')).stdout).toContain('tiergate service install');
    expect(await run('service install --dry-run')).toEqual(report(0, 'serve'));
    expect(existsSync(file)).toBe(false);

    expect(await run('service install', { TIERGATE_DAILY_USD: '7' })).toEqual(report(0, 'starts at login'));
    expect(await health()).toMatchObject({ mode: 'live', budgets: [{ limitUsd: 7 }] });
    expect(readFileSync(file, 'utf8')).not.toContain(KEY);
    expect(await run('service status')).toEqual(report(0, "differ from this shell's in: budgets"));
    expect((await run('install codex --proxy')).stdout).not.toContain('tiergate service install');

    await run('service install', { MANAGER_ENV: '{"TIERGATE_DAILY_USD":"999"}' });
    expect(await health()).toMatchObject({ budgets: [{ limitUsd: 50 }] });
    expect(JSON.parse((await run('service status --json')).stdout)).toMatchObject({ status: 'pass', file });
    stopService();
    expect(await run('service status')).toEqual(report(1, 'not running'));
    expect((await run('doctor')).stdout).toMatch(/fail +service +The service is not running/);

    await run('service install');
    expect((await run('uninstall')).stderr).toContain('tiergate service uninstall');
    expect(await run('service uninstall', { TIERGATE_PORT: 'wrong' })).toEqual(report(0, 'stopped and removed'));
    expect([await health(), existsSync(file)]).toEqual([undefined, false]);
  });

  it('leaves nothing, or the earlier service, if the new one cannot start', async () => {
    const { run, health, file, home } = await createUser(program);
    const broken = { TIERGATE_STORE_URL: join(home, 'bin/node/tiergate.db') };
    expect(await run('service install', broken)).toMatchObject({ code: 1, stderr: expect.stringContaining('undone') });
    expect(existsSync(file)).toBe(false);

    await run('service install');
    const earlier = readFileSync(file, 'utf8');
    const { port } = await listenOnFreePort();
    expect(await run('service install', { TIERGATE_PORT: String(port) })).toEqual(refusal(`${port} is in use`));
    expect(readFileSync(file, 'utf8')).toBe(earlier);
    await expect.poll(health).toMatchObject({ mode: 'live' });

    rmSync(join(home, 'bin/node'));
    expect(await run('service status')).toEqual(report(1, `${join(home, 'bin/node')} is gone`));
  });
});

it('refuses a service with no key, or with another', async () => {
  const { run, write, file } = await createUser('systemctl');
  write('.tiergate/service.env', 'ANTHROPIC_API_KEY=sk-another\n');
  expect(await run('service install')).toEqual(refusal('ANTHROPIC_API_KEY may hold a secret'));
  write('.tiergate/service.env', `\uFEFFANTHROPIC_API_KEY=${KEY}\n`);
  expect(await run('service install')).toEqual(refusal('no byte order mark'));
  write('.tiergate/service.env', '');
  expect(await run('service install')).toEqual(refusal('providers: { anthropic: { apiKeyFile: PATH } }'));
  expect(await run('service install', { ANTHROPIC_API_KEY: '' })).toEqual(refusal('no key for anthropic'));
  expect(existsSync(file)).toBe(false);
});

it("takes a key from a file or a command, unless that needs the shell's variables", async () => {
  const { run, write, health } = await createUser('systemctl');
  const useKey = (setting) => write('.tiergate/tiergate.yaml', `providers: { anthropic: { ${setting} } }`);
  const shell = { VAULT_SESSION: KEY, OPENAI_API_KEY: 'sk-unused' };
  write('.tiergate/service.env', '');
  useKey('apiKeyCommand: echo $VAULT_SESSION');
  expect(await run('service install', shell)).toEqual(refusal("without this shell's variables"));
  useKey('apiKeyFile: key');
  expect(await run('service install', shell)).toEqual(refusal('providers.anthropic.apiKeyFile'));
  write('.tiergate/key', KEY);
  expect(await run('service install', shell)).toEqual(report(0, 'starts at login'));
  expect(await health()).toMatchObject({ mode: 'live' });
  write('.tiergate/key', '');
  expect(await run('service status', shell)).toEqual(report(1, 'gave no key'));
});

it('sets or unsets every variable in the manual', async () => {
  const { run } = await createUser('systemctl');
  const unit = (await run('service install --dry-run')).stdout;
  const names = readFileSync(shippedPath('docs/reference/configuration.md'), 'utf8').match(/\bTIERGATE_[A-Z_]+/g);
  expect(names.filter((name) => !new RegExp(`\\b${name}\\b`).test(unit))).toEqual([]);
});

it.each([
  ['TIERGATE_PROXY_AUTH_TOKEN', 'hunter2'],
  ['TIERGATE_BUDGET_WEBHOOK', 'http://127.0.0.1:9/hunter2'],
  ['TIERGATE_STORE_URL', 'postgres://me:hunter2@127.0.0.1:9/db'],
  ['HTTPS_PROXY', 'http://me:hunter2@127.0.0.1:9'],
])('never copies %s, and takes it from service.env', async (name, value) => {
  const { run, write } = await createUser('systemctl');
  const refused = await run('service install', { [name]: value });
  expect(refused).toEqual(refusal(`${name} may hold a secret`));
  write('.tiergate/service.env', `ANTHROPIC_API_KEY=${KEY}\n${name}=${value}\n`);
  const accepted = await run('service install --dry-run', { [name]: value });
  expect(accepted).toEqual(report(0, '--env-file='));
  expect(accepted.stdout).not.toMatch(new RegExp(`^UnsetEnvironment=.*${name}`, 'm'));
  expect(refused.stderr + accepted.stdout).not.toContain('hunter2');
});

it("refuses port 0, a missing manager or session, and a user's own unit", async () => {
  const { run, write, file } = await createUser('systemctl');
  expect(await run('service install', { TIERGATE_PORT: '0' })).toEqual(refusal('fixed port'));
  expect(await run('service install', { PATH: '' })).toEqual(refusal('Neither systemctl nor launchctl'));
  expect((await run('install codex --proxy', { PATH: '' })).stdout).not.toContain('service install');
  write('other/systemctl', '#!/bin/sh\necho Failed to connect to bus >&2; exit 1\n', 0o700);
  const PATH = file.replace(FILES.systemctl, 'other');
  expect(await run('service install', { PATH })).toEqual(refusal('needs a systemd login session'));

  write(FILES.systemctl, '[Service]\n');
  expect(await run('service install')).toEqual(refusal('not written by tiergate'));
  expect(await run('service uninstall')).toEqual(report(0, 'No service'));
  expect(readFileSync(file, 'utf8')).toBe('[Service]\n');
});

it("refuses a program in npx's cache", async () => {
  const { run, home } = await createUser('systemctl');
  const cache = join(home, '_npx');
  mkdirSync(cache);
  symlinkSync(process.execPath, join(cache, 'node'));
  expect(await run('service install', { PATH: `${cache}:${home}/bin` })).toEqual(refusal("npx's cache"));
});
