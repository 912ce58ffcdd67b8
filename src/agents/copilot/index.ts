import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const copilot: CodingAgent = {
  id: 'copilot',
  name: 'copilot',
  listOrder: 15,
  installPath: /@github\/copilot(?:$|[@/]|-(?:linux|darwin|win32))/,
  instructionFiles: { anyFolder: ['AGENTS.md'], rootOnly: ['.github/copilot-instructions.md'] },
  settingsPaths: [
    '.copilot',
    '.mcp.json',
    ...['agents', 'copilot', 'extensions', 'hooks', 'instructions', 'skills', 'mcp.json', 'lsp.json'].map(
      (name) => `**/.github/${name}`,
    ),
  ],
  keyVariables: [
    'COPILOT_PROVIDER_API_KEY',
    'COPILOT_PROVIDER_API_KEY_COMMAND',
    'COPILOT_PROVIDER_BEARER_TOKEN',
    'COPILOT_PROVIDER_HEADERS',
  ],
  safeVariables: ['COPILOT_OFFLINE', 'COPILOT_AUTO_UPDATE'],
  unattendedArgs: ['--allow-all', '--no-ask-user'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
