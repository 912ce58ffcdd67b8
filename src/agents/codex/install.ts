import { join } from 'node:path';
import { type AgentInstaller, type InstallContext, type SettingEntry, toSetEntries } from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry, MCP_TIMEOUT_S } from '../shared/install-mcp.ts';
import {
  AUTO_MODEL,
  buildHookEntries,
  buildSkillFiles,
  HOOK_TIMEOUT_S,
  type HookTable,
  resolveFolder,
} from '../shared/install-parts.ts';
import { PROVIDER_NAME } from '../shared/launch.ts';
import { hooks } from './hooks.ts';

const HOOKS: HookTable = {
  timeout: HOOK_TIMEOUT_S,
  windowsShell: 'powershell',
  recording: [
    ['SessionStart', 'session-start'],
    ['PostToolUse', 'post-tool', hooks.workTools.join('|')],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', '.*spawn_agent|Agent'],
    ['Stop', 'stop'],
  ],
};

/** Codex gives this hook three seconds at most, and warns at every start if it asks for more. */
const END_HOOK: HookTable = { ...HOOKS, timeout: 3, recording: [['SessionEnd', 'session-end']], guards: [] };

function buildProxyEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const provider = {
    name: PROVIDER_NAME,
    base_url: `${proxy.url}/v1`,
    env_key: proxy.tokenVariable,
    wire_api: 'responses',
  };
  return toSetEntries({
    model: AUTO_MODEL,
    model_provider: PROVIDER_NAME,
    model_context_window: limits.context,
    model_providers: { [PROVIDER_NAME]: provider },
  });
}

/** Codex passes an MCP server only the variables that its entry names. */
function buildMcpServer({ self, mcpVariables }: InstallContext): SettingEntry {
  const { env, ...command } = buildMcpCommand(self);
  return buildMcpEntry('mcp_servers', {
    ...command,
    ...(Object.keys(env).length > 0 && { env }),
    env_vars: [...mcpVariables.secret, ...mcpVariables.plain],
    tool_timeout_sec: MCP_TIMEOUT_S,
  });
}

export const installer: AgentInstaller = {
  findFolder: resolveFolder('CODEX_HOME', '~/.codex'),
  buildConfig: (context) => ({
    settings: [
      {
        path: join(context.folder, 'hooks.json'),
        format: 'json',
        entries: [HOOKS, END_HOOK].flatMap((table) => buildHookEntries(context, table)),
      },
      {
        path: join(context.folder, 'config.toml'),
        format: 'toml',
        entries: [buildMcpServer(context), ...buildProxyEntries(context)],
      },
    ],
    files: buildSkillFiles(context),
    notes: ['Codex skips a new or changed hook until you trust it: start Codex and open /hooks.'],
  }),
};
