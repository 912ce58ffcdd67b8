// The package's public API. Whatever is exported here is kept working in every later release.
import { pino } from 'pino';
import { compileContract as compile } from '../compiler/contract.ts';
import { findSkill } from '../compiler/skills.ts';
import { buildApp } from '../routes/app.ts';
import { checkExposure } from './config/listen-address.ts';
import { loadConfig } from './config/load.ts';
import type { Config } from './core/config.ts';
import type { App, RouteExplanation } from './core/public-api.ts';
import { followSettings } from './gateway/reload.ts';
import { openServices } from './gateway/services.ts';
import { UsageError } from './lib/errors.ts';
import { explainRoute, loadRouter } from './routing/router.ts';

export type { App, RouteExplanation };

export interface Options {
  /** The variables to read settings and keys from. The default is `process.env`. */
  env?: Record<string, string | undefined>;
  /** The path of a configuration file, as with `--config`. */
  config?: string;
}

function configOf({ env = process.env, config }: Options): Config {
  return loadConfig({ env, file: config });
}

/** The whole proxy, to serve with `http.createServer(app.listener)` on the host that the settings name. It logs nothing. */
export async function createApp(options: Options = {}): Promise<App> {
  const config = configOf(options);
  checkExposure(config.server);
  const log = pino({ enabled: false });
  const env = { ...(options.env ?? process.env) };
  const source = { load: () => configOf({ env, config: config.file }), createLogger: () => log };
  return buildApp(followSettings(await openServices(config, log), source));
}

/** Where `text` would go as the first message of a conversation. It needs no key and no network. */
export function routeText(text: string, options: Options = {}): RouteExplanation {
  return explainRoute(loadRouter(configOf(options)), text);
}

/** The text that opens a conversation under a skill: the core contract and that skill's. With no skill, the core. */
export function compileContract(skill?: string, options: Options = {}): string {
  const { skills } = loadRouter(configOf(options));
  const found = skill === undefined ? undefined : findSkill(skills, skill);
  if (skill !== undefined && !found) {
    throw new UsageError(`There is no skill "${skill}". Use one of ${[...skills.skills.keys()].join(', ')}.`);
  }
  return compile(skills, { core: true, skill: found });
}
