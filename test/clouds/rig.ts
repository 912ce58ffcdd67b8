import { onTestFinished, vi } from 'vitest';
import { scratchHome } from '../support/cli.ts';
import { CLOUDS } from '../support/clouds/index.ts';
import { startProxy } from '../support/proxy.ts';

export const NAMES = Object.keys(CLOUDS);
export const NO_AWS_KEY = { AWS_ACCESS_KEY_ID: '', AWS_SECRET_ACCESS_KEY: '', AWS_SESSION_TOKEN: '' };

/** A cloud's simulator, and the settings and variables that use it. */
export async function startCloud(use, { provider = {}, settings = {}, env = {}, simulator = {} } = {}) {
  const { start, path, variables } = CLOUDS[use];
  const cloud = await start(simulator);
  onTestFinished(() => cloud.close());
  const folder = scratchHome();
  return {
    cloud,
    folder,
    settings: { use, ...settings, providers: { [use]: { baseUrl: cloud.url + path, ...provider } } },
    env: { HOME: folder, ...variables(cloud.url, folder), ...env },
  };
}

/** The clouds' libraries read the real variables of this process, so a proxy in it needs those replaced too. */
export function stubCloudVariables(env) {
  for (const name of Object.keys(process.env)) {
    if (/^(AWS_(?!EC2_METADATA_DISABLED)|GOOGLE_|GCLOUD_|CLOUDSDK_)/.test(name)) vi.stubEnv(name, undefined);
  }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
}

export async function startOnCloud(use, options = {}) {
  const { cloud, folder, settings, env } = await startCloud(use, options);
  stubCloudVariables(env);
  const proxy = await startProxy({ settings, env, clock: options.clock });
  return { cloud, folder, proxy };
}
