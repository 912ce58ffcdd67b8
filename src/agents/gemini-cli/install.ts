import { join } from 'node:path';
import {
  type InstallContext,
  type InstallTarget,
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

const HOOKS: HookTable = {
  host: 'gemini',
  timeout: HOOK_TIMEOUT_S * 1000,
  windowsShell: 'powershell',
  recording: [
    ['SessionStart', 'session-start'],
    ['AfterTool', 'post-tool', '^(replace|write_file|run_shell_command)$'],
  ],
  guards: [
    ['BeforeTool', 'pre-tool', '^(invoke_agent|tracker_create_task)$'],
    ['AfterAgent', 'stop'],
  ],
};

const API_KEY_AUTH_ENTRIES = toSetEntries({ security: { auth: { selectedType: 'gemini-api-key' } } });

/** It has no setting for the address. Its own `auto` would ask a model to choose a model before every turn. */
function buildProxyVariables({ url, tokenVariable }: ProxyAddress): SettingEntry[] {
  const key: SettingEntry[] = tokenVariable ? [] : [{ how: 'offer', at: ['GEMINI_API_KEY'], value: PLACEHOLDER_KEY }];
  return [...toSetEntries({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_MODEL: 'tiergate-auto' }), ...key];
}

function buildProxyNotes({ url, tokenVariable }: ProxyAddress): string[] {
  return [
    `Gemini CLI reads only the nearest .env, and its own only in a trusted folder. To reach the proxy from every project, also export GOOGLE_GEMINI_BASE_URL=${url}.`,
    ...(tokenVariable
      ? [`It cannot take its key from another variable: export GEMINI_API_KEY="$${tokenVariable}".`]
      : []),
  ];
}

/** It keeps from a server whatever looks like a secret, unless the server's own entry refers to it. */
function buildMcpServer({ self, needed }: InstallContext): SettingEntry {
  const { env, ...command } = buildMcpCommand(self);
  const references = Object.fromEntries(needed.secret.map((name) => [name, `$${name}`]));
  return buildMcpEntry('mcpServers', { ...command, env: { ...references, ...env }, timeout: MCP_TIMEOUT_S * 1000 });
}

export const gemini: InstallTarget = {
  name: 'gemini',
  folder: (env, cwd) => join(resolveFolder('GEMINI_CLI_HOME', '~')(env, cwd), '.gemini'),
  wants(situation) {
    const { folder, proxy } = situation;
    const entries = [
      ...buildHookEntries(situation, HOOKS),
      buildMcpServer(situation),
      ...(proxy ? API_KEY_AUTH_ENTRIES : []),
    ];
    return {
      settings: [
        { path: join(folder, 'settings.json'), format: 'json', entries },
        { path: join(folder, '.env'), format: 'dotenv', entries: proxy ? buildProxyVariables(proxy) : [] },
      ],
      files: buildSkillFiles(situation),
      notes: proxy ? buildProxyNotes(proxy) : [],
    };
  },
};
