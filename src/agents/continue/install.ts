import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { type AgentInstaller, type InstallContext, type SettingEntry, toSetEntries } from '../shared/install.ts';
import { buildMcpCommand } from '../shared/install-mcp.ts';
import { AUTO_MODEL, buildSkillFiles, PLACEHOLDER_KEY } from '../shared/install-parts.ts';
import { PROVIDER_NAME } from '../shared/launch.ts';
import { parseYamlSettings } from '../shared/yaml-settings.ts';
import { buildModelEntry, CONFIG_NAME, findFolder, REQUIRED_FIELDS, referToVariable } from './config.ts';

/** Those that the user has are left out, so that the report does not say of each that it was kept. */
function buildRequiredEntries(own: JsonObject): SettingEntry[] {
  return Object.entries(REQUIRED_FIELDS)
    .filter(([key, value]) => (own[key] ?? value) === value)
    .map(([key, value]) => ({ how: 'offer', at: [key], value, isRequired: true }));
}

function buildMcpServer({ self }: InstallContext): SettingEntry {
  const { command, args, env } = buildMcpCommand(self);
  const value = { name: PROVIDER_NAME, command, args, ...(Object.keys(env).length > 0 && { env }) };
  return { how: 'add', at: ['mcpServers'], value, knownBy: { command, args } };
}

function buildProxyEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const token = proxy.tokenVariable ? referToVariable(proxy.tokenVariable) : PLACEHOLDER_KEY;
  const value = buildModelEntry({ url: proxy.url, token, model: AUTO_MODEL, limits });
  return [{ how: 'add', at: ['models'], value, knownBy: { name: value.name, apiBase: value.apiBase } }];
}

/** Continue gives up its default models once it has a config.yaml, so ours must not be one without any. */
function wouldLackModels({ models = [] }: JsonObject, { proxy }: InstallContext): boolean {
  return !proxy && Array.isArray(models) && models.every((model) => isObject(model) && model.name === PROVIDER_NAME);
}

export const installer: AgentInstaller = {
  findFolder,
  buildConfig(context) {
    const path = join(context.folder, CONFIG_NAME);
    const own = existsSync(path) ? parseYamlSettings(readTextFile(path), path) : {};
    const isLeftAlone = wouldLackModels(own, context);
    const entries = isLeftAlone
      ? []
      : [...buildRequiredEntries(own), buildMcpServer(context), ...buildProxyEntries(context)];
    // Continue starts with the model that was last chosen, or else with the first in the list.
    const choice = context.proxy ? toSetEntries({ cliSelectedModel: PROVIDER_NAME }) : [];
    return {
      settings: [
        { path, format: 'yaml', entries },
        { path: join(context.folder, 'index', 'globalContext.json'), format: 'json', entries: choice },
      ],
      files: buildSkillFiles(context),
      notes: [
        'Continue runs no hooks, so it has no guards, and its work is recorded only through the proxy.',
        ...(isLeftAlone
          ? [`It gets no MCP tools until ${path} has a model. Add one and run this again, or give --proxy.`]
          : []),
      ],
    };
  },
};
