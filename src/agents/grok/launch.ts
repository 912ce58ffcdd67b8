import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { UsageError } from '../../lib/errors.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { parseTomlSettings } from '../../lib/toml.ts';
import { takeFlag } from '../shared/flags.ts';
import { toObjectOrEmpty } from '../shared/hooks.ts';
import { type LaunchContext, type Launcher, PROVIDER_NAME } from '../shared/launch.ts';

const MODEL_FLAGS = ['--model', '-m'];
const PROMPT_FLAGS = ['-p', '--single', '--prompt-file', '--prompt-json'];
const LEADER_FLAGS = ['--leader', '--no-leader'];
const ENDPOINTS = ['models_base_url', 'models_list_url', 'xai_api_base_url'];

/** These settings beat the variables, and only a file in Grok's home could beat them. */
function requireNoBypass({ model, env, cwd }: LaunchContext): void {
  const path = join(resolvePath(env.GROK_HOME || '~/.grok', cwd, env), 'config.toml');
  const settings = existsSync(path) ? parseTomlSettings(readTextFile(path), path) : {};
  const endpoint = ENDPOINTS.find((name) => toObjectOrEmpty(settings.endpoints)[name] !== undefined);
  const isRedefined = Object.hasOwn(toObjectOrEmpty(settings.model), model);
  if (!endpoint && !isRedefined) return;
  const [setting, fix] = endpoint ? [`endpoints.${endpoint}`, 'Remove'] : [`[model.${model}]`, 'Rename'];
  throw new UsageError(
    `${setting} in ${path} would make Grok bypass tiergate. ${fix} it, or use \`tiergate install grok --proxy\`.`,
  );
}

export const launcher: Launcher = {
  readModel(args) {
    const { value } = takeFlag(args, ...MODEL_FLAGS);
    // That is the model that `install --proxy` adds, which points at another proxy.
    return value === PROVIDER_NAME ? undefined : value;
  },
  setUp(context) {
    const { url, token, model, args, folder } = context;
    requireNoBypass(context);
    const isHeadless = takeFlag(args, ...PROMPT_FLAGS).value !== undefined;
    return {
      env: {
        // Grok then takes all its models from the proxy's list.
        GROK_MODELS_BASE_URL: `${url}/v1`,
        GROK_MODELS_LIST_URL: `${url}/v1/models`,
        XAI_API_KEY: token,
        // It would otherwise check the token with xAI, and drop it as invalid.
        GROK_XAI_API_BASE_URL: `${url}/v1`,
        // It would send the user's login in place of the token.
        GROK_AUTH_PATH: join(folder, 'auth.json'),
        GROK_DEFAULT_MODEL: model,
        GROK_SESSION_SUMMARY_MODEL: model,
        // It would send the whole history again for each of these, and exit before the answer.
        ...(isHeadless && { GROK_TURN_SUMMARY: '0', GROK_TITLE_REFRESH: '0' }),
      },
      // A resumed session keeps its earlier model without the flag, and a shared leader process has other variables.
      args: [
        '--model',
        model,
        '--no-leader',
        ...takeFlag(args, ...MODEL_FLAGS).rest.filter((arg) => !LEADER_FLAGS.includes(arg)),
      ],
    };
  },
};
