// Builds the hooks, status line, skills and plugin stub, which several agents take in the same form.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';
import { resolvePath } from '../../config/paths.ts';
import type { Env } from '../../config/variables.ts';
import { shippedPath } from '../../lib/package.ts';
import { type DesiredFile, type InstallContext, type SettingEntry, SIGNATURE } from './install.ts';
import type { PluginOptions } from './plugin.ts';
import { formatSelfCommand, type ShellName } from './self-command.ts';

/** The model name that asks the proxy to route. */
export const AUTO_MODEL = 'auto';
/** Agents insist on a key even when the proxy asks for none. */
export const PLACEHOLDER_KEY = 'unused';
export const HOOK_TIMEOUT_S = 30;

export interface HookTable {
  /** In the agent's own unit: seconds or milliseconds. */
  timeout: number;
  windowsShell?: ShellName;
  /** Each hook: the agent's name for the event, our name for it, and a pattern for the tools that it applies to. */
  recording: [agentEvent: string, event: string, matcher?: string][];
  guards: HookTable['recording'];
}

/** Reads a file of policies/install. */
export function readInstallText(...path: string[]): string {
  return readFileSync(shippedPath('policies', 'install', ...path), 'utf8');
}

export function readInstallTexts(...folder: string[]): { name: string; text: string }[] {
  const names = readdirSync(shippedPath('policies', 'install', ...folder)).sort();
  return names.filter((name) => name.endsWith('.md')).map((name) => ({ name, text: readInstallText(...folder, name) }));
}

/** Returns a function that finds a folder from a variable, or else at its default path. */
export function resolveFolder(variable: string, defaultPath: string): (env: Env, cwd: string) => string {
  return (env, cwd) => resolvePath(env[variable] || defaultPath, cwd, env);
}

export function buildHookEntries({ target, self, guards }: InstallContext, table: HookTable): SettingEntry[] {
  return [...table.recording, ...(guards ? table.guards : [])].map(([agentEvent, event, matcher]) => {
    const command = formatSelfCommand(self, ['hook', event, '--host', target], table.windowsShell);
    const value = { ...(matcher && { matcher }), hooks: [{ type: 'command', command, timeout: table.timeout }] };
    return { how: 'add', at: ['hooks', agentEvent], value, knownBy: { command } };
  });
}

export function buildStatusLineEntry({ self }: InstallContext, at: string[], windowsShell?: ShellName): SettingEntry {
  const command = formatSelfCommand(self, ['status', '--line'], windowsShell);
  return { how: 'offer', at, value: { type: 'command', command }, knownBy: { command } };
}

/** The prefix keeps them apart from the user's skills and from the agents' own, such as `review` and `simplify`. */
export function buildSkillFiles({ folder, skills }: Pick<InstallContext, 'folder' | 'skills'>): DesiredFile[] {
  const contracts = skills.map(({ id, description, contract }) => {
    const name = `tiergate-${id.replace(/[^a-z0-9]+/g, '-')}`.slice(0, 64).replace(/-+$/, '').replace('--', '-');
    return [name, `---\n${stringify({ name, description }, { lineWidth: 0 })}---\n\n${contract}\n`] as const;
  });
  // A skill of the user's with the same name replaces the adviser skill.
  const texts = new Map<string, string>([['tiergate-adviser', readInstallText('adviser.md')], ...contracts]);
  return [...texts].map(([name, text]) => ({ path: join(folder, 'skills', name, 'SKILL.md'), text }));
}

/** The stub only imports the plugin from this package, so an upgrade takes effect and a removal does no harm. */
export function buildPluginStub(context: InstallContext, subfolder: string): DesiredFile {
  const { target, folder, self, guards, route, proxy } = context;
  const module = pathToFileURL(shippedPath('dist', 'src', 'install', 'plugins', `${target}.js`)).href;
  const options: PluginOptions = { self, guards, ...(route && !proxy && { route }) };
  const text = `// ${SIGNATURE}. \`tiergate uninstall ${target}\` removes it.
const wiring = ${JSON.stringify(options, null, 2)};

export default async function tiergate(host) {
  const module = await import(${JSON.stringify(module)}).catch(() => undefined);
  return module?.connect(host, wiring) ?? {};
}
`;
  return { path: join(folder, subfolder, 'tiergate.js'), text };
}
