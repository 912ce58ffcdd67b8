import type { CodingAgent } from '../types.ts';
import { traffic } from './traffic.ts';

/** Crush has no hook that follows a tool call or a turn, so it has no `loadHooks`. */
export const crush: CodingAgent = {
  id: 'crush',
  name: 'crush',
  listOrder: 32,
  installPath: /@charmland\/crush\b/,
  instructionFiles: { anyFolder: ['AGENTS.md'], rootOnly: ['CRUSH.md'] },
  settingsPaths: ['.crush', '{,.}crush.json', '{,.}crushrc', 'CRUSH.*.md'],
  // It takes each of these for the variable without the prefix.
  keyVariables: ['ANTHROPIC', 'OPENAI', 'GEMINI', 'OPENROUTER'].map((vendor) => `CRUSH_${vendor}_API_KEY`),
  unattendedArgs: ['run', '--quiet'],
  traffic,
  loadLauncher: async () => (await import('./launch.ts')).launcher,
  loadInstaller: async () => (await import('./install.ts')).installer,
};
