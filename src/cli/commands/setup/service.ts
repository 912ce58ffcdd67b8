import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkExposure, toLocalUrl } from '../../../config/listen-address.ts';
import { loadConfig } from '../../../config/load.ts';
import type { Config } from '../../../core/config.ts';
import { type DoctorResult, fail } from '../../../doctor/finding.ts';
import { loadSettings } from '../../../doctor/free-checks.ts';
import { isFree } from '../../../doctor/port.ts';
import { probeTiergate } from '../../../doctor/probe.ts';
import { checkRunningService, checkService } from '../../../doctor/service.ts';
import { isInNpxCache } from '../../../install/self-command.ts';
import { UsageError } from '../../../lib/errors.ts';
import { FileTransaction } from '../../../lib/file-transaction.ts';
import {
  defineService,
  getFileOptions,
  listDifferences,
  listKeyProblems,
  loadServiceConfig,
} from '../../../service/definition.ts';
import { findServiceManager, readServiceFile } from '../../../service/installed.ts';
import type { ServiceDefinition, ServiceManager } from '../../../service/manager.ts';
import { openConnections } from '../../../upstreams/transport/connections.ts';
import { printMessage, printReport, type ReportOptions, toPrintable } from '../../output.ts';

const { env } = process;
/** Long enough for a store's upgrade, or for a person to unlock a keychain. */
const START_DEADLINE_MS = 60_000;

function requireManager(): ServiceManager {
  const manager = findServiceManager(env);
  if (manager) return manager;
  throw new UsageError(
    'Neither systemctl nor launchctl is on the PATH. Run `tiergate serve` under your own supervisor, or start agents with `tiergate run`, which needs no service.',
  );
}

async function requireSameSettings(config: Config, definition: ServiceDefinition): Promise<void> {
  if (isInNpxCache(definition.command)) {
    throw new UsageError("This copy is in npx's cache, which does not last. Install tiergate, and run this again.");
  }
  if (config.server.port === 0) throw new UsageError('Port 0 changes at every start. Set a fixed port.');
  checkExposure(config.server);
  const service = loadServiceConfig(definition);
  const keyProblems = await listKeyProblems(service, definition, env);
  const problems = keyProblems.length > 0 ? keyProblems : listDifferences(config, env, service, definition);
  if (problems.length > 0) throw new UsageError(problems.join('\n'));
}

/** Without `text`, the file is removed. */
function replaceFile({ file }: ServiceManager, text: string | undefined): void {
  const transaction = new FileTransaction();
  transaction.put(file, text === undefined ? undefined : { bytes: Buffer.from(text), mode: 0o644 });
  transaction.commit(file);
}

async function startService(manager: ServiceManager, config: Config, text: string): Promise<DoctorResult> {
  const { host, port } = config.server;
  if (!(await isFree(config.server))) {
    throw new UsageError(
      `${host}:${port} is in use. Stop what uses it, such as a \`tiergate serve\` in a terminal, or set server.port.`,
    );
  }
  replaceFile(manager, text);
  manager.start();
  const connections = openConnections(config);
  try {
    const deadline = Date.now() + START_DEADLINE_MS;
    do await sleep(250);
    while (
      !(await probeTiergate(connections, toLocalUrl(config.server))) &&
      manager.readState().isRunning &&
      Date.now() < deadline
    );
    return await checkRunningService(manager, config, connections);
  } finally {
    await connections.close();
  }
}

/** Unless the new service serves, the earlier one is put back, or none is left. */
async function replaceService(manager: ServiceManager, config: Config, text: string): Promise<DoctorResult> {
  const earlier = readServiceFile(manager);
  const { isRunning, startsAtLogin } = manager.readState();
  let result: DoctorResult | undefined;
  await manager.stop();
  try {
    result = await startService(manager, config, text);
    return result;
  } finally {
    if (!result || result.status === 'fail') {
      await manager.stop();
      replaceFile(manager, earlier);
      if (earlier && (isRunning || startsAtLogin)) manager.start();
    }
  }
}

export async function install(options: ReportOptions & { dryRun?: boolean }): Promise<number> {
  const manager = requireManager();
  const { name, file, logCommand } = manager;
  // This comes first because it fails where there is no login session, which no change of the settings would fix.
  const { isRunning } = manager.readState();
  if ((isRunning || existsSync(file)) && !readServiceFile(manager)) {
    throw new UsageError(
      `${name} has a service named tiergate whose file was not written by tiergate. Stop it and remove its file, usually ${file}.`,
    );
  }
  const config = await loadSettings(env, options.config);
  const definition = defineService(config, env);
  await requireSameSettings(config, definition);
  const text = manager.format(definition, getFileOptions(config, definition));
  const report = { manager: name, file, url: toLocalUrl(config.server), dryRun: options.dryRun === true, text };
  if (options.dryRun) {
    printReport('service install', report, options, () =>
      [`This was a dry run. It would write ${file}:`, '', ...text.trimEnd().split('\n')].map(toPrintable),
    );
    return 0;
  }
  const { status, detail, fix } = await replaceService(manager, config, text);
  if (status === 'fail') {
    printMessage(`${detail} The install was undone. ${fix}`);
    return 1;
  }
  printReport('service install', report, options, () =>
    [detail, `Its file is ${file}, and \`${logCommand}\` shows its log.`].map(toPrintable),
  );
  return 0;
}

export async function showStatus(options: ReportOptions): Promise<number> {
  const { name, file } = requireManager();
  const config = loadConfig({ env, file: options.config });
  const connections = openConnections(config);
  const [found] = await checkService(config, env, connections).finally(() => connections.close());
  const { status, detail, fix } = found ?? fail('No service is installed.', 'Run `tiergate service install`.');
  printReport('service status', { manager: name, file, installed: Boolean(found), status, detail, fix }, options, () =>
    (fix ? [detail, fix] : [detail]).map(toPrintable),
  );
  return status === 'fail' ? 1 : 0;
}

/** It reads no settings, so a mistake in them cannot keep it from working. */
export async function uninstall(options: ReportOptions): Promise<void> {
  const manager = requireManager();
  const removed = readServiceFile(manager) !== undefined;
  if (removed) {
    await manager.stop();
    replaceFile(manager, undefined);
  }
  printReport('service uninstall', { manager: manager.name, file: manager.file, removed }, options, () => [
    removed
      ? 'The service is stopped and removed. An agent installed with --proxy now needs `tiergate serve`, or `tiergate install AGENT --no-proxy`.'
      : 'No service is installed.',
  ]);
}
