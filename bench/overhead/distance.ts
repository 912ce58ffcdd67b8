// Makes a server on loopback look like a provider: it is reached over TLS, on a network with a round trip.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { scratchFolder } from './scratch.ts';

export const ROUND_TRIP_MS = 50;
const SELF_SIGNED =
  'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock -addext subjectAltName=IP:127.0.0.1';

const connectTo = (port: number) => connect({ port, host: '127.0.0.1', noDelay: true });

async function listen(server: Server): Promise<number> {
  await once(server.unref().listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** Passes bytes on in order, each half a round trip after it was sent. None is sent before `openAt`. */
function forwardLate(from: Socket, to: Socket, openAt = 0): void {
  let queue = Promise.resolve();
  function later(action: () => void): void {
    const due = Math.max(performance.now(), openAt) + ROUND_TRIP_MS / 2;
    queue = queue.then(async () => {
      if (due > performance.now()) await sleep(due - performance.now());
      action();
    });
  }
  from.on('data', (bytes) => later(() => to.write(bytes)));
  from.on('close', () => later(() => to.end())).on('error', () => {});
}

/** Each address that `openAddress` gives is another origin, so that no two share a connection. */
export async function placeAtDistance(port: number) {
  const folder = scratchFolder();
  execFileSync('openssl', `${SELF_SIGNED} -keyout key -out cert`.split(' '), { cwd: folder, stdio: 'pipe' });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(folder, name)));
  const tlsPort = await listen(
    createTlsServer({ key, cert, noDelay: true }, (secure) => {
      const plain = connectTo(port).on('error', () => secure.destroy());
      secure.on('error', () => plain.destroy());
      secure.pipe(plain).pipe(secure);
    }),
  );

  function relay(near: Socket): void {
    const far = connectTo(tlsPort);
    // Loopback connects at once, so the first bytes wait for the round trip that TCP's handshake would take.
    forwardLate(near, far, performance.now() + ROUND_TRIP_MS);
    forwardLate(far, near);
  }
  return {
    /** The variables with which a Node process trusts the certificate. */
    env: { NODE_EXTRA_CA_CERTS: join(folder, 'cert') },
    openAddress: async () => `https://127.0.0.1:${await listen(createServer({ noDelay: true }, relay))}`,
  };
}
