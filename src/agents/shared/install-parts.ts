// What several hosts take in the same form.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { stringify } from 'yaml';
import { resolvePath } from '../../config/paths.ts';
import type { Env } from '../../config/variables.ts';
import type { PluginOptions } from '../../install/plugins/call.ts';
import { shippedPath } from '../../lib/package.ts';
import { type DesiredFile, type InstallContext, type SettingEntry, SIGNATURE } from './install.ts';
import { readInstallText } from './install-texts.ts';
import { formatSelfCommand, type ShellName } from './self-command.ts';

/** The model name that is routed, and the key for a proxy that asks for none. */
export const AUTO_MODEL = 'auto';
export const PLACEHOLDER_KEY = 'unused';
export const HOOK_TIMEOUT_S = 30;

export interface HookTable {
  host: string;
  /** In the host's own unit. */
  timeout: number;
  windowsShell?: ShellName;
  /** The host's event, ours, and the tools that it is for. */
  recording: [on: string, event: string, matcher?: string][];
  guards: HookTable['recording'];
}

export function resolveFolder(variable: string, usual: string): (env: Env, cwd: string) => string {
  return (env, cwd) => resolvePath(env[variable] || usual, cwd, env);
}

export function buildHookEntries({ self, guards }: InstallContext, table: HookTable): SettingEntry[] {
  return [...table.recording, ...(guards ? table.guards : [])].map(([on, event, matcher]) => {
    const command = formatSelfCommand(self, ['hook', event, '--host', table.host], table.windowsShell);
    const value = { ...(matcher && { matcher }), hooks: [{ type: 'command', command, timeout: table.timeout }] };
    return { how: 'add', at: ['hooks', on], value, knownBy: { command } };
  });
}

export function buildStatusLineEntry({ self }: InstallContext, at: string[], windowsShell?: ShellName): SettingEntry {
  const command = formatSelfCommand(self, ['status', '--line'], windowsShell);
  return { how: 'offer', at, value: { type: 'command', command }, knownBy: { command } };
}

/** The prefix keeps them apart from the user's skills and from the hosts' own, such as `review` and `simplify`. */
export function buildSkillFiles({ folder, skills }: InstallContext): DesiredFile[] {
  const contracts = skills.map(({ id, description, contract }) => {
    const name = `tiergate-${id.replace(/[^a-z0-9]+/g, '-')}`.slice(0, 64).replace(/-+$/, '').replace('--', '-');
    return [name, `---\n${stringify({ name, description }, { lineWidth: 0 })}---\n\n${contract}\n`] as const;
  });
  // A skill of the user's with the same name takes its place.
  const texts = new Map<string, string>([['tiergate-adviser', readInstallText('adviser.md')], ...contracts]);
  return [...texts].map(([name, text]) => ({ path: join(folder, 'skills', name, 'SKILL.md'), text }));
}

/** A stub that loads the host's module from ../plugins, so that an upgrade takes effect and a removal does no harm. */
export function buildPluginStub(
  { folder, self, guards }: InstallContext,
  host: string,
  subfolder: string,
): DesiredFile {
  const module = pathToFileURL(shippedPath('dist', 'src', 'install', 'plugins', `${host}.js`)).href;
  const wiring: PluginOptions = { self, guards };
  const text = `// ${SIGNATURE}. \`tiergate uninstall ${host}\` removes it.
const wiring = ${JSON.stringify(wiring, null, 2)};

export default async function tiergate(host) {
  const module = await import(${JSON.stringify(module)}).catch(() => undefined);
  return module?.connect(host, wiring) ?? {};
}
`;
  return { path: join(folder, subfolder, 'tiergate.js'), text };
}
