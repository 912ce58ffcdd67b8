import { MODULES, type MoreAgent } from './agent.ts';

export const continueCli: MoreAgent = {
  argv: (prompt, resumes) => [`${MODULES}/.bin/cn`, '--print', '--auto', ...(resumes ? ['--resume'] : []), prompt],
  env: { CONTINUE_CLI_ENABLE_TELEMETRY: '0', CONTINUE_METRICS_ENABLED: '0' },
  tools: {
    read: ({ path }) => ['Read', { filepath: path }],
    edit: ({ path, oldString, newString }) => [
      'Edit',
      { file_path: path, old_string: oldString, new_string: newString },
    ],
    write: ({ path, content }) => ['Write', { filepath: path, content }],
    bash: ({ command }) => ['Bash', { command }],
  },
};
