// Whether the installed service runs, will start again, and has this shell's settings.
import { existsSync } from 'node:fs';
import { toLocalUrl } from '../config/listen-address.ts';
import type { Env } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { VERSION } from '../lib/package.ts';
import { listDifferences, listKeyProblems, listServiceFiles, loadServiceConfig } from '../service/definition.ts';
import { findServiceManager, readServiceFile } from '../service/installed.ts';
import type { ServiceManager } from '../service/manager.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import { type DoctorFinding, type DoctorResult, fail, pass, runCheckSafely, warn } from './finding.ts';
import { probeTiergate } from './probe.ts';

const REINSTALL = 'Run `tiergate service install` again.';

export async function checkRunningService(
  manager: ServiceManager,
  { server }: Config,
  connections: Connections,
): Promise<DoctorResult> {
  const seeLog = `See \`${manager.logCommand}\`.`;
  const url = toLocalUrl(server);
  const running = await probeTiergate(connections, url);
  // Asked second, since what answered may be another tiergate, on whose port the service fails.
  const { isRunning, startsAtLogin } = manager.readState();
  if (!isRunning) return fail('The service is not running.', seeLog);
  if (!running) return fail(`The service does not answer at ${url}.`, seeLog);
  if (!running.canServe) return fail('The service is stopping or has lost its store.', seeLog);
  if (running.isPreview) return fail('The service has no key, and calls no model.', seeLog);
  if (!startsAtLogin) return warn('The service runs, but is disabled and will not start at login.', REINSTALL);
  if (running.version !== VERSION) {
    return warn(`The service is tiergate ${running.version}, and this is ${VERSION}.`, REINSTALL);
  }
  return pass(`The service runs at ${url} under ${manager.name}, and starts at login.`);
}

async function checkServiceFile(
  manager: ServiceManager,
  text: string,
  shell: Config,
  env: Env,
  connections: Connections,
): Promise<DoctorResult> {
  const definition = manager.parse(text);
  const gone = listServiceFiles(definition).find((path) => !existsSync(path));
  if (gone) return fail(`The service cannot start, since ${gone} is gone.`, REINSTALL);
  const service = loadServiceConfig(definition);
  const [keyProblem] = await listKeyProblems(service, definition, env);
  if (keyProblem) return fail(keyProblem, REINSTALL);
  const result = await checkRunningService(manager, service, connections);
  const [difference] = listDifferences(shell, env, service, definition);
  return result.status === 'pass' && difference ? warn(difference, REINSTALL) : result;
}

/** Finds nothing unless a service is installed. */
export async function checkService(config: Config, env: Env, connections: Connections): Promise<DoctorFinding[]> {
  const manager = findServiceManager(env);
  const text = manager && readServiceFile(manager);
  if (!manager || !text) return [];
  const result = await runCheckSafely(() => checkServiceFile(manager, text, config, env, connections));
  return [{ check: 'service', ...result }];
}
