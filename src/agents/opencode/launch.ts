import { takeFlag, withFlagsLast, withoutProvider } from '../shared/flags.ts';
import { mergeSettings, parseJsonSettings } from '../shared/json-settings.ts';
import { type LaunchContext, type Launcher, PROVIDER_NAME } from '../shared/launch.ts';

const MODEL_FLAGS = ['--model', '-m'];
/** An agent's model beats both the default one and the one that a resumed session last used. */
const BUILT_IN_AGENTS = ['build', 'plan', 'general', 'explore', 'compaction', 'title', 'summary'];

/** The proxy as an entry of OpenCode's `provider` setting. */
export function buildProviderEntry({
  url,
  token,
  model,
  limits,
}: Pick<LaunchContext, 'url' | 'token' | 'model' | 'limits'>) {
  const modalities = { input: ['text', 'image', 'pdf'], output: ['text'] };
  return {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: `${url}/v1`, apiKey: token },
    models: { [model]: { limit: limits, attachment: true, modalities } },
  };
}

export const launcher: Launcher = {
  readModel: (args, isListed) => withoutProvider(takeFlag(args, ...MODEL_FLAGS).value, isListed),
  setUp({ url, token, model, limits, args, env }) {
    const id = `${PROVIDER_NAME}/${model}`;
    const settings = mergeSettings(parseJsonSettings(env.OPENCODE_CONFIG_CONTENT ?? '', 'OPENCODE_CONFIG_CONTENT'), {
      model: id,
      small_model: id,
      agent: Object.fromEntries(BUILT_IN_AGENTS.map((name) => [name, { model: id }])),
      enabled_providers: [PROVIDER_NAME],
      provider: {
        [PROVIDER_NAME]: buildProviderEntry({ url, token, model, limits }),
      },
    });
    const given = takeFlag(args, ...MODEL_FLAGS);
    return {
      env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings) },
      args: given.value === undefined ? args : withFlagsLast(given.rest, ['--model', id]),
    };
  },
};
