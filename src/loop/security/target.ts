// The running server that a web scanner is pointed at.
import { once } from 'node:events';
import { connect } from 'node:net';
import { UsageError } from '../../lib/errors.ts';

/** The sandbox forwards a port to 127.0.0.1 alone. */
const HOSTS = ['localhost', '127.0.0.1'];

export interface ScanTarget {
  url: string;
  port: number;
}

/** The scanner gets the address as it was parsed here, so that it cannot read another host out of it. */
export function parseTarget(given: string): ScanTarget {
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || !HOSTS.includes(url.hostname) || url.username || url.password) {
    throw new UsageError(
      '--target must be a web address on localhost or 127.0.0.1, with no user name, as in `--target http://localhost:3000`.',
    );
  }
  return { url: url.href, port: Number(url.port) || (url.protocol === 'https:' ? 443 : 80) };
}

/** A web scanner reports no findings for a server that is down. */
export async function requireListening({ port }: ScanTarget): Promise<void> {
  const socket = connect(port, '127.0.0.1');
  try {
    await once(socket, 'connect');
  } catch {
    throw new UsageError(`Nothing listens on 127.0.0.1:${port}. Start the server there, and keep it up for the scan.`);
  } finally {
    socket.destroy();
  }
}
