import { takeFlag } from '../shared/flags.ts';
import { writeJsonSettings } from '../shared/json-settings.ts';
import type { Launcher } from '../shared/launch.ts';
import { USER_AGENT } from './traffic.ts';

export const launcher: Launcher = {
  readModel: (args) => takeFlag(args, '--model').value,
  setUp: ({ url, token, model, limits, folder }) => ({
    // Each of these is set, since the user may have set it for another provider.
    env: {
      COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
      COPILOT_PROVIDER_API_KEY: token,
      COPILOT_PROVIDER_TYPE: 'openai',
      COPILOT_PROVIDER_WIRE_API: 'completions',
      COPILOT_PROVIDER_TRANSPORT: 'http',
      COPILOT_PROVIDER_HEADERS: `User-Agent: ${USER_AGENT}`,
      COPILOT_PROVIDER_MAX_PROMPT_TOKENS: String(limits.context),
      COPILOT_PROVIDER_MAX_OUTPUT_TOKENS: String(limits.output),
      COPILOT_PROVIDER_MODEL_ID: model,
      COPILOT_PROVIDER_WIRE_MODEL: model,
      COPILOT_MODEL: model,
      // A resumed session or a subagent could otherwise name a model of one of the user's own providers.
      COPILOT_PROVIDERS_CONFIG: writeJsonSettings(folder, {}),
    },
  }),
};
