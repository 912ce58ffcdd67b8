import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

export const qwenCode: CodingAgent = {
  id: 'qwen',
  name: 'qwen-code',
  listOrder: 5,
  installPath: /@qwen-code\/qwen-code\b/,
  instructionFiles: { anyFolder: ['QWEN.md'] },
  settingsPaths: ['.qwen', 'QWEN.*.md'],
  unattendedArgs: ['--approval-mode', 'yolo'],
  traffic,
  loadHooks: async () => (await import('./hooks.ts')).hooks,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
