import { join } from 'node:path';
import { type InstallContext, type InstallTarget, type SettingEntry, toSetEntries } from '../shared/install.ts';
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

const WORKING_TOOLS = '^(edit|write_file|notebook_edit|run_shell_command)$';
/** A provider must name a variable for its key, even when the proxy asks for none. */
const PLACEHOLDER_KEY_VARIABLE = 'TIERGATE_UNUSED_KEY';

const HOOKS: HookTable = {
  host: 'qwen',
  timeout: HOOK_TIMEOUT_S,
  windowsShell: 'cmd',
  recording: [
    ['SessionStart', 'session-start'],
    ['PostToolUse', 'post-tool', WORKING_TOOLS],
    ['PostToolUseFailure', 'post-tool', WORKING_TOOLS],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', '^(agent|task|task_create)$'],
    ['Stop', 'stop'],
  ],
};

function buildProxyEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const knownBy = { id: AUTO_MODEL, baseUrl: `${proxy.url}/v1` };
  const generationConfig = { contextWindowSize: limits.context, modalities: { image: true, pdf: true } };
  const value = { ...knownBy, envKey: proxy.tokenVariable ?? PLACEHOLDER_KEY_VARIABLE, generationConfig };
  return [
    { how: 'add', at: ['modelProviders', 'openai'], value, knownBy },
    ...toSetEntries({
      security: { auth: { selectedType: 'openai' } },
      model: { name: AUTO_MODEL, baseUrl: knownBy.baseUrl },
      env: { [PLACEHOLDER_KEY_VARIABLE]: proxy.tokenVariable ? undefined : PLACEHOLDER_KEY },
    }),
  ];
}

export const qwen: InstallTarget = {
  name: 'qwen',
  folder: resolveFolder('QWEN_HOME', '~/.qwen'),
  wants: (situation) => ({
    settings: [
      {
        path: join(situation.folder, 'settings.json'),
        format: 'json',
        entries: [
          ...buildHookEntries(situation, HOOKS),
          buildStatusLineEntry(situation, ['ui', 'statusLine'], 'cmd'),
          buildMcpEntry('mcpServers', { ...buildMcpCommand(situation.self), timeout: MCP_TIMEOUT_S * 1000 }),
          ...buildProxyEntries(situation),
        ],
      },
    ],
    files: buildSkillFiles(situation),
    notes: [],
  }),
};
