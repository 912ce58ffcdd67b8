import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

/** Kilo's CLI derives from OpenCode, and has the same tools, plugin API and form of settings. */
export const kilo: CodingAgent = {
  id: 'kilo',
  name: 'kilo',
  listOrder: 30,
  installPath: /@kilocode\/cli\b|^kilocode$/,
  instructionFiles: { anyFolder: ['AGENTS.md'] },
  settingsPaths: ['.kilo', '.kilocode', 'kilo.json{,c}', '.kilocodemodes', '.kilocoderules*', '.kilocodeignore'],
  keyVariables: ['KILO_API_KEY', 'KILO_AUTH_CONTENT'],
  unattendedArgs: ['run', '--auto'],
  traffic,
  loadHooks: async () => (await import('../opencode/hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
