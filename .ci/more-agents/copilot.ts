import { MODULES, type MoreAgent } from './agent.ts';

export const copilot: MoreAgent = {
  argv: (prompt, resumes) => [
    `${MODULES}/.bin/copilot`,
    '--allow-all',
    ...(resumes ? ['--continue'] : []),
    '-p',
    prompt,
  ],
  env: { COPILOT_OFFLINE: 'true', COPILOT_AUTO_UPDATE: 'false' },
  tools: {
    read: ({ path }) => ['view', { path }],
    edit: ({ path, oldString, newString }) => ['edit', { path, old_str: oldString, new_str: newString }],
    write: ({ path, content }) => ['create', { path, file_text: content }],
    bash: ({ command }) => ['bash', { command, description: 'Run a command' }],
  },
};
