import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import {
  type AgentInstaller,
  type DesiredFile,
  type DesiredSettings,
  type InstallContext,
  type SettingEntry,
  toSetEntries,
} from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry } from '../shared/install-mcp.ts';
import {
  AUTO_MODEL,
  buildHookEntries,
  buildSkillFiles,
  buildStatusLineEntry,
  HOOK_TIMEOUT_S,
  type HookTable,
  PLACEHOLDER_KEY,
  readInstallText,
  readInstallTexts,
  resolveFolder,
} from '../shared/install-parts.ts';
import { hooks } from './hooks.ts';
import { routingPlugin } from './mod-files.ts';

const WORK_TOOL_MATCHER = hooks.workTools.join('|');

const HOOKS: HookTable = {
  timeout: HOOK_TIMEOUT_S,
  recording: [
    ['SessionStart', 'session-start'],
    ['SessionEnd', 'session-end'],
    ['PostToolUse', 'post-tool', WORK_TOOL_MATCHER],
    ['PostToolUseFailure', 'post-tool', WORK_TOOL_MATCHER],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', 'Agent|Task|Workflow|TaskCreate'],
    ['Stop', 'stop'],
  ],
};

function buildProxyEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const env = {
    ANTHROPIC_BASE_URL: proxy.url,
    // This keeps routing in /model after another model has been picked.
    ANTHROPIC_DEFAULT_MODEL: AUTO_MODEL,
    CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING: '1',
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
    CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(limits.context),
  };
  // Settings cannot refer to a variable, but a helper can print one.
  const key: SettingEntry = proxy.tokenVariable
    ? { how: 'set', at: ['apiKeyHelper'], value: `printenv ${proxy.tokenVariable}` }
    : { how: 'offer', at: ['env', 'ANTHROPIC_AUTH_TOKEN'], value: PLACEHOLDER_KEY };
  return [...toSetEntries({ model: AUTO_MODEL, env }), key];
}

/** Claude Code keeps the user's MCP servers in its state file, which by default is next to its settings folder. */
function buildMcpSettings({ folder, env, self }: InstallContext): DesiredSettings {
  const older = join(folder, '.config.json');
  const usual = env.CLAUDE_CONFIG_DIR ? join(folder, '.claude.json') : resolvePath('~/.claude.json', '.', env);
  const entries = [buildMcpEntry('mcpServers', { type: 'stdio', ...buildMcpCommand(self) })];
  return { path: existsSync(older) ? older : usual, format: 'json', entries };
}

/**
 * Each subagent definition names a tier. Claude Code has the same names, except `cheap`, which only the proxy knows.
 */
function buildFableCommandFiles({ folder, proxy }: InstallContext): DesiredFile[] {
  const workers = readInstallTexts('claude', 'agents').map(({ name, text }) => ({
    path: join(folder, 'agents', `tiergate-${name}`),
    text: proxy ? text : text.replace(/^model: cheap$/m, 'model: haiku'),
  }));
  return [{ path: join(folder, 'commands', 'fable.md'), text: readInstallText('claude', 'fable.md') }, ...workers];
}

const BYPASS_NOTE =
  'Unset any CLAUDE_CODE_USE_* variable, which makes Claude Code bypass the proxy, and ANTHROPIC_MODEL, which pins a model.';

const ROUTE_NOTE = `It routes in Claude Code ${routingPlugin.minVersion} or later, with the login that it has, while /model is set to Default.`;

export const installer: AgentInstaller = {
  routingPlugin,
  findFolder: resolveFolder('CLAUDE_CONFIG_DIR', '~/.claude'),
  buildConfig: (context) => ({
    settings: [
      {
        path: join(context.folder, 'settings.json'),
        format: 'json',
        entries: [
          ...buildHookEntries(context, HOOKS),
          buildStatusLineEntry(context, ['statusLine']),
          ...buildProxyEntries(context),
        ],
      },
      buildMcpSettings(context),
    ],
    files: [
      ...buildSkillFiles(context),
      ...buildFableCommandFiles(context),
      // Claude Code loads a plugin in this folder without a marketplace or a setting.
      ...(context.route ? routingPlugin.buildFiles(join(context.folder, 'skills', 'tiergate'), context.self) : []),
    ],
    notes: [...(context.proxy ? [BYPASS_NOTE] : []), ...(context.route ? [ROUTE_NOTE] : [])],
  }),
};
