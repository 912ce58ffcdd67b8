// The checks that cost nothing, in the order of the report.
import { join } from 'node:path';
import { AGENTS } from '../agents/index.ts';
import { loadConfig } from '../config/load.ts';
import { SETTINGS_FILE } from '../config/paths.ts';
import { describeProfile } from '../config/profile.ts';
import type { Env } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { loadRunners } from '../evidence/shell/read.ts';
import { findMisnamedFile } from '../lib/misnamed-file.ts';
import { planTracing } from '../monitoring/trace-plan.ts';
import { loadRouter } from '../routing/router.ts';
import { openConnections } from '../upstreams/transport/connections.ts';
import { type DoctorFinding, type DoctorResult, notChecked, pass, runCheckSafely, toFailure, warn } from './finding.ts';
import { checkInstallations } from './installations.ts';
import { checkKeepWarm } from './keep-warm.ts';
import { checkLoop } from './loop.ts';
import { checkPort } from './port.ts';
import { checkPrices } from './prices.ts';
import { checkProviders } from './providers.ts';
import { checkServer, findRunningServers, findServersDespiteFile } from './servers.ts';
import { checkService } from './service.ts';
import { checkStore } from './store.ts';
import { checkTiers } from './tiers.ts';

const AFTER_SETTINGS = [
  'key',
  'upstream',
  'models',
  'tiers',
  'prices',
  'store',
  'port',
  'traces',
  'keep-warm',
  'wiring',
];

/** With the rules, skills and checks that it names, as `serve` would load them. */
export async function loadSettings(env: Env, file?: string): Promise<Config> {
  const config = loadConfig({ env, file });
  loadRouter(config);
  await loadRunners(config.evidence.runners);
  return config;
}

function checkSettingsFile(config: Config): DoctorResult {
  const { file, home } = config;
  const profile = `Profile: ${describeProfile(config)}.`;
  if (!file) return pass(`There is no file, so the defaults apply. ${profile}`);
  const unread = file === join(home, SETTINGS_FILE) && findMisnamedFile(file);
  if (!unread) return pass(`${file} loads. ${profile}`);
  return warn(
    `${file} loads, and ${unread} is not read.`,
    `Move what you want of it into ${SETTINGS_FILE}, and delete it.`,
  );
}

function checkTraces({ tracing }: Config): DoctorResult {
  const plan = planTracing(tracing);
  if (plan.state === 'on') return pass(`On, for ${new URL(plan.url).host}. The collector was not contacted.`);
  return plan.state === 'off' ? pass(`Off: ${plan.why}.`) : warn(`None are sent, because ${plan.why}.`, plan.fix);
}

/** `config` is absent when the settings do not load. */
export async function runFreeChecks(
  env: Env,
  cwd: string,
  file?: string,
): Promise<{ findings: DoctorFinding[]; config?: Config }> {
  let config: Config;
  try {
    config = await loadSettings(env, file);
  } catch (error) {
    const rest = AFTER_SETTINGS.map((check) => ({ check, ...notChecked('The settings do not load.') }));
    const { servers = [] } = (await findServersDespiteFile(env)) ?? {};
    const running = servers.map((server) => ({ check: 'server', ...checkServer(server) }));
    return { findings: [{ check: 'settings', ...toFailure(error) }, ...running, ...rest] };
  }

  const connections = openConnections(config);
  const named = async (check: string, run: () => DoctorResult | Promise<DoctorResult>) => ({
    check,
    ...(await runCheckSafely(run)),
  });
  try {
    const servers = await findRunningServers(config.store);
    // This check listens on the port briefly, so it runs alone. Another check could mistake it for a server.
    const port = await named('port', () => checkPort(config, connections, servers));
    const wiring = await checkInstallations({ config, connections, env, cwd });
    const routesInside = wiring.some(({ check }) => check.startsWith('route:'));
    const agents = AGENTS.filter(({ id }) => wiring.some(({ check }) => check.endsWith(`:${id}`)));
    const findings = await Promise.all([
      named('settings', () => checkSettingsFile(config)),
      servers.map((server) => ({ check: 'server', ...checkServer(server, config) })),
      checkProviders(config, connections, routesInside),
      checkTiers(
        config,
        agents.map(({ name }) => name),
      ),
      named('prices', () => checkPrices(config, Date.now())),
      named('store', () => checkStore(config.store)),
      port,
      checkService(config, env, connections),
      named('traces', () => checkTraces(config)),
      named('keep-warm', () => checkKeepWarm(config, Date.now())),
      wiring,
      checkLoop(config, cwd, env),
    ]);
    return { findings: findings.flat(), config };
  } finally {
    await connections.close();
  }
}
