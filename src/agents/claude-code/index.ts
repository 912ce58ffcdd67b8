import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const claudeCode: CodingAgent = {
  id: 'claude',
  name: 'claude-code',
  listOrder: 1,
  installPath: /@anthropic-ai\/claude-code\b|\/claude\/versions\//,
  instructionFiles: { anyFolder: ['CLAUDE.md'], rootOnly: ['.claude/CLAUDE.md'] },
  settingsPaths: ['.claude', '.mcp.json', 'CLAUDE.*.md'],
  keyVariables: ['CLAUDE_CODE_OAUTH_TOKEN'],
  safeVariables: ['CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC'],
  sessionVariable: 'CLAUDE_CODE_SESSION_ID',
  unattendedArgs: ['-p', '--permission-mode', 'acceptEdits', '--allowedTools', 'Bash'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
  loadTranscripts: async () => (await import('./transcripts.ts')).transcripts,
};
