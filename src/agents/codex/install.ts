import { join } from 'node:path';
import { type InstallContext, type InstallTarget, type SettingEntry, toSetEntries } from '../shared/install.ts';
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

const HOOKS: HookTable = {
  host: 'codex',
  timeout: HOOK_TIMEOUT_S,
  windowsShell: 'powershell',
  recording: [
    ['SessionStart', 'session-start'],
    ['PostToolUse', 'post-tool', 'Bash|apply_patch'],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', '.*spawn_agent|Agent'],
    ['Stop', 'stop'],
  ],
};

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

/** It gives a server only the variables that are named for it. */
function buildMcpServer({ self, needed }: InstallContext): SettingEntry {
  const { env, ...command } = buildMcpCommand(self);
  return buildMcpEntry('mcp_servers', {
    ...command,
    ...(Object.keys(env).length > 0 && { env }),
    env_vars: [...needed.secret, ...needed.plain],
    tool_timeout_sec: MCP_TIMEOUT_S,
  });
}

export const codex: InstallTarget = {
  name: 'codex',
  folder: resolveFolder('CODEX_HOME', '~/.codex'),
  wants: (situation) => ({
    settings: [
      { path: join(situation.folder, 'hooks.json'), format: 'json', entries: buildHookEntries(situation, HOOKS) },
      {
        path: join(situation.folder, 'config.toml'),
        format: 'toml',
        entries: [buildMcpServer(situation), ...buildProxyEntries(situation)],
      },
    ],
    files: buildSkillFiles(situation),
    notes: ['Codex skips a new or changed hook until you trust it: start Codex and open /hooks.'],
  }),
};
