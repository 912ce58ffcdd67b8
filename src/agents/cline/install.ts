import { join } from 'node:path';
import {
  type AgentInstaller,
  type DesiredFile,
  type InstallContext,
  type SettingEntry,
  SIGNATURE,
} from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry, MCP_TIMEOUT_S } from '../shared/install-mcp.ts';
import { AUTO_MODEL, buildSkillFiles, PLACEHOLDER_KEY } from '../shared/install-parts.ts';
import { PROVIDER_NAME } from '../shared/launch.ts';
import { formatSelfCommand } from '../shared/self-command.ts';
import { findClineFolder, findDataFolder } from './folders.ts';
import { buildProviderEntry } from './launch.ts';

/** A hook is a script that is named after its event. */
function buildHookFile({ folder, self, target }: InstallContext): DesiredFile {
  const isWindows = process.platform === 'win32';
  const command = formatSelfCommand(self, ['hook', 'post-tool', '--host', target], 'powershell');
  const comment = `# ${SIGNATURE}. \`tiergate uninstall ${target}\` removes it.`;
  return {
    path: join(folder, 'hooks', isWindows ? 'PostToolUse.ps1' : 'PostToolUse.sh'),
    text: `${isWindows ? '' : '#!/bin/sh\n'}${comment}\n${command}\n`,
    executable: true,
  };
}

function buildProviderEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const value = buildProviderEntry({ url: proxy.url, token: PLACEHOLDER_KEY, model: AUTO_MODEL, limits });
  return [
    // Without its version, Cline would discard the file with any providers that the user has added since.
    { how: 'offer', at: ['version'], value: 1, isRequired: true },
    // Cline rewrites the entry on every start, so it is known by its name alone.
    { how: 'set', at: ['providers', PROVIDER_NAME], value, knownBy: {} },
    { how: 'set', at: ['lastUsedProvider'], value: PROVIDER_NAME },
  ];
}

export const installer: AgentInstaller = {
  findFolder: findClineFolder,
  buildConfig(context) {
    const { folder, env, self, guards } = context;
    const settings = join(findDataFolder(folder, env), 'settings');
    const providers = env.CLINE_PROVIDER_SETTINGS_PATH || join(settings, 'providers.json');
    return {
      settings: [
        {
          path: env.CLINE_MCP_SETTINGS_PATH || join(settings, 'cline_mcp_settings.json'),
          format: 'json',
          entries: [buildMcpEntry('mcpServers', { ...buildMcpCommand(self), timeout: MCP_TIMEOUT_S })],
        },
        { path: providers, format: 'json', entries: buildProviderEntries(context) },
      ],
      files: [buildHookFile(context), ...buildSkillFiles(context)],
      notes: guards ? ["Its hooks can only record, so tiergate's guards do not apply to it."] : [],
      tokenFile: providers,
    };
  },
};
