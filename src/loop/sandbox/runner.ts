// A program that runs one command in Anthropic's sandbox runtime: `node runner.js JOB.json`. It is a process of its own
// because the runtime keeps global state, handles signals and starts helpers, all of which must end with the command.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { connect, createServer, isIP } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
// The package's index would also load its schemas, which is a third of the time to start.
import { SandboxManager } from '@anthropic-ai/sandbox-runtime/dist/sandbox/sandbox-manager.js';
import type { Env } from '../../config/variables.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { singleQuote } from '../../lib/shell-quote.ts';

export interface SandboxJob {
  command: string[];
  cwd: string;
  env: Env;
  hidden: string[];
  /** Exceptions to `hidden`. */
  readable: string[];
  writable: string[];
  /** Ports of this machine's loopback that the command may connect to. */
  ports: number[];
}

/** A shell's exit code for a command that it cannot start. */
const CANNOT_START = 126;
/** The runtime lets every sandbox write to these, and Claude Code keeps the user's own sessions' files there. */
const SHARED_TEMPORARY_FOLDERS = ['/tmp/claude', '/private/tmp/claude'];
/** Where the runtime's own proxy listens in a sandbox on Linux. */
const PROXY_PORT = 3128;
const LOOPBACK = 'localhost,127.0.0.1,::1';
const SET_UP_TRIES = 4;
const SET_UP_PAUSE_MS = 500;

/**
 * The runtime resolves a host name, and refuses this machine and cloud metadata. It does not check IP addresses, so
 * those are refused here.
 */
function isRemoteName(host: string): boolean {
  if (!URL.canParse(`http://${host}`)) return false;
  const name = new URL(`http://${host}`).hostname.replace(/\.+$/, '');
  return !isIP(name) && !/^\[|(^|\.)localhost$/.test(name);
}

/** The runtime reads these characters as a pattern, and has no escape for them. */
const toPattern = (path: string) => path.replace(/[*[\]]/g, '?');

/** On Linux a sandbox has a loopback of its own. Returns the line of shell that joins one of its ports to the machine's. */
async function forwardPort(port: number, folder: string): Promise<string> {
  const path = join(folder, `${port}.sock`);
  const server = createServer({ allowHalfOpen: true }, (inner) => {
    pipeline(inner, connect({ port, host: '127.0.0.1', allowHalfOpen: true, noDelay: true }), inner, () => {});
  });
  await once(server.listen(path), 'listening');
  const listen = `TCP-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr,nodelay,backlog=128`;
  return `(cd ${singleQuote(folder)} && socat ${listen} UNIX-CONNECT:${port}.sock >/dev/null 2>&1 &)`;
}

function waitForListener(port: number): string {
  const entry = `:${port.toString(16).toUpperCase().padStart(4, '0')} 00000000:0000 0A`;
  return `for _ in {1..1000}; do [[ $(</proc/net/tcp) == *'${entry}'* ]] && break; sleep 0.01; done`;
}

/** Starts the runtime, and returns the line of shell that runs `script` in its sandbox. */
async function setUpSandbox(job: SandboxJob, sockets: string, script: string): Promise<string> {
  await SandboxManager.initialize(
    {
      filesystem: {
        denyRead: [...job.hidden.map(toPattern), ...SHARED_TEMPORARY_FOLDERS],
        allowRead: [...job.readable.map(toPattern), sockets],
        allowWrite: job.writable,
        denyWrite: SHARED_TEMPORARY_FOLDERS,
        allowGitConfig: true,
      },
      network: {
        allowedDomains: [],
        deniedDomains: [],
        allowLocalBinding: true,
        // Test runners make sockets of their own. Linux cannot allow some and not others, so there the user's are hidden.
        allowUnixSockets: job.writable,
        allowAllUnixSockets: process.platform === 'linux',
      },
      mandatoryDenySearchDepth: 1,
      allowPty: true,
    },
    async ({ host }) => isRemoteName(host),
  );
  return SandboxManager.wrapWithSandbox(script);
}

/** The runtime gives the programs that it starts a second or less, which they can miss on a busy machine. */
async function retrySetUp(setUp: () => Promise<string>): Promise<string> {
  // The runtime's own handlers keep this process alive after a signal, and a cancelled command must not start.
  const cancelled = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => cancelled.abort());
  for (let tries = 1; ; tries++) {
    try {
      const line = await setUp();
      cancelled.signal.throwIfAborted();
      return line;
    } catch (error) {
      if (tries === SET_UP_TRIES) throw error;
      await SandboxManager.reset();
      await sleep(SET_UP_PAUSE_MS, undefined, { signal: cancelled.signal });
    }
  }
}

async function runJob(job: SandboxJob, sockets: string): Promise<number> {
  // The runtime makes its sockets in the temporary folder, of which the sandbox may see no more than this.
  process.env.TMPDIR = sockets;
  const forwarding =
    process.platform === 'linux'
      ? [
          ...(await Promise.all(job.ports.map((port) => forwardPort(port, sockets)))),
          ...[PROXY_PORT, ...job.ports].map(waitForListener),
        ]
      : [];
  // The shells that set the sandbox up must not start in a home that an earlier command could write to.
  const { HOME = '', TMPDIR = '', ...env } = job.env;
  const variables = Object.entries({ HOME, TMPDIR, NO_PROXY: LOOPBACK, no_proxy: LOOPBACK });
  const script = [
    ...forwarding,
    ...variables.map(([name, value]) => `export ${name}=${singleQuote(value)}`),
    `cd ${singleQuote(job.cwd)} || exit ${CANNOT_START}`,
    `exec ${job.command.map(singleQuote).join(' ')}`,
  ];
  // The variables by which `endProcessTree` finds a command's processes.
  const marks = Object.entries(process.env).filter(([name]) => name.startsWith('TIERGATE_JOB_'));
  const child = spawn(await retrySetUp(() => setUpSandbox(job, sockets, script.join('\n'))), {
    shell: true,
    stdio: 'inherit',
    env: { ...env, ...Object.fromEntries(marks) },
  });
  const [code] = await once(child, 'exit');
  return code ?? 1;
}

const sockets = realpathSync(mkdtempSync(join(tmpdir(), 'tiergate-sandbox-')));
try {
  process.exitCode = await runJob(JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')), sockets);
} catch (error) {
  console.error(getErrorMessage(error));
  process.exitCode = CANNOT_START;
}
await SandboxManager.reset();
rmSync(sockets, { recursive: true, force: true });
process.exit();
