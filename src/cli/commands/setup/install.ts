import { join, relative, sep } from 'node:path';
import { loadSkills } from '../../../../compiler/skills.ts';
import { findAgent, HOST_IDS } from '../../../agents/index.ts';
import type { ProxyAddress } from '../../../agents/shared/install.ts';
import { AUTO_MODEL } from '../../../agents/shared/install-parts.ts';
import { toLocalUrl } from '../../../config/listen-address.ts';
import { loadConfig } from '../../../config/load.ts';
import { resolveHome } from '../../../config/paths.ts';
import { readVariable } from '../../../config/variables.ts';
import type { Config } from '../../../core/config.ts';
import { buildFolderConfig, FOLDER_TARGET, resolveGivenFolder } from '../../../install/folder.ts';
import { type Installer, type InstallLocation, type InstallResult, openInstaller } from '../../../install/installer.ts';
import { buildSelfCommand, isInNpxCache, listMcpVariables } from '../../../install/self-command.ts';
import type { FileChange } from '../../../install/steps.ts';
import { type InstallTarget, isAgentPresent, loadInstallTargets } from '../../../install/targets.ts';
import { resolveTokenLimits } from '../../../launch/launch.ts';
import { UsageError } from '../../../lib/errors.ts';
import { resolveRealPath } from '../../../lib/file-transaction.ts';
import { findServiceManager, readServiceFile } from '../../../service/installed.ts';
import { printMessage, printReport, type ReportOptions, toBold, toPrintable } from '../../output.ts';

interface InstallCommandOptions extends ReportOptions {
  /** Undefined keeps what an earlier install chose. */
  guards?: boolean;
  route?: boolean;
  proxy?: boolean;
  url?: string;
  dir?: string;
  dryRun?: boolean;
}

const { env } = process;
const NAMES = `${HOST_IDS.join(', ')}, git or all`;

function parseTarget(targets: InstallTarget[], name: string): InstallTarget {
  const target = targets.find((known) => known.name === name.toLowerCase());
  if (!target) throw new UsageError(`There is no agent "${name}". Name ${NAMES}, or give --dir.`);
  return target;
}

/** The target that `--dir` names, if it is given. */
function parseFolderTargets({ dir }: InstallCommandOptions): InstallTarget[] {
  if (dir === undefined) return [];
  const folder = resolveGivenFolder(dir, env, process.cwd());
  return [{ name: FOLDER_TARGET, isAgent: false, findFolder: () => folder, buildConfig: buildFolderConfig }];
}

function requireSomeTarget(names: string[], { dir, guards, route, proxy, url }: InstallCommandOptions): void {
  if (names.length > 0) return;
  if (dir === undefined) throw new UsageError(`Name what to install into: ${NAMES}. For any other agent, give --dir.`);
  const [flag] = Object.entries({ guards, route, proxy, url }).find(([, value]) => value) ?? [];
  if (flag) throw new UsageError(`--dir writes only skills and the core contract. Name an agent for --${flag}.`);
}

function findInstallLocation(target: InstallTarget): InstallLocation | undefined {
  const folder = target.findFolder(env, process.cwd());
  return folder === undefined ? undefined : { host: target.name, folder: resolveRealPath(folder) };
}

function requireInstallLocation(target: InstallTarget): InstallLocation {
  const location = findInstallLocation(target);
  if (!location) throw new UsageError('git finds no repository here. Run this inside one, with git on the PATH.');
  return location;
}

/** The push gate can refuse a push, so it counts as a guard. */
function listPresentTargets(
  targets: InstallTarget[],
  installer: Installer,
  { guards }: InstallCommandOptions,
): InstallTarget[] {
  const present = targets.filter((target) => {
    if (target.isAgent) return isAgentPresent(target, env, process.cwd());
    const location = findInstallLocation(target);
    return location && (guards ?? installer.find(location));
  });
  if (present.length === 0) throw new UsageError('No agent was found here. Name one, as in `tiergate install claude`.');
  return present;
}

/** With `all`, it is enough that one of the chosen agents can route. */
function requireRoutable(chosen: InstallTarget[], targets: InstallTarget[], isAll: boolean): void {
  const unable = chosen.find(({ isAgent, routingPlugin }) => isAgent && !routingPlugin);
  if (chosen.some(({ routingPlugin }) => routingPlugin) && (isAll || !unable)) return;
  const able = targets.filter(({ routingPlugin }) => routingPlugin).map(({ name }) => name);
  const fix =
    unable && findAgent(unable.name)
      ? ` Route ${unable.name} through the proxy, with \`tiergate run -- ${unable.name}\`.`
      : '';
  throw new UsageError(`--route works only for ${able.join(', ')}.${fix}`);
}

function resolveProxyUrl({ server }: Config, given?: string): string {
  const url = URL.parse(given ?? toLocalUrl(server));
  if (url?.port === '0') throw new UsageError('Port 0 changes at every start. Set a fixed port, or give --url.');
  if (!url || !/^https?:$/.test(url.protocol) || url.href !== url.origin + url.pathname) {
    throw new UsageError('--url needs an address such as http://127.0.0.1:8080, with no password or query.');
  }
  return url.href.replace(/(?:\/v1)?\/?$/, '');
}

function resolveProxyAddress(
  config: Config,
  { proxy, url }: InstallCommandOptions,
  earlier?: ProxyAddress,
): ProxyAddress | undefined {
  if (proxy === false) return undefined;
  if (!proxy && url === undefined) return earlier;
  if (Object.keys(config.catalogue.tiers).length === 0) {
    throw new UsageError('--proxy asks for routed requests, and forwarding mode has no tiers. Set `tiers` first.');
  }
  const tokenVariable = ['TIERGATE_PROXY_AUTH_TOKEN', 'FABLE_PROXY_AUTH_TOKEN'].find((name) => readVariable(env, name));
  return { url: resolveProxyUrl(config, url), tokenVariable };
}

function listProxyNotes({ url, tokenVariable }: ProxyAddress, { server }: Config, tokenFile?: string): string[] {
  const manager = url === toLocalUrl(server) ? findServiceManager(env) : undefined;
  const offersService = manager && !readServiceFile(manager);
  const tokenNote = tokenFile
    ? `It cannot take its key from a variable: put ${tokenVariable}'s value in the apiKey of ${tokenFile}.`
    : `Start it with ${tokenVariable} set. The token is written to no file.`;
  return [
    `It needs \`tiergate serve\` at ${url}, and is billed to that proxy's API keys, never to a subscription.`,
    ...(offersService ? ['To keep that proxy running from login, run `tiergate service install`.'] : []),
    ...(tokenVariable ? [tokenNote] : []),
  ];
}

function listKeyNotes({ catalogue }: Config): string[] {
  const name = catalogue.tiers.fable?.provider.apiKeyEnv;
  return name ? [`Its consult, plan and review tools are billed to ${name}, which must be set where it starts.`] : [];
}

function formatChange({ action, path, settings = [] }: FileChange): string[] {
  const lines = settings.map(
    ({ action, key, value }) => `    ${action} ${key}${value === undefined ? '' : `: ${JSON.stringify(value)}`}`,
  );
  return [`  ${action} ${path}`, ...lines];
}

/** A line for each of the dozens of skills would push the changed settings off the screen. A dry run lists them all. */
function formatChanges(changes: FileChange[], folder: string, dryRun: boolean): string[] {
  const toPlace = ({ path }: FileChange) => join(folder, relative(folder, path).split(sep)[0] ?? '');
  const toKey = (change: FileChange) =>
    dryRun || change.settings || !change.path.startsWith(folder + sep)
      ? change.path
      : `${change.action} ${toPlace(change)}`;
  const groups = new Map<string, [FileChange, ...FileChange[]]>();
  for (const change of changes) groups.set(toKey(change), [change, ...(groups.get(toKey(change)) ?? [])]);
  return [...groups.values()].flatMap(([change, ...others]) =>
    others.length > 0 ? [`  ${change.action} ${others.length + 1} files in ${toPlace(change)}`] : formatChange(change),
  );
}

function formatOutcome({ host, folder, changes, notes }: InstallResult, dryRun: boolean): string[] {
  const lines = [
    ...(changes.length > 0 ? formatChanges(changes, folder, dryRun) : ['  nothing to change']),
    ...notes.map((note) => `  Note: ${note}`),
  ];
  return [`${toBold(host)} in ${toPrintable(folder)}`, ...lines.map(toPrintable), ''];
}

function commitAndReport(
  command: string,
  installer: Installer,
  hosts: InstallResult[],
  options: InstallCommandOptions,
): void {
  const dryRun = options.dryRun === true;
  if (!dryRun) installer.commit();
  const changed = hosts.some(({ changes }) => changes.length > 0);
  const closing = dryRun
    ? 'This was a dry run: nothing was written.'
    : changed
      ? 'Done. Restart any agent that is running.'
      : 'Nothing was changed.';
  printReport(command, { dryRun, hosts }, options, () => [
    ...hosts.flatMap((host) => formatOutcome(host, dryRun)),
    closing,
  ]);
}

export async function install(names: string[], options: InstallCommandOptions): Promise<void> {
  requireSomeTarget(names, options);
  const config = loadConfig({ env, file: options.config });
  const targets = await loadInstallTargets();
  const installer = openInstaller(config.home);
  const chosen = new Set([
    ...names.flatMap((name) =>
      name === 'all' ? listPresentTargets(targets, installer, options) : parseTarget(targets, name),
    ),
    ...parseFolderTargets(options),
  ]);
  if (options.route) requireRoutable([...chosen], targets, names.includes('all'));
  const self = buildSelfCommand(config, env);
  const { skills, core } = loadSkills(config.contracts.dirs);
  const common = {
    env,
    self,
    mcpVariables: listMcpVariables(config, self),
    skills: [...skills.values()],
    core,
    limits: resolveTokenLimits(config, AUTO_MODEL),
  };
  const outcomes = [...chosen].map((target) => {
    const location = requireInstallLocation(target);
    const earlier = installer.find(location);
    const choices = target.isAgent
      ? {
          guards: options.guards ?? earlier?.guards ?? false,
          route: target.routingPlugin && (options.route ?? earlier?.route),
          proxy: resolveProxyAddress(config, options, earlier?.proxy),
        }
      : { guards: target.name !== FOLDER_TARGET };
    const desired = target.buildConfig({ ...common, target: target.name, ...choices, folder: location.folder });
    const outcome = installer.install(location, choices, desired, self);
    if (target.isAgent && !choices.route) outcome.notes.push(...listKeyNotes(config));
    if (choices.proxy) outcome.notes.push(...listProxyNotes(choices.proxy, config, desired.tokenFile));
    if (isInNpxCache(self.program))
      outcome.notes.push("This copy is in npx's cache, which does not last. Install tiergate, and run this again.");
    return outcome;
  });
  commitAndReport('install', installer, outcomes, options);
}

/** It reads no settings of tiergate's, so a mistake in them cannot keep it from working. */
export async function uninstall(names: string[], options: InstallCommandOptions): Promise<void> {
  const targets = await loadInstallTargets();
  const installer = openInstaller(resolveHome(env));
  const named = new Set([
    ...names.filter((name) => name !== 'all').map((name) => parseTarget(targets, name)),
    ...parseFolderTargets(options),
  ]);
  const everything = named.size === 0 || names.includes('all');
  const locations = everything ? installer.installed().toReversed() : [...named].map(requireInstallLocation);
  const outcomes = locations.map((location) => installer.uninstall(location));
  for (const { host, notes } of outcomes) {
    const elsewhere = installer.installed().filter((other) => other.host === host);
    notes.push(
      ...elsewhere.map(
        ({ folder }) => `It is still installed in ${folder}. \`tiergate uninstall all\` removes that too.`,
      ),
    );
  }
  commitAndReport('uninstall', installer, outcomes, options);
  const manager = everything && findServiceManager(env);
  if (manager && readServiceFile(manager)) printMessage('The service stays. `tiergate service uninstall` removes it.');
}
