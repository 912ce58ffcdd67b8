// A real git repository and the strict simulator, for the workflows.
import { execFileSync } from 'node:child_process';
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { openWorkflowContext } from '../../src/adviser/open-context.ts';
import { loadConfig } from '../../src/config/load.ts';
import { scratchHome, spawnCli } from './cli.ts';
import { startAnthropic } from './simulators.ts';

const FILES = {
  'src/cart.ts': 'export function total(items) {\n  return items.reduce((sum, item) => sum + item.price, 0);\n}\n',
};

export const verdict = (value) => ({ text: JSON.stringify(value) });
export const reads = (path, from?, to?) => ({ calls: [{ name: 'read', input: { path, from, to } }] });

export async function startAdviser({ settings = undefined, env = {}, files = FILES, anthropic = {} } = {}) {
  const claude = await startAnthropic(anthropic);
  onTestFinished(() => claude.close());
  const home = scratchHome(settings && JSON.stringify(settings));
  const repo = realpathSync(scratchHome());
  const variables = {
    PATH: process.env.PATH,
    HOME: home,
    TIERGATE_HOME: home,
    TIERGATE_ANTHROPIC_BASE_URL: claude.url,
    ANTHROPIC_API_KEY: 'sk-test-anthropic',
    ...env,
  };
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  const git = (...args) =>
    execFileSync('git', [...identity, ...args], { cwd: repo, env: variables, encoding: 'utf8', stdio: 'pipe' });
  function write(path, text) {
    mkdirSync(dirname(join(repo, path)), { recursive: true });
    writeFileSync(join(repo, path), text);
  }
  git('init', '-q', '-b', 'main');
  for (const [path, text] of Object.entries(files)) write(path, text);
  git('add', '-A');
  git('commit', '-q', '--allow-empty', '-m', 'Start');

  const spawn = (...args) => spawnCli(args, { home, env: variables, cwd: repo });
  async function openContext({ signal = new AbortController().signal, directory = repo, env: changed = {} } = {}) {
    const opened = await openWorkflowContext(
      loadConfig({ env: { ...variables, ...changed } }),
      pino({ enabled: false }),
      {
        directory,
        signal,
        progress() {},
      },
    );
    onTestFinished(() => opened.services.close());
    return opened;
  }
  return {
    claude,
    home,
    repo,
    env: variables,
    write,
    git,
    spawn,
    run: (...args) => spawn(...args).exited,
    openContext,
  };
}
