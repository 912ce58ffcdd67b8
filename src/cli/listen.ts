import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Logger } from 'pino';
import { type RunningServer, type ServerOptions, startServer } from '../../routes/server.ts';
import type { Config } from '../core/config.ts';
import { getErrorMessage, StoreError, UsageError } from '../lib/errors.ts';
import { withStoredKey } from '../upstreams/stored-key.ts';

/** At exit Node restores the terminal's settings, and aborts if its window has been closed. It skips closed files. */
function releaseTerminalAtExit(): void {
  for (const descriptor of [0, 1, 2].filter(isatty)) {
    process.once('exit', () => isatty(descriptor) || closeSync(descriptor));
  }
}

/**
 * Reads them now, while a password manager can still ask its questions, before an agent has the terminal. A key that
 * cannot be read stops the start only if that leaves a tier with no host.
 */
async function readStoredKeys({ providers, catalogue }: Config, log: Logger): Promise<void> {
  const failures = new Map<string, string>();
  for (const provider of providers) {
    await withStoredKey(provider).catch((error: unknown) => failures.set(provider.name, getErrorMessage(error)));
  }
  for (const models of Object.values(catalogue.tierLists)) {
    const causes = models.filter(({ provider }) => provider.usable).map(({ provider }) => failures.get(provider.name));
    if (causes.length > 0 && causes.every(Boolean)) throw new UsageError([...new Set(causes)].join('\n'));
  }
  for (const [provider, cause] of failures) log.warn({ provider }, `${cause} It is tried again when it is needed.`);
}

/** Starts the proxy for a command that may outlive its terminal. */
export async function listen(config: Config, log: Logger, options: ServerOptions): Promise<RunningServer> {
  for (const provider of config.providers) {
    if (provider.usable && provider.cloud?.missingSetting) throw new UsageError(provider.cloud.missingSetting);
  }
  await readStoredKeys(config, log);
  releaseTerminalAtExit();
  return startServer(config, log, options).catch((error: unknown) => {
    // A store that cannot be opened at start-up is a configuration error, and exits as one.
    throw error instanceof StoreError ? new UsageError(error.message) : error;
  });
}
