import { join } from 'node:path';
import { type AgentInstaller, type InstallContext, type SettingEntry, toSetEntries } from '../shared/install.ts';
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
import { hooks } from './hooks.ts';
import { buildProviderEntry } from './launch.ts';

const WORK_TOOL_MATCHER = `^(${hooks.workTools.join('|')})$`;
/** A provider must name a variable for its key, even when the proxy asks for none. */
const PLACEHOLDER_KEY_VARIABLE = 'TIERGATE_UNUSED_KEY';

const HOOKS: HookTable = {
  timeout: HOOK_TIMEOUT_S,
  windowsShell: 'cmd',
  recording: [
    ['SessionStart', 'session-start'],
    ['SessionEnd', 'session-end'],
    ['PostToolUse', 'post-tool', WORK_TOOL_MATCHER],
    ['PostToolUseFailure', 'post-tool', WORK_TOOL_MATCHER],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', '^(agent|task|task_create)$'],
    ['Stop', 'stop'],
  ],
};

function buildProxyEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const knownBy = { id: AUTO_MODEL, baseUrl: `${proxy.url}/v1` };
  const value = buildProviderEntry(
    { ...knownBy, envKey: proxy.tokenVariable ?? PLACEHOLDER_KEY_VARIABLE },
    limits.context,
  );
  return [
    { how: 'add', at: ['modelProviders', 'openai'], value, knownBy },
    ...toSetEntries({
      security: { auth: { selectedType: 'openai' } },
      model: { name: AUTO_MODEL, baseUrl: knownBy.baseUrl },
      env: { [PLACEHOLDER_KEY_VARIABLE]: proxy.tokenVariable ? undefined : PLACEHOLDER_KEY },
    }),
  ];
}

export const installer: AgentInstaller = {
  findFolder: resolveFolder('QWEN_HOME', '~/.qwen'),
  buildConfig: (context) => ({
    settings: [
      {
        path: join(context.folder, 'settings.json'),
        format: 'json',
        entries: [
          ...buildHookEntries(context, HOOKS),
          buildStatusLineEntry(context, ['ui', 'statusLine'], 'cmd'),
          buildMcpEntry('mcpServers', { ...buildMcpCommand(context.self), timeout: MCP_TIMEOUT_S * 1000 }),
          ...buildProxyEntries(context),
        ],
      },
    ],
    files: buildSkillFiles(context),
    notes: [],
  }),
};
