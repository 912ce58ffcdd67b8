import { randomBytes, randomUUID } from 'node:crypto';
import type { Config } from '../core/config.ts';
import type { Nanos } from '../core/money.ts';

const VERBOSE_LEVELS = ['trace', 'debug', 'info'];

/** The settings of a proxy that serves one agent: a free loopback port, a token of its own, and perhaps a cap. */
export function createRunConfig(config: Config, limit?: Nanos): Config {
  const authToken = `tiergate-run-${randomBytes(24).toString('hex')}`;
  return {
    ...config,
    logLevel: VERBOSE_LEVELS.includes(config.logLevel) ? 'warn' : config.logLevel,
    server: { ...config.server, host: '127.0.0.1', port: 0, corsOrigin: undefined, authToken },
    budgets: { ...config.budgets, run: limit === undefined ? undefined : { id: randomUUID(), limit } },
  };
}
