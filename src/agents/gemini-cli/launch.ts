import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { UsageError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { takeFlag } from '../shared/flags.ts';
import { mergeSettings, readJsonSettings, writeJsonSettings } from '../shared/json-settings.ts';
import type { LaunchContext, Launcher, LaunchSetup } from '../shared/launch.ts';
import { mirrorFolder } from '../shared/mirror-folder.ts';

const GEMINI_FOLDER = '.gemini';
const SETTINGS_NAME = 'settings.json';
export const API_KEY_AUTH = 'gemini-api-key';
/** Where it keeps sessions and checkpoints. They must exist to be linked to, or this run's would be lost. */
const SESSION_FOLDERS = ['tmp', 'history'];
/** Gemini CLI takes `auto` for its own router, which would ask a model to choose a model before every turn. */
export const ROUTED_NAME = 'tiergate-auto';

function readAuthType({ security }: JsonObject): unknown {
  return isObject(security) && isObject(security.auth) ? security.auth.selectedType : undefined;
}

/**
 * The auth type can come only from a settings file, and system settings count only if root owns them. So it gets a
 * home of links to the user's, in which the settings alone are a copy.
 */
function forceApiKeyAuth({ env, cwd, folder }: LaunchContext): LaunchSetup {
  const home = resolvePath(env.GEMINI_CLI_HOME || '~', cwd, env);
  const own = join(home, GEMINI_FOLDER);
  const inProject = join(cwd, GEMINI_FOLDER, SETTINGS_NAME);
  if ((readAuthType(readJsonSettings(inProject)) ?? API_KEY_AUTH) !== API_KEY_AUTH) {
    throw new UsageError(
      `${inProject} would make Gemini CLI bypass tiergate. Remove its security.auth.selectedType, or run in another folder.`,
    );
  }
  const settings = readJsonSettings(join(own, SETTINGS_NAME));
  if (readAuthType(settings) === API_KEY_AUTH) return { env: {} };

  for (const name of SESSION_FOLDERS) mkdirSync(join(own, name), { recursive: true });
  const tempHome = join(folder, 'home');
  const saveHome = mirrorFolder(home, tempHome, GEMINI_FOLDER);
  const saveGeminiFolder = mirrorFolder(own, join(tempHome, GEMINI_FOLDER), SETTINGS_NAME);
  writeJsonSettings(
    join(tempHome, GEMINI_FOLDER),
    mergeSettings(settings, { security: { auth: { selectedType: API_KEY_AUTH } } }),
  );
  return {
    env: {
      GEMINI_CLI_HOME: tempHome,
      GEMINI_CLI_TRUSTED_FOLDERS_PATH: env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(own, 'trustedFolders.json'),
    },
    saveFiles() {
      saveGeminiFolder();
      saveHome();
    },
  };
}

export const launcher: Launcher = {
  readModel: (args) => takeFlag(args, '--model', '-m').value,
  setUp(context) {
    const auth = forceApiKeyAuth(context);
    const env = {
      ...auth.env,
      GOOGLE_GEMINI_BASE_URL: context.url,
      GEMINI_API_KEY: context.token,
      GEMINI_MODEL: context.model === 'auto' ? ROUTED_NAME : context.model,
    };
    return { ...auth, env };
  },
};
