import { onTestFinished } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { prepareLaunch } from '../../src/launch/launch.ts';
import { scratchHome } from '../support/cli.ts';

export const PROXY_URL = 'http://127.0.0.1:1';

/** The command and the variables with which `run` would start an agent, for a user with this home. */
export async function prepareRun(command, variables = {}, home = scratchHome(), cwd = home) {
  const config = loadConfig({ env: { TIERGATE_HOME: scratchHome() } });
  const prepared = await prepareLaunch({ command, config, url: PROXY_URL, cwd, env: { HOME: home, ...variables } });
  onTestFinished(prepared.finish);
  return prepared;
}
