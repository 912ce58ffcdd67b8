import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  type AgentInstaller,
  type DesiredSettings,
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
import { buildProviderEntry } from './launch.ts';

function buildProxyEntries({ proxy, limits }: InstallContext, path: string): SettingEntry[] {
  if (!proxy) return [];
  const token = proxy.tokenVariable ? `{env:${proxy.tokenVariable}}` : PLACEHOLDER_KEY;
  const provider = buildProviderEntry({ url: proxy.url, token, model: AUTO_MODEL, limits });
  const id = `${PROVIDER_NAME}/${AUTO_MODEL}`;
  const allowed: SettingEntry[] = readJsonSettings(path).enabled_providers
    ? [{ how: 'add', at: ['enabled_providers'], value: PROVIDER_NAME }]
    : [];
  return [...toSetEntries({ model: id, small_model: id, provider: { [PROVIDER_NAME]: provider } }), ...allowed];
}

function buildSettings(context: InstallContext): DesiredSettings {
  // OpenCode reads both files, and the .jsonc one wins.
  const commented = join(context.folder, 'opencode.jsonc');
  const path = existsSync(commented) ? commented : join(context.folder, 'opencode.json');
  const { command, args, env } = buildMcpCommand(context.self);
  const server = buildMcpEntry('mcp', { type: 'local', command: [command, ...args], environment: env });
  return { path, format: 'json', entries: [server, ...buildProxyEntries(context, path)] };
}

export const installer: AgentInstaller = {
  findFolder(env, cwd) {
    const usual = join(resolveFolder('XDG_CONFIG_HOME', '~/.config')(env, cwd), 'opencode');
    return resolveFolder('OPENCODE_CONFIG_DIR', usual)(env, cwd);
  },
  buildConfig: (context) => ({
    settings: [buildSettings(context)],
    files: [buildPluginStub(context, 'plugins'), ...buildSkillFiles(context)],
    notes: [],
  }),
};
