import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  type AgentInstaller,
  type DesiredConfig,
  type InstallContext,
  type SettingEntry,
  toSetEntries,
} from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry } from '../shared/install-mcp.ts';
import {
  AUTO_MODEL,
  buildPluginStub,
  buildSkillFiles,
  PLACEHOLDER_KEY,
  resolveFolder,
} from '../shared/install-parts.ts';
import { readJsonSettings } from '../shared/json-settings.ts';
import { PROVIDER_NAME } from '../shared/launch.ts';
import { buildProviderEntry, MODEL_SETTINGS } from './launch.ts';

function buildProxyEntries({ proxy, limits }: InstallContext, path: string, modelSettings: string[]): SettingEntry[] {
  if (!proxy) return [];
  const token = proxy.tokenVariable ? `{env:${proxy.tokenVariable}}` : PLACEHOLDER_KEY;
  const provider = buildProviderEntry({ url: proxy.url, token, model: AUTO_MODEL, limits });
  const id = `${PROVIDER_NAME}/${AUTO_MODEL}`;
  const allowed: SettingEntry[] = readJsonSettings(path).enabled_providers
    ? [{ how: 'add', at: ['enabled_providers'], value: PROVIDER_NAME }]
    : [];
  const models = Object.fromEntries(modelSettings.map((name) => [name, id]));
  return [...toSetEntries({ ...models, provider: { [PROVIDER_NAME]: provider } }), ...allowed];
}

/** For OpenCode and the programs that derive from it. `path` is the settings file to edit. */
export function buildConfig(
  context: InstallContext,
  path: string,
  modelSettings: string[],
  more: SettingEntry[] = [],
): DesiredConfig {
  const { command, args, env } = buildMcpCommand(context.self);
  const server = buildMcpEntry('mcp', { type: 'local', command: [command, ...args], environment: env });
  return {
    settings: [
      { path, format: 'json', entries: [server, ...buildProxyEntries(context, path, modelSettings), ...more] },
    ],
    files: [buildPluginStub(context, 'plugins'), ...buildSkillFiles(context)],
    notes: [],
  };
}

/** Every one of `names` is read, and the first wins. The last is made if there is none. */
export function chooseSettingsFile(folder: string, names: string[]): string {
  return join(folder, names.find((name) => existsSync(join(folder, name))) ?? names.at(-1) ?? '');
}

export function resolveConfigFolder(variable: string, name: string): AgentInstaller['findFolder'] {
  return (env, cwd) => {
    const usual = join(resolveFolder('XDG_CONFIG_HOME', '~/.config')(env, cwd), name);
    return resolveFolder(variable, usual)(env, cwd);
  };
}

export const SETTINGS_NAMES = ['opencode.jsonc', 'opencode.json'];

export const installer: AgentInstaller = {
  findFolder: resolveConfigFolder('OPENCODE_CONFIG_DIR', 'opencode'),
  buildConfig: (context) => buildConfig(context, chooseSettingsFile(context.folder, SETTINGS_NAMES), MODEL_SETTINGS),
};
