import { join } from 'node:path';
import {
  type AgentInstaller,
  type DesiredSettings,
  type InstallContext,
  type SettingEntry,
  toSetEntries,
} from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry } from '../shared/install-mcp.ts';
import { AUTO_MODEL, buildSkillFiles, PLACEHOLDER_KEY } from '../shared/install-parts.ts';
import { PROVIDER_NAME } from '../shared/launch.ts';
import { buildModelChoice, buildProviderEntry, findDataFolder, findFolder, SETTINGS_NAME } from './config.ts';

function buildProviderEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const token = proxy.tokenVariable ? `$${proxy.tokenVariable}` : PLACEHOLDER_KEY;
  const provider = buildProviderEntry({ url: proxy.url, token, model: AUTO_MODEL, limits });
  return toSetEntries({ providers: { [PROVIDER_NAME]: provider } });
}

/** In these cases, Crush looks for skills somewhere other than beside its settings. */
function buildSkillsEntries({ folder, env }: InstallContext): SettingEntry[] {
  const looksElsewhere = env.CRUSH_GLOBAL_CONFIG || env.CRUSH_SKILLS_DIR || process.platform === 'win32';
  return looksElsewhere ? [{ how: 'add', at: ['options', 'skills_paths'], value: join(folder, 'skills') }] : [];
}

function buildSettings(context: InstallContext): DesiredSettings[] {
  const { folder, env, self, proxy } = context;
  const server = buildMcpEntry('mcp', { type: 'stdio', ...buildMcpCommand(self) });
  const entries = [server, ...buildSkillsEntries(context), ...buildProviderEntries(context)];
  const choice = proxy ? toSetEntries({ models: buildModelChoice(AUTO_MODEL) }) : [];
  const [path, saved] = [join(folder, SETTINGS_NAME), join(findDataFolder(env, process.cwd()), SETTINGS_NAME)];
  if (saved === path) return [{ path, format: 'json', entries: [...entries, ...choice] }];
  return [
    { path, format: 'json', entries },
    { path: saved, format: 'json', entries: choice },
  ];
}

export const installer: AgentInstaller = {
  findFolder,
  buildConfig: (context) => ({
    settings: buildSettings(context),
    files: buildSkillFiles(context),
    notes: ['Crush gets no hooks, so it has no guards, and its work is recorded only through the proxy.'],
  }),
};
