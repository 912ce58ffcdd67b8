// Portkey's gateway: installing it, keeping it off the network, and calling it.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import crossSpawn from 'cross-spawn';
import { UsageError } from '../../src/lib/errors.ts';
import type { Program } from './servers.ts';

export const PORTKEY_VERSION = '1.15.2';
const GATEWAY = { '@portkey-ai/gateway': PORTKEY_VERSION };
/** The version in its own lock file. With a later one it answers streams with a 500. */
const PINNED = { '@hono/node-server': '1.13.5' };

function versionIn(folder: string, name: string): string | undefined {
  const file = join(folder, 'node_modules', name, 'package.json');
  return existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')).version : undefined;
}

/** Does nothing to a folder that has it already. */
export function installPortkey(folder: string): void {
  if (Object.entries({ ...GATEWAY, ...PINNED }).every(([name, version]) => versionIn(folder, name) === version)) return;
  mkdirSync(folder, { recursive: true });
  if (readdirSync(folder).length > 0) {
    throw new UsageError(
      `${folder} holds something other than Portkey ${PORTKEY_VERSION}. Name a new or empty folder.`,
    );
  }
  console.error(`Installing Portkey ${PORTKEY_VERSION} into ${folder}`);
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ dependencies: GATEWAY, overrides: PINNED }));
  const args = ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--prefix', folder];
  const { status } = crossSpawn.sync('npm', args, { cwd: folder, stdio: ['ignore', 2, 2] });
  if (status !== 0) throw new Error('npm could not install Portkey.');
}

export function hasOnlyLoopback(): boolean {
  return Object.values(networkInterfaces()).every((addresses) => addresses?.every(({ internal }) => internal));
}

/** Runs Node in a new network namespace with only loopback, and gives its exit code; undefined if there can be none. */
export async function runConfined(args: string[]): Promise<number | undefined> {
  const flags = process.getuid?.() === 0 ? '-n' : '-rn';
  const inside = [flags, 'sh', '-c', 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', 'sh'];
  if (spawnSync('unshare', [...inside, 'true']).status !== 0) return undefined;
  const child = spawn('unshare', [...inside, process.execPath, ...args], { stdio: 'inherit' });
  process.prependListener('exit', () => child.kill());
  const [code] = await once(child, 'exit');
  return code ?? 1;
}

/** With a fallback model, as tiergate has. */
export function portkey(folder: string, upstream: string): Program {
  const targets = ['claude-sonnet-4-6', 'claude-opus-4-6'].map((model) => ({
    provider: 'anthropic',
    api_key: 'made-up-key',
    custom_host: `${upstream}/v1`,
    override_params: { model },
  }));
  const entry = join(folder, 'node_modules/@portkey-ai/gateway/build/start-server.js');
  return {
    name: 'portkey',
    args: (port) => [entry, `--port=${port}`, '--headless'],
    env: { NODE_ENV: 'production' },
    headers: { 'x-portkey-config': JSON.stringify({ strategy: { mode: 'fallback' }, targets }) },
    translates: true,
  };
}
