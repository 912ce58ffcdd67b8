import { COMMON_AGENTS, createLauncher, MODEL_SETTINGS } from '../opencode/launch.ts';

export const KILO_MODEL_SETTINGS = [...MODEL_SETTINGS, 'subagent_model'];

export const launcher = createLauncher({
  settingsVariable: 'KILO_CONFIG_CONTENT',
  builtInAgents: ['code', 'ask', 'debug', 'orchestrator', ...COMMON_AGENTS],
  modelSettings: KILO_MODEL_SETTINGS,
  // It would hand the work to a daemon that is already running, which has the user's own providers.
  env: { KILO_NO_DAEMON: '1' },
});
