import { MODULES, type MoreAgent } from './agent.ts';

export const grok: MoreAgent = {
  argv: (prompt, resumes) => [`${MODULES}/.bin/grok`, ...(resumes ? ['--continue'] : []), '-p', prompt, '--yolo'],
  env: { GROK_DISABLE_AUTOUPDATER: '1', GROK_TELEMETRY_ENABLED: '0' },
  tools: {
    read: ({ path }) => ['read_file', { target_file: path }],
    edit: ({ path, oldString, newString }) => [
      'search_replace',
      { file_path: path, old_string: oldString, new_string: newString },
    ],
    write: ({ path, content }) => ['write', { file_path: path, content }],
    bash: ({ command }) => ['run_terminal_command', { command, description: 'Run a command' }],
  },
};
