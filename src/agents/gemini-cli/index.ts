import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const geminiCli: CodingAgent = {
  id: 'gemini',
  name: 'gemini-cli',
  listOrder: 6,
  installPath: /@google\/gemini-cli\b/,
  instructionFiles: { anyFolder: ['GEMINI.md'] },
  settingsPaths: ['.gemini', 'GEMINI.*.md'],
  // It runs unattended only in a trusted folder, which a fresh clone is not. This trust lasts for one session.
  unattendedArgs: ['--approval-mode', 'yolo', '--skip-trust'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
