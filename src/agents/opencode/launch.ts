import { takeFlag, withFlagsLast, withoutProvider } from '../shared/flags.ts';
import { mergeSettings, parseJsonSettings } from '../shared/json-settings.ts';
import { type Launcher, PROVIDER_NAME, type ProxyConnection } from '../shared/launch.ts';

const MODEL_FLAGS = ['--model', '-m'];
export const COMMON_AGENTS = ['plan', 'general', 'explore', 'compaction', 'title', 'summary'];

/** What differs between OpenCode and the programs that derive from it. */
interface LaunchOptions {
  /** The variable that holds settings, which beat those in its files. */
  settingsVariable: string;
  /** An agent's model beats both the default one and the one that a resumed session last used. */
  builtInAgents: string[];
  /** The settings that name a default model. */
  modelSettings: string[];
  env?: Record<string, string>;
}

export const MODEL_SETTINGS = ['model', 'small_model'];

/** The proxy as an entry of OpenCode's `provider` setting. */
export function buildProviderEntry({ url, token, model, limits }: ProxyConnection) {
  const modalities = { input: ['text', 'image', 'pdf'], output: ['text'] };
  return {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: `${url}/v1`, apiKey: token },
    models: { [model]: { limit: limits, attachment: true, modalities } },
  };
}

export function createLauncher({ settingsVariable, builtInAgents, modelSettings, ...own }: LaunchOptions): Launcher {
  return {
    readModel: (args, isListed) => withoutProvider(takeFlag(args, ...MODEL_FLAGS).value, isListed),
    setUp({ url, token, model, limits, args, env }) {
      const id = `${PROVIDER_NAME}/${model}`;
      const settings = mergeSettings(parseJsonSettings(env[settingsVariable] ?? '', settingsVariable), {
        ...Object.fromEntries(modelSettings.map((name) => [name, id])),
        agent: Object.fromEntries(builtInAgents.map((name) => [name, { model: id }])),
        enabled_providers: [PROVIDER_NAME],
        provider: {
          [PROVIDER_NAME]: buildProviderEntry({ url, token, model, limits }),
        },
      });
      const given = takeFlag(args, ...MODEL_FLAGS);
      return {
        env: { ...own.env, [settingsVariable]: JSON.stringify(settings) },
        args: given.value === undefined ? args : withFlagsLast(given.rest, ['--model', id]),
      };
    },
  };
}

export const launcher = createLauncher({
  settingsVariable: 'OPENCODE_CONFIG_CONTENT',
  builtInAgents: ['build', ...COMMON_AGENTS],
  modelSettings: MODEL_SETTINGS,
});
