import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import {
  type DesiredFile,
  type DesiredSettings,
  type InstallContext,
  type InstallTarget,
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
  resolveFolder,
} from '../shared/install-parts.ts';
import { readInstallText, readInstallTexts } from '../shared/install-texts.ts';

const WORKING_TOOLS = 'Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell';

const HOOKS: HookTable = {
  host: 'claude',
  timeout: HOOK_TIMEOUT_S,
  recording: [
    ['SessionStart', 'session-start'],
    ['PostToolUse', 'post-tool', WORKING_TOOLS],
    ['PostToolUseFailure', 'post-tool', WORKING_TOOLS],
  ],
  guards: [
    ['PreToolUse', 'pre-tool', 'Agent|Task|TaskCreate'],
    ['Stop', 'stop'],
  ],
};

function buildProxyEntries({ proxy, limits }: InstallContext): SettingEntry[] {
  if (!proxy) return [];
  const env = {
    ANTHROPIC_BASE_URL: proxy.url,
    CLAUDE_CODE_GATEWAY_HINT_HEADERS: '1',
    CLAUDE_CODE_MAX_CONTEXT_TOKENS: String(limits.context),
  };
  // Settings cannot refer to a variable, but a helper can print one.
  const key: SettingEntry = proxy.tokenVariable
    ? { how: 'set', at: ['apiKeyHelper'], value: `printenv ${proxy.tokenVariable}` }
    : { how: 'offer', at: ['env', 'ANTHROPIC_AUTH_TOKEN'], value: PLACEHOLDER_KEY };
  return [...toSetEntries({ model: AUTO_MODEL, env }), key];
}

/** The user's servers are in the file where it keeps its own state, which by default lies beside its folder. */
function buildMcpSettings({ folder, env, self }: InstallContext): DesiredSettings {
  const older = join(folder, '.config.json');
  const usual = env.CLAUDE_CONFIG_DIR ? join(folder, '.claude.json') : resolvePath('~/.claude.json', '.', env);
  const entries = [buildMcpEntry('mcpServers', { type: 'stdio', ...buildMcpCommand(self) })];
  return { path: existsSync(older) ? older : usual, format: 'json', entries };
}

/** A worker names its tier. Claude Code knows the others by the same names, but only the proxy knows `cheap`. */
function buildFableCommandFiles({ folder, proxy }: InstallContext): DesiredFile[] {
  const workers = readInstallTexts('claude', 'agents').map(({ name, text }) => ({
    path: join(folder, 'agents', `tiergate-${name}`),
    text: proxy ? text : text.replace(/^model: cheap$/m, 'model: haiku'),
  }));
  return [{ path: join(folder, 'commands', 'fable.md'), text: readInstallText('claude', 'fable.md') }, ...workers];
}

const BYPASS_NOTE =
  'Unset any CLAUDE_CODE_USE_* variable, which takes Claude Code past the proxy, and ANTHROPIC_MODEL, which pins a model.';

export const claude: InstallTarget = {
  name: 'claude',
  folder: resolveFolder('CLAUDE_CONFIG_DIR', '~/.claude'),
  wants: (situation) => ({
    settings: [
      {
        path: join(situation.folder, 'settings.json'),
        format: 'json',
        entries: [
          ...buildHookEntries(situation, HOOKS),
          buildStatusLineEntry(situation, ['statusLine']),
          ...buildProxyEntries(situation),
        ],
      },
      buildMcpSettings(situation),
    ],
    files: [...buildSkillFiles(situation), ...buildFableCommandFiles(situation)],
    notes: situation.proxy ? [BYPASS_NOTE] : [],
  }),
};
