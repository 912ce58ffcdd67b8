import { MODULES, type MoreAgent } from './agent.ts';

export const kilo: MoreAgent = {
  argv: (prompt, resumes) => [`${MODULES}/.bin/kilo`, 'run', '--auto', ...(resumes ? ['--continue'] : []), prompt],
  env: {
    KILO_DISABLE_AUTOUPDATE: '1',
    KILO_DISABLE_MODELS_FETCH: '1',
    KILO_DISABLE_LSP_DOWNLOAD: '1',
    KILO_DISABLE_DEFAULT_PLUGINS: '1',
    KILO_DISABLE_SESSION_INGEST: '1',
    KILO_TELEMETRY_LEVEL: 'off',
    npm_config_offline: 'true',
  },
};
