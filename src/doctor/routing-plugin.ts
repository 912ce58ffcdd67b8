// Checks that the agent is new enough for the plugin that routes inside it. An older one ignores it silently.
import spawn from 'cross-spawn';
import { findAgent } from '../agents/index.ts';
import type { Env } from '../config/variables.ts';
import { type DoctorResult, fail, notChecked, pass } from './finding.ts';

const VERSION_TIMEOUT_MS = 10_000;

export async function checkRoutingPlugin(host: string, env: Env): Promise<DoctorResult> {
  const minVersion = (await findAgent(host)?.loadInstaller())?.routingPlugin?.minVersion ?? '0';
  const { stdout } = spawn.sync(host, ['--version'], { env, encoding: 'utf8', timeout: VERSION_TIMEOUT_MS });
  const version = /\d+\.\d+\.\d+/.exec(stdout ?? '')?.[0];
  if (!version) return notChecked(`It needs version ${minVersion} or later, and \`${host} --version\` gave none.`);
  if (version.localeCompare(minVersion, 'en', { numeric: true }) >= 0) {
    return pass(`Routing runs inside version ${version}, with its own login.`);
  }
  return fail(`Version ${version} cannot run the routing plugin.`, `Update it to ${minVersion} or later.`);
}
