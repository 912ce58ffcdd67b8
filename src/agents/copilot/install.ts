import { join } from 'node:path';
import type { AgentInstaller, InstallContext, SettingEntry } from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry, MCP_TIMEOUT_S } from '../shared/install-mcp.ts';
import {
  AUTO_MODEL,
  buildHookEntries,
  buildSkillFiles,
  buildStatusLineEntry,
  HOOK_TIMEOUT_S,
  type HookTable,
  PLACEHOLDER_KEY,
  resolveFolder,
} from '../shared/install-parts.ts';
import { PROVIDER_NAME } from '../shared/launch.ts';
import { hooks } from './hooks.ts';
import { USER_AGENT } from './traffic.ts';

// A command that fails still counts as a success of the tool, so PostToolUseFailure would report only calls that did
// nothing.
const HOOKS: HookTable = {
  timeout: HOOK_TIMEOUT_S,
  windowsShell: 'powershell',
  recording: [
    ['SessionStart', 'session-start'],
    ['SessionEnd', 'session-end'],
    ['PostToolUse', 'post-tool', hooks.workTools.join('|')],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', 'Agent'],
    ['Stop', 'stop'],
  ],
};

function buildProviderEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const provider = { name: PROVIDER_NAME, baseUrl: `${proxy.url}/v1` };
  const model = { id: AUTO_MODEL, provider: PROVIDER_NAME };
  const connection = { type: 'openai', apiKey: PLACEHOLDER_KEY, headers: { 'User-Agent': USER_AGENT } };
  const sizes = { maxPromptTokens: limits.context, maxOutputTokens: limits.output };
  return [
    { how: 'add', at: ['providers'], value: { ...provider, ...connection }, knownBy: provider },
    { how: 'add', at: ['models'], value: { ...model, ...sizes }, knownBy: model },
  ];
}

export const installer: AgentInstaller = {
  findFolder: resolveFolder('COPILOT_HOME', '~/.copilot'),
  buildConfig(context) {
    const { folder, proxy, self, env } = context;
    const providers = env.COPILOT_PROVIDERS_CONFIG || join(folder, 'providers.json');
    const model: SettingEntry[] = proxy ? [{ how: 'set', at: ['model'], value: `${PROVIDER_NAME}/${AUTO_MODEL}` }] : [];
    const server = { type: 'local', ...buildMcpCommand(self), tools: ['*'], timeout: MCP_TIMEOUT_S * 1000 };
    return {
      settings: [
        {
          path: join(folder, 'settings.json'),
          format: 'json',
          entries: [
            ...buildHookEntries(context, HOOKS),
            buildStatusLineEntry(context, ['statusLine'], 'cmd'),
            ...model,
          ],
        },
        { path: join(folder, 'mcp-config.json'), format: 'json', entries: [buildMcpEntry('mcpServers', server)] },
        { path: providers, format: 'json', entries: buildProviderEntries(context) },
      ],
      files: buildSkillFiles(context),
      notes: [],
      tokenFile: providers,
    };
  },
};
