// The processes of a run. Each has a scratch HOME, made-up keys and none of the caller's variables.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent } from 'node:http';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { shippedPath } from '../../src/lib/package.ts';
import type { Readings } from './probe.ts';
import { scratchFolder } from './scratch.ts';

const START_MS = 30_000;
export const TIERGATE_BIN = shippedPath('bin/tiergate.js');

export interface Program {
  name: string;
  args(port: number): string[];
  env?: Record<string, string>;
  /** The content of its `tiergate.yaml`. */
  settings?: string;
  /** What its clients must send. */
  headers?: Record<string, string>;
  /** Whether it answers in the client's dialect, and not always in the mock's. */
  translates?: boolean;
}

export interface Server extends Program {
  port: number;
  url: string;
  /** The connections to it. */
  agent: Agent;
  read<Question extends keyof Readings>(question: Question): Promise<Readings[Question]>;
  stop(): Promise<void>;
}

const beside = (file: string) => new URL(file, import.meta.url);

export const mock = (workspace: string): Program => ({
  name: 'mock',
  args: (port) => [fileURLToPath(beside('mock.js')), String(port), workspace],
});

export const pipe = (upstream: string): Program => ({
  name: 'pipe',
  args: (port) => [fileURLToPath(beside('pipe.js')), String(port), upstream],
});

/** The defaults, but for a cap that the made-up usage does not reach, and the judge, whose calls no peer makes. */
export const tiergate = (upstream: string): Program => ({
  name: 'tiergate',
  args: (port) => [TIERGATE_BIN, 'serve', String(port)],
  env: { ANTHROPIC_API_KEY: 'made-up-key', TIERGATE_ANTHROPIC_BASE_URL: upstream, TIERGATE_DAILY_USD: '1000000' },
  settings: 'routing: { judge: false }',
  translates: true,
});

export const homeAt = (folder: string) => ({ HOME: folder, USERPROFILE: folder });

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(() => true)
    .catch(() => false)
    .finally(() => socket.destroy());
}

export async function start(program: Program): Promise<Server> {
  const [port, home] = [await freePort(), scratchFolder()];
  const logFile = join(home, 'output.log');
  if (program.settings) {
    mkdirSync(join(home, '.tiergate'), { mode: 0o700 });
    writeFileSync(join(home, '.tiergate/tiergate.yaml'), program.settings);
  }
  const log = openSync(logFile, 'w');
  const child = spawn(process.execPath, ['--import', beside('probe.js').href, ...program.args(port)], {
    cwd: home,
    env: { ...homeAt(home), ...program.env },
    stdio: ['ignore', log, log, 'ipc'],
  });
  closeSync(log);
  process.prependListener('exit', () => child.kill('SIGKILL'));
  const exited = once(child, 'exit');
  const failure = (what: string) =>
    new Error(`${program.name} ${what}:\n${readFileSync(logFile, 'utf8').slice(-2000)}`);

  for (const deadline = Date.now() + START_MS; !(await isListening(port)); await sleep(5)) {
    if (child.exitCode !== null || Date.now() > deadline) throw failure('did not start');
  }
  const agent = new Agent({ keepAlive: true, timeout: 4000 });
  return {
    ...program,
    port,
    url: `http://127.0.0.1:${port}`,
    agent,
    async read(question) {
      child.send(question, () => {});
      const [reading] = await Promise.race([once(child, 'message'), exited.then(() => [])]);
      if (!reading) throw failure('has ended');
      return reading;
    },
    async stop() {
      agent.destroy();
      child.kill('SIGKILL');
      await exited;
    },
  };
}
