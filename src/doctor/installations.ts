// Checks that what `install` added to each agent is still there, and that the files and the proxy it names exist.
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { findAgent, findHost } from '../agents/index.ts';
import type { SettingEntry } from '../agents/shared/install.ts';
import { quoteForSh } from '../agents/shared/self-command.ts';
import { toLocalUrl } from '../config/listen-address.ts';
import { type Env, readVariable } from '../config/variables.ts';
import type { Config } from '../core/config.ts';
import { formatCount } from '../evidence/status-words.ts';
import { FOLDER_TARGET } from '../install/folder.ts';
import { findMissingEntries } from '../install/merge.ts';
import { type Installation, type InstalledFile, readInstallRecord, resolveRecordPath } from '../install/record.ts';
import { isAgentPresent, loadAgentTargets } from '../install/targets.ts';
import { FileTransaction } from '../lib/file-transaction.ts';
import { digest } from '../lib/hash.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import {
  type DoctorFinding,
  type DoctorResult,
  fail,
  notChecked,
  pass,
  runCheckSafely,
  toFailure,
  warn,
} from './finding.ts';
import { probeTiergate } from './probe.ts';
import { checkRoutingPlugin } from './routing-plugin.ts';

type InstalledPart = 'hooks' | 'mcp' | 'proxy' | 'extras';

const EXTRA_KEYS = ['statusLine', 'status_line'];

function classifyEntry({ at }: SettingEntry, path: string): InstalledPart {
  if (at[0] === 'hooks' || basename(path) === 'hooks.json') return 'hooks';
  if (at[0]?.startsWith('mcp')) return 'mcp';
  return at.some((key) => EXTRA_KEYS.includes(key)) ? 'extras' : 'proxy';
}

/** Whatever is not a text for a model is a plugin or a git hook. */
const isScript = ({ path }: InstalledFile) => !path.endsWith('.md');
const formatInstallCommand = ({ host, folder }: Installation) =>
  `\`tiergate install ${host === FOLDER_TARGET ? `--dir ${quoteForSh(folder)}` : host}\``;
const suggestReinstall = (installation: Installation) =>
  `Run ${formatInstallCommand(installation)}${installation.host === 'git' ? ' there' : ''}.`;
const isGone = (path: string) => !existsSync(path);

/** The entries of one part, and those of them that their files have lost. */
function inspectEntries({ settings }: Installation, part: InstalledPart) {
  const draft = new FileTransaction();
  const files = settings
    .map((file) => ({ ...file, placed: file.placed.filter((entry) => classifyEntry(entry, file.path) === part) }))
    .filter(({ placed }) => placed.length > 0);
  const lost = files.flatMap(({ path, format, placed }) =>
    findMissingEntries({ path, format, text: draft.text(path) ?? '' }, placed).map((entry) => ({ ...entry, path })),
  );
  return { paths: files.map(({ path }) => path), lost };
}

function describeLost(lost: (SettingEntry & { path: string })[]): string {
  const paths = [...new Set(lost.map(({ path }) => path))].join(' and ');
  return `Removed or changed in ${paths}: ${lost.map(({ at }) => at.join('.')).join(', ')}.`;
}

function checkProgram(installation: Installation, paths: string[]): DoctorResult {
  const where = `In place in ${paths.join(' and ')}`;
  if (!installation.needs) return warn(`${where}, but what it runs is not on record.`, suggestReinstall(installation));
  const gone = installation.needs.filter(isGone);
  if (gone.length === 0) return pass(`${where}.`);
  return fail(`${where}, but it needs ${gone.join(' and ')}, which is gone.`, suggestReinstall(installation));
}

function checkHooks(installation: Installation): DoctorResult {
  const host = findHost(installation.host);
  if (host && !host.loadHooks) return notChecked('It has none that tiergate can use.');
  const { paths, lost } = inspectEntries(installation, 'hooks');
  if (lost.length > 0) return fail(describeLost(lost), suggestReinstall(installation));
  const scripts = installation.files.filter(isScript);
  for (const { path, digest: ours } of scripts) {
    const text = new FileTransaction().text(path);
    if (text === undefined) return fail(`${path} is gone.`, suggestReinstall(installation));
    if (digest(text) !== ours) {
      return warn(
        `${path} has changed since it was installed.`,
        `To get ours back, delete it. ${suggestReinstall(installation)}`,
      );
    }
  }
  const [first, ...others] = scripts.map(({ path }) => path);
  const all = [
    ...paths,
    ...(first ? [first] : []),
    ...(others.length > 0 ? [formatCount(others.length, 'more file')] : []),
  ];
  return all.length > 0 ? checkProgram(installation, all) : notChecked('Install kept your own.');
}

function checkMcp(installation: Installation): DoctorResult {
  const { paths, lost } = inspectEntries(installation, 'mcp');
  // Only a release from before the MCP server kept no `needs`.
  if (paths.length === 0 && !installation.needs) return warn('None was installed.', suggestReinstall(installation));
  if (paths.length === 0) return notChecked('Install kept your own entry.');
  if (lost.length === 0) return checkProgram(installation, paths);
  return fail(describeLost(lost), `Remove any entry of that name. ${suggestReinstall(installation)}`);
}

function checkExtras(installation: Installation): DoctorResult {
  const { lost } = inspectEntries(installation, 'extras');
  const texts = installation.files.filter((file) => !isScript(file)).map(({ path }) => path);
  const gone = texts.filter(isGone);
  if (gone.length > 0)
    return warn(
      `${gone.length} of ${texts.length} files are gone, such as ${gone[0]}.`,
      suggestReinstall(installation),
    );
  if (lost.length > 0) return warn(describeLost(lost), suggestReinstall(installation));
  return pass(`${texts.length} files are in place.`);
}

interface InstallCheckContext {
  config: Config;
  connections: Connections;
  env: Env;
  cwd: string;
}

async function checkProxy(
  installation: Installation,
  { config, connections, env }: InstallCheckContext,
): Promise<DoctorResult> {
  const { host, proxy } = installation;
  if (!proxy) {
    return notChecked(
      'It is not pointed at the proxy.',
      `Use ${findAgent(host) ? `\`tiergate run -- ${host}\`, or ` : ''}\`tiergate install ${host} --proxy\`.`,
    );
  }
  const { url, tokenVariable } = proxy;
  const { lost } = inspectEntries(installation, 'proxy');
  if (lost.some(({ value }) => JSON.stringify(value).includes(url)))
    return fail(describeLost(lost), suggestReinstall(installation));
  const isOwn = url === new URL(toLocalUrl(config.server)).origin;
  if (!(await probeTiergate(connections, url))) {
    const detail = `It points at ${url}, where no tiergate answers.`;
    if (isOwn) return warn(detail, 'Start `tiergate serve` before the agent.');
    return fail(
      detail,
      `Start one there, or run \`tiergate install ${host} --proxy\` to use the address in the settings.`,
    );
  }
  if (lost.length > 0) return warn(describeLost(lost), suggestReinstall(installation));
  const urlVariable = (await findHost(host)?.loadInstaller())?.urlVariable;
  if (urlVariable && env[urlVariable]?.replace(/\/$/, '') !== url) {
    return warn(
      `It takes the address from ${urlVariable}, which is not ${url} here.`,
      'Set that where the agent starts.',
    );
  }
  if (tokenVariable && !readVariable(env, tokenVariable)) {
    return warn(`It takes its token from ${tokenVariable}, which is not set here.`, 'Set that where the agent starts.');
  }
  if (isOwn && config.server.authToken && !tokenVariable) {
    return warn(
      'The proxy asks for a token, and the agent was set up without one.',
      `Run \`tiergate install ${host} --proxy\`.`,
    );
  }
  return pass(`It points at ${url}, where tiergate answers.`);
}

async function checkInstallation(installation: Installation, context: InstallCheckContext): Promise<DoctorFinding[]> {
  const { host, folder, route, proxy } = installation;
  if (isGone(folder)) {
    const fix = `If you still use it, run ${formatInstallCommand(installation)} again.`;
    return [{ check: `wiring:${host}`, ...warn(`It was installed in ${folder}, which is gone.`, fix) }];
  }
  const routing = {
    ...(route && { route: () => checkRoutingPlugin(host, context.env) }),
    ...((proxy || !route) && { proxy: checkProxy }),
  };
  const onlyPart = host === FOLDER_TARGET ? { skills: checkExtras } : { hooks: checkHooks };
  const checks = findHost(host) ? { hooks: checkHooks, mcp: checkMcp, skills: checkExtras, ...routing } : onlyPart;
  return Promise.all(
    Object.entries(checks).map(async ([name, check]) => ({
      check: `${name}:${host}`,
      ...(await runCheckSafely(() => check(installation, context))),
    })),
  );
}

export async function checkInstallations(context: InstallCheckContext): Promise<DoctorFinding[]> {
  const { config, env, cwd } = context;
  let installations: Installation[];
  try {
    ({ installations } = readInstallRecord(new FileTransaction(), resolveRecordPath(config.home)));
  } catch (error) {
    return [{ check: 'wiring', ...toFailure(error) }];
  }
  const unwired = (await loadAgentTargets())
    .filter(({ name }) => !installations.some(({ host }) => host === name))
    .filter((host) => isAgentPresent(host, env, cwd))
    .map(({ name }) => ({
      check: `wiring:${name}`,
      ...notChecked(
        'tiergate is not installed into it.',
        `${findAgent(name) ? `\`tiergate run -- ${name}\` needs no install. ` : ''}\`tiergate install ${name}\` adds ${findHost(name)?.loadHooks ? 'hooks, ' : ''}skills and MCP tools.`,
      ),
    }));
  const wired = await Promise.all(installations.map((installation) => checkInstallation(installation, context)));
  const findings = [...wired.flat(), ...unwired];
  return findings.length > 0 ? findings : [{ check: 'wiring', ...notChecked('No agent was found here.') }];
}
