import { join } from 'node:path';
import { type AgentInstaller, type InstallContext, type SettingEntry, toSetEntries } from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry } from '../shared/install-mcp.ts';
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

const WORK_TOOL_MATCHER = hooks.workTools.join('|');

const HOOKS: HookTable = {
  timeout: HOOK_TIMEOUT_S,
  windowsShell: 'powershell',
  recording: [
    ['SessionStart', 'session-start'],
    ['SessionEnd', 'session-end'],
    ['PostToolUse', 'post-tool', WORK_TOOL_MATCHER],
    ['PostToolUseFailure', 'post-tool', WORK_TOOL_MATCHER],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', 'spawn_subagent|workflow'],
    ['Stop', 'stop'],
  ],
};

/** It speaks Chat Completions, as it does under `run`, so that a session can move between the two. */
function buildProxyEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const { tokenVariable } = proxy;
  const model = {
    model: AUTO_MODEL,
    name: PROVIDER_NAME,
    base_url: `${proxy.url}/v1`,
    // Grok sends the user's login for a model with no key, as when the variable is unset, unless it has an auth provider.
    ...(tokenVariable ? { env_key: tokenVariable, auth_provider: PROVIDER_NAME } : { api_key: PLACEHOLDER_KEY }),
    context_window: limits.context,
    max_completion_tokens: limits.output,
  };
  return toSetEntries({
    models: { default: PROVIDER_NAME, session_summary: PROVIDER_NAME },
    model: { [PROVIDER_NAME]: model },
    ...(tokenVariable && { auth_provider: { [PROVIDER_NAME]: { command: `printenv ${tokenVariable}` } } }),
  });
}

export const installer: AgentInstaller = {
  findFolder: resolveFolder('GROK_HOME', '~/.grok'),
  buildConfig: (context) => ({
    settings: [
      {
        path: join(context.folder, 'hooks', 'tiergate.json'),
        format: 'json',
        entries: buildHookEntries(context, HOOKS),
      },
      {
        path: join(context.folder, 'config.toml'),
        format: 'toml',
        entries: [
          buildStatusLineEntry(context, ['ui', 'status_line']),
          buildMcpEntry('mcp_servers', buildMcpCommand(context.self)),
          ...buildProxyEntries(context),
        ],
      },
    ],
    files: buildSkillFiles(context),
    notes: [],
  }),
};
