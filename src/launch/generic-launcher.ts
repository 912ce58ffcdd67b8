// A command that we do not know gets the variables that the vendors' SDKs read.
import type { Launcher } from '../agents/shared/launch.ts';

export const genericLauncher: Launcher = {
  readModel: () => undefined,
  setUp: ({ url, token, model }) => ({
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: token,
      ANTHROPIC_MODEL: model,
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_BASE: `${url}/v1`,
      OPENAI_API_KEY: token,
      OPENAI_MODEL: model,
      GOOGLE_GEMINI_BASE_URL: url,
      GEMINI_API_KEY: token,
      GEMINI_MODEL: model,
    },
  }),
};
