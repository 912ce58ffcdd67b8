// Puts a command in the operating system's sandbox, and checks that there is one.
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { toRelativePath } from '../../adviser/files.ts';
import { SETTINGS_FILE } from '../../config/paths.ts';
import type { Env } from '../../config/variables.ts';
import type { Config } from '../../core/config.ts';
import { isInstalled } from '../../launch/is-installed.ts';
import { UsageError } from '../../lib/errors.ts';
import { shippedPath } from '../../lib/package.ts';
import { toOneLine } from '../truncate.ts';
import { pickVariables } from './environment.ts';
import type { SandboxJob } from './runner.ts';
import { describeExit, supervise } from './supervise.ts';
import { decideVisibility, listHomeToolchains, resolveSearchPath } from './visibility.ts';

/** The programs that the runtime needs, each with its package. */
const REQUIRED_PROGRAMS: Partial<Record<NodeJS.Platform, Record<string, string>>> = {
  linux: { bwrap: 'bubblewrap', socat: 'socat', rg: 'ripgrep', bash: 'bash', which: 'which' },
  darwin: {},
};
/** The runtime's proxy goes on through the user's own. */
const RUNNER_VARIABLES = ['TMPDIR', 'HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'http_proxy', 'https_proxy', 'no_proxy'];
const CACHE_VARIABLES = [
  ...['npm_config_cache', 'YARN_CACHE_FOLDER', 'PIP_CACHE_DIR', 'UV_CACHE_DIR', 'POETRY_CACHE_DIR'],
  ...['GOCACHE', 'GOMODCACHE', 'COMPOSER_CACHE_DIR', 'CCACHE_DIR'],
];
const PROBE_TIMEOUT_MS = 60_000;

/** Where the commands of one stage run. They can write to `root`, and to a home and a temporary folder in `scratch`. */
export interface Sandbox {
  root: string;
  scratch: string;
  /** The user's checkout and git folder, which are hidden. */
  repository: string[];
  readable: string[];
  /** Where package managers keep their files from one run to the next. Never for a stage that runs a worker's code. */
  cache?: string;
}

export interface PreparedCommand {
  command: string[];
  cwd: string;
  env: Env;
}

/** Makes the home and the temporary folder. Tools look for their files in the home, so what may be read is linked there. */
export function prepareScratch({ loop }: Config, scratch: string): void {
  for (const name of ['home', 'tmp']) mkdirSync(join(scratch, name), { recursive: true, mode: 0o700 });
  if (!loop.sandbox) return;
  // Sorted, so that no link is created through another link, which would write in the real home.
  for (const path of [...listHomeToolchains(), ...loop.read].sort()) {
    const inHome = toRelativePath(homedir(), path);
    const link = inHome && join(scratch, 'home', inHome);
    if (!link || !existsSync(path) || existsSync(link)) continue;
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(realpathSync(path), link);
  }
}

export function toScratchVariables({ scratch, cache }: Sandbox): Env {
  const caches = cache ? CACHE_VARIABLES.map((name) => [name, join(cache, name.toLowerCase())]) : [];
  return {
    ...Object.fromEntries(caches),
    HOME: join(scratch, 'home'),
    TMPDIR: join(scratch, 'tmp'),
    PATH: resolveSearchPath(process.env).join(delimiter),
  };
}

/** On macOS a command can replace a folder that it may write to, and a link in its place could lead anywhere. */
export function requireFolder(path: string): string {
  if (lstatSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new UsageError(`A command removed or replaced ${path}, so its work is discarded.`);
}

/** Returns the command that runs `command` in the sandbox. `ports` are those of this machine that it may reach. */
export function wrapInSandbox(
  config: Config,
  sandbox: Sandbox,
  { command, env, ports = [] }: { command: string[]; env: Env; ports?: number[] },
): PreparedCommand {
  const { root, scratch, repository, readable, cache } = sandbox;
  const job: SandboxJob = {
    command,
    cwd: root,
    env: { ...env, ...toScratchVariables(sandbox) },
    ...decideVisibility(config, process.env, repository, readable),
    writable: [root, join(scratch, 'home'), join(scratch, 'tmp'), ...(cache ? [cache] : [])].map(requireFolder),
    ports: [...new Set([...ports, ...config.loop.ports])],
  };
  const file = join(scratch, 'job.json');
  writeFileSync(file, JSON.stringify(job), { mode: 0o600 });
  return {
    command: [process.execPath, shippedPath('dist', 'src/loop/sandbox/runner.js'), file],
    cwd: scratch,
    env: { ...pickVariables(process.env, RUNNER_VARIABLES), PATH: job.env.PATH },
  };
}

/** Returns why the sandbox does not work, if it does not. */
async function trySandbox(config: Config, signal: AbortSignal): Promise<string | undefined> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'tiergate-probe-')));
  try {
    prepareScratch(config, scratch);
    const sandbox = { root: join(scratch, 'tmp'), scratch, repository: [], readable: [] };
    const job = wrapInSandbox(config, sandbox, { command: ['true'], env: {} });
    const result = await supervise({ ...job, timeoutMs: PROBE_TIMEOUT_MS, mark: 'probe', signal });
    return result.code === 0 ? undefined : toOneLine(result.output, 300) || `it ${describeExit(result)}`;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Throws, with what to install, unless a command can run in the sandbox or the user has turned it off. */
export async function requireSandbox(config: Config, signal: AbortSignal): Promise<void> {
  if (!config.loop.sandbox) return;
  const settings = config.file ?? join(config.home, SETTINGS_FILE);
  const refusal = (cause: string, fix: string) =>
    new UsageError(
      `The loop runs code only in a sandbox, and ${cause}. ${fix}. To run it unconfined instead, set \`loop.sandbox: false\` in ${settings}.`,
    );
  const programs = REQUIRED_PROGRAMS[process.platform];
  if (!programs) throw refusal('this system has none', 'Use Linux, macOS or WSL 2');
  const missing = Object.entries(programs).flatMap(([name, from]) => (isInstalled(name, process.env) ? [] : from));
  if (missing.length > 0) {
    throw refusal(
      `that needs ${missing.join(', ')}`,
      `Install what is missing, as with \`sudo apt-get install ${missing.join(' ')}\``,
    );
  }
  // The runtime would take the path of a clone for a pattern.
  if (/[*?[\]]/.test(config.home))
    throw refusal(`it cannot write in ${config.home}`, 'Give TIERGATE_HOME a path with no *, ? or brackets');
  const problem = await trySandbox(config, signal);
  if (problem) {
    throw refusal(
      `it does not start here (${problem})`,
      'On Linux, let bubblewrap make user namespaces, which AppArmor or a container may forbid',
    );
  }
}
