import type { MoreAgent } from './agent.ts';

export const crush: MoreAgent = {
  // Its npm package only downloads a program, so this is conda-forge's build. `crush run` cannot resume a session.
  argv: (prompt) => ['/mnt/more/crush/bin/crush', 'run', '--quiet', prompt],
  env: { CRUSH_DISABLE_METRICS: '1', CRUSH_DISABLE_PROVIDER_AUTO_UPDATE: '1' },
  tools: {
    read: ({ path }) => ['view', { file_path: path }],
    edit: ({ path, oldString, newString }) => [
      'edit',
      { file_path: path, old_string: oldString, new_string: newString },
    ],
    write: ({ path, content }) => ['write', { file_path: path, content }],
    bash: ({ command }) => ['bash', { command, description: 'Run a command' }],
  },
};
