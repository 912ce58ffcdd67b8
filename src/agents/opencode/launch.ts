import { takeFlag, withFlagsLast, withoutProvider } from '../shared/flags.ts';
import { mergeSettings, parseJsonSettings } from '../shared/json-settings.ts';
import { type Launcher, PROVIDER_NAME } from '../shared/launch.ts';

const MODEL_FLAGS = ['--model', '-m'];
/** An agent's model beats both the default one and the one that a resumed session last used. */
const BUILT_IN_AGENTS = ['build', 'plan', 'general', 'explore', 'compaction', 'title', 'summary'];

export const opencode: Launcher = {
  command: 'opencode',
  installation: /(?:^|node_modules\/)opencode-(?:ai|linux|darwin|windows)\b/,
  // Without --auto, a path outside the project, even in /tmp, ends the run half done and with exit code 0.
  unattended: ['run', '--auto'],
  modelIn: (args, isListed) => withoutProvider(takeFlag(args, ...MODEL_FLAGS).value, isListed),
  setUp({ url, token, model, limits, args, env }) {
    const id = `${PROVIDER_NAME}/${model}`;
    const abilities = { attachment: true, modalities: { input: ['text', 'image', 'pdf'], output: ['text'] } };
    const settings = mergeSettings(parseJsonSettings(env.OPENCODE_CONFIG_CONTENT ?? '', 'OPENCODE_CONFIG_CONTENT'), {
      model: id,
      small_model: id,
      agent: Object.fromEntries(BUILT_IN_AGENTS.map((name) => [name, { model: id }])),
      enabled_providers: [PROVIDER_NAME],
      provider: {
        [PROVIDER_NAME]: {
          npm: '@ai-sdk/openai-compatible',
          options: { baseURL: `${url}/v1`, apiKey: token },
          models: { [model]: { limit: limits, ...abilities } },
        },
      },
    });
    const given = takeFlag(args, ...MODEL_FLAGS);
    return {
      env: { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings) },
      args: given.value === undefined ? args : withFlagsLast(given.rest, ['--model', id]),
    };
  },
};
