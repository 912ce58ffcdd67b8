// A real PostgreSQL server from this machine's binaries, on a loopback port and in a scratch folder.
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';

const DEBIAN = '/usr/lib/postgresql';
const PASSWORD = 'test-password';

function binaries(): string {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...versions.map((name) => join(DEBIAN, name, 'bin'))];
  const found = folders.find((folder) => ['initdb', 'pg_ctl'].every((name) => existsSync(join(folder, name))));
  if (found) return found;
  throw new Error('PostgreSQL is not installed. Install the package postgresql, or put initdb and pg_ctl on the PATH.');
}

/** PostgreSQL refuses to run as root. */
function owner() {
  const idOf = (flag) => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : undefined;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export async function startPostgres(parent = tmpdir()) {
  const [bin, user, port] = [binaries(), owner(), await freePort()];
  const folder = mkdtempSync(join(parent, 'tiergate-postgres-'));
  if (user) chownSync(folder, user.uid, user.gid);
  const run = (name, ...args) =>
    promisify(execFile)(join(bin, name), ['-D', 'data', ...args], { cwd: folder, ...user });

  writeFileSync(join(folder, 'password'), PASSWORD, { mode: 0o644 });
  await run('initdb', '-U', 'tiergate', '--pwfile=password', '--auth=scram-sha-256', '-E', 'UTF8', '--locale=C', '-N');
  const options = `-p ${port} -h 127.0.0.1 -c unix_socket_directories= -c max_connections=300`;
  const start = () => run('pg_ctl', '-w', '-l', 'log', '-o', options, 'start');
  /** `immediate` is a crash. */
  const stop = (mode = 'fast') => run('pg_ctl', '-w', '-m', mode, 'stop');
  await start();
  return {
    url: `postgres://tiergate:${PASSWORD}@127.0.0.1:${port}/postgres`,
    start,
    stop,
    async remove() {
      await stop('immediate').catch(() => {});
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
