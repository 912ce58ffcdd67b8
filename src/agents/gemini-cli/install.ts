import { join } from 'node:path';
import {
  type AgentInstaller,
  type InstallContext,
  type ProxyAddress,
  type SettingEntry,
  toSetEntries,
} from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry, MCP_TIMEOUT_S } from '../shared/install-mcp.ts';
import {
  buildHookEntries,
  buildSkillFiles,
  HOOK_TIMEOUT_S,
  type HookTable,
  PLACEHOLDER_KEY,
  resolveFolder,
} from '../shared/install-parts.ts';
import { hooks } from './hooks.ts';
import { API_KEY_AUTH, ROUTED_NAME } from './launch.ts';

const HOOKS: HookTable = {
  timeout: HOOK_TIMEOUT_S * 1000,
  windowsShell: 'powershell',
  recording: [
    ['SessionStart', 'session-start'],
    ['SessionEnd', 'session-end'],
    ['AfterTool', 'post-tool', `^(${hooks.workTools.join('|')})$`],
  ],
  guards: [
    ['BeforeTool', 'pre-tool', '^(invoke_agent|tracker_create_task)$'],
    ['AfterAgent', 'stop'],
  ],
};

const API_KEY_AUTH_ENTRIES = toSetEntries({ security: { auth: { selectedType: API_KEY_AUTH } } });

/** Gemini CLI has no setting for the base URL, so these go into its .env file. */
function buildProxyVariables({ url, tokenVariable }: ProxyAddress): SettingEntry[] {
  const key: SettingEntry[] = tokenVariable ? [] : [{ how: 'offer', at: ['GEMINI_API_KEY'], value: PLACEHOLDER_KEY }];
  return [...toSetEntries({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_MODEL: ROUTED_NAME }), ...key];
}

function buildProxyNotes({ url, tokenVariable }: ProxyAddress): string[] {
  return [
    `Gemini CLI reads only the nearest .env, and its own only in a trusted folder. To reach the proxy from every project, also export GOOGLE_GEMINI_BASE_URL=${url}.`,
    ...(tokenVariable
      ? [`It cannot take its key from another variable: export GEMINI_API_KEY="$${tokenVariable}".`]
      : []),
  ];
}

/** Gemini CLI hides variables that look like secrets from an MCP server, unless the server's entry refers to them. */
function buildMcpServer({ self, mcpVariables }: InstallContext): SettingEntry {
  const { env, ...command } = buildMcpCommand(self);
  const references = Object.fromEntries(mcpVariables.secret.map((name) => [name, `$${name}`]));
  return buildMcpEntry('mcpServers', { ...command, env: { ...references, ...env }, timeout: MCP_TIMEOUT_S * 1000 });
}

export const installer: AgentInstaller = {
  findFolder: (env, cwd) => join(resolveFolder('GEMINI_CLI_HOME', '~')(env, cwd), '.gemini'),
  buildConfig(context) {
    const { folder, proxy } = context;
    const entries = [
      ...buildHookEntries(context, HOOKS),
      buildMcpServer(context),
      ...(proxy ? API_KEY_AUTH_ENTRIES : []),
    ];
    return {
      settings: [
        { path: join(folder, 'settings.json'), format: 'json', entries },
        { path: join(folder, '.env'), format: 'dotenv', entries: proxy ? buildProxyVariables(proxy) : [] },
      ],
      files: buildSkillFiles(context),
      notes: proxy ? buildProxyNotes(proxy) : [],
    };
  },
};
