import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  type DesiredSettings,
  type InstallContext,
  type InstallTarget,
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

function buildProxyEntries({ proxy, limits }: InstallContext, path: string): SettingEntry[] {
  if (!proxy) return [];
  const model = { limit: limits, attachment: true, modalities: { input: ['text', 'image', 'pdf'], output: ['text'] } };
  const provider = {
    npm: '@ai-sdk/openai-compatible',
    options: {
      baseURL: `${proxy.url}/v1`,
      apiKey: proxy.tokenVariable ? `{env:${proxy.tokenVariable}}` : PLACEHOLDER_KEY,
    },
    models: { [AUTO_MODEL]: model },
  };
  const id = `${PROVIDER_NAME}/${AUTO_MODEL}`;
  const allowed: SettingEntry[] = readJsonSettings(path).enabled_providers
    ? [{ how: 'add', at: ['enabled_providers'], value: PROVIDER_NAME }]
    : [];
  return [...toSetEntries({ model: id, small_model: id, provider: { [PROVIDER_NAME]: provider } }), ...allowed];
}

function buildSettings(situation: InstallContext): DesiredSettings {
  // It reads both files, and this one wins.
  const commented = join(situation.folder, 'opencode.jsonc');
  const path = existsSync(commented) ? commented : join(situation.folder, 'opencode.json');
  const { command, args, env } = buildMcpCommand(situation.self);
  const server = buildMcpEntry('mcp', { type: 'local', command: [command, ...args], environment: env });
  return { path, format: 'json', entries: [server, ...buildProxyEntries(situation, path)] };
}

export const opencode: InstallTarget = {
  name: 'opencode',
  folder(env, cwd) {
    const usual = join(resolveFolder('XDG_CONFIG_HOME', '~/.config')(env, cwd), 'opencode');
    return resolveFolder('OPENCODE_CONFIG_DIR', usual)(env, cwd);
  },
  wants: (situation) => ({
    settings: [buildSettings(situation)],
    files: [buildPluginStub(situation, 'opencode', 'plugins'), ...buildSkillFiles(situation)],
    notes: [],
  }),
};
