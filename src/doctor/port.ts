import { once } from 'node:events';
import { createServer } from 'node:net';
import { checkExposure, toListenError, toLocalUrl } from '../config/listen-address.ts';
import type { Config } from '../core/config.ts';
import { VERSION } from '../lib/package.ts';
import type { ServerSettings } from '../store/servers.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import { type DoctorResult, fail, pass, warn } from './finding.ts';
import { probeTiergate } from './probe.ts';

export async function isFree({ host, port }: Config['server']): Promise<boolean> {
  const server = createServer((socket) => socket.destroy());
  try {
    await once(server.listen(port, host), 'listening');
    await once(server.close(), 'close');
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return false;
    throw toListenError(error, { host, port });
  }
}

export async function checkPort(
  { server, mode }: Config,
  connections: Connections,
  servers: ServerSettings[],
): Promise<DoctorResult> {
  checkExposure(server);
  const address = `${server.host}:${server.port}`;
  if (await isFree(server)) return pass(server.port === 0 ? 'Port 0 picks a free one.' : `${address} is free.`);

  const running = await probeTiergate(connections, toLocalUrl(server));
  if (!running) {
    return fail(`Another program listens on ${address}.`, 'Stop it, or choose another port with TIERGATE_PORT.');
  }
  const found = `tiergate ${running.version} is running on ${address}`;
  if (!running.canServe)
    return fail(`${found}, but cannot serve.`, 'It is stopping or has lost its store: see its log.');
  if (running.version !== VERSION) return warn(`${found}, and this is ${VERSION}.`, 'Restart it.');
  if (running.isPreview && mode !== 'preview')
    return warn(`${found}, in preview mode.`, 'Restart it with the key set.');
  if (running.isHealthy && !servers.some(({ url }) => Number(new URL(url).port || 80) === server.port)) {
    return warn(
      `${found}, with another store. Its spend and its caps are not those that \`tiergate cost\` shows here.`,
      'Restart it with these settings, or use its TIERGATE_HOME and store here.',
    );
  }
  if (running.isHealthy) return pass(`${found}.`);
  return warn(
    `${found}, and says that a cap is spent, a tier lacks its key, a provider is failing or an edit does not load.`,
    '`tiergate cost` shows the caps, and `tiergate budget add USD` raises the daily one. Its log has the rest.',
  );
}
