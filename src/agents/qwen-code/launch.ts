import { dirname, join } from 'node:path';
import { takeFlag } from '../shared/flags.ts';
import { mergeSettings, readJsonSettings, writeJsonSettings } from '../shared/json-settings.ts';
import { type Launcher, RUN_TOKEN_VARIABLE } from '../shared/launch.ts';

const SYSTEM_SETTINGS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/QwenCode/settings.json',
  win32: 'C:\\ProgramData\\qwen-code\\settings.json',
};

/** The proxy as an entry of Qwen Code's `modelProviders.openai`. */
export function buildProviderEntry(model: { id: string; baseUrl: string; envKey: string }, contextWindowSize: number) {
  return { ...model, generationConfig: { contextWindowSize, modalities: { image: true, pdf: true } } };
}

export const launcher: Launcher = {
  readModel: (args) => takeFlag(args, '--model', '-m').value,
  setUp({ url, token, model, limits, env, folder }) {
    // An entry in the user's modelProviders beats flags and variables. Only the system settings beat that.
    const system =
      env.QWEN_CODE_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS[process.platform] || '/etc/qwen-code/settings.json';
    const baseUrl = `${url}/v1`;
    const settings = mergeSettings(readJsonSettings(system), {
      security: { auth: { selectedType: 'openai' } },
      model: { name: model, baseUrl },
      modelProviders: {
        openai: [buildProviderEntry({ id: model, baseUrl, envKey: RUN_TOKEN_VARIABLE }, limits.context)],
      },
      fastModel: '',
      modelFallbacks: '',
    });
    return {
      env: {
        [RUN_TOKEN_VARIABLE]: token,
        QWEN_CODE_SYSTEM_SETTINGS_PATH: writeJsonSettings(folder, settings),
        // By default it looks for these beside the system settings, which have just moved.
        QWEN_CODE_SYSTEM_DEFAULTS_PATH:
          env.QWEN_CODE_SYSTEM_DEFAULTS_PATH || join(dirname(system), 'system-defaults.json'),
      },
    };
  },
};
