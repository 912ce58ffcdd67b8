import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { type AgentInstaller, type InstallContext, type SettingEntry, toSetEntries } from '../shared/install.ts';
import { buildMcpCommand, buildMcpEntry } from '../shared/install-mcp.ts';
import {
  buildHookEntries,
  buildSkillFiles,
  HOOK_TIMEOUT_S,
  type HookTable,
  PLACEHOLDER_KEY,
} from '../shared/install-parts.ts';
import { hooks } from './hooks.ts';

const URL_VARIABLE = 'GOOGLE_GEMINI_BASE_URL';

/** Antigravity is reported to deny a call whose hook gives no decision, so none runs before a tool. */
const HOOKS: HookTable = {
  timeout: HOOK_TIMEOUT_S,
  windowsShell: 'cmd',
  recording: [['PostToolUse', 'post-tool', hooks.workTools.join('|')]],
  guards: [],
};

/** Its file groups hooks under their owner's name. */
function buildOwnHookEntries(context: InstallContext): SettingEntry[] {
  return buildHookEntries(context, HOOKS).map((entry) => ({ ...entry, at: entry.at.with(0, 'tiergate') }));
}

function buildNotes({ guards, proxy }: InstallContext): string[] {
  const key = proxy?.tokenVariable ? `"$${proxy.tokenVariable}"` : PLACEHOLDER_KEY;
  return [
    'This is untested: tiergate has not been run with Antigravity.',
    'Its hooks cannot see that a check passed. Record one with `tiergate evidence run -- COMMAND`.',
    ...(guards ? ['It gets no guards. Its hooks only record.'] : []),
    ...(proxy
      ? [`agy has no setting for the address. Start it with ${URL_VARIABLE}=${proxy.url} GEMINI_API_KEY=${key}.`]
      : []),
  ];
}

export const installer: AgentInstaller = {
  findFolder: (env, cwd) => resolvePath('~/.gemini/config', cwd, env),
  urlVariable: URL_VARIABLE,
  buildConfig: (context) => ({
    settings: [
      { path: join(context.folder, 'hooks.json'), format: 'json', entries: buildOwnHookEntries(context) },
      {
        path: join(context.folder, 'mcp_config.json'),
        format: 'json',
        entries: [buildMcpEntry('mcpServers', buildMcpCommand(context.self))],
      },
      {
        path: resolvePath('~/.gemini/antigravity-cli/settings.json', '.', context.env),
        format: 'json',
        entries: context.proxy ? toSetEntries({ modelProvider: 'gemini' }) : [],
      },
    ],
    files: buildSkillFiles(context),
    notes: buildNotes(context),
  }),
};
