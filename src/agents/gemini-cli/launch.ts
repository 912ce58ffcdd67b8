import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { UsageError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { takeFlag } from '../shared/flags.ts';
import { mergeSettings, readJsonSettings, writeJsonSettings } from '../shared/json-settings.ts';
import type { LaunchContext, Launcher, LaunchSetup } from '../shared/launch.ts';
import { mirrorFolder } from './mirror-folder.ts';

const GEMINI_FOLDER = '.gemini';
const SETTINGS_NAME = 'settings.json';
const API_KEY_AUTH = 'gemini-api-key';
/** Where it keeps sessions and checkpoints. They must exist to be linked to, or this run's would be lost. */
const SESSION_FOLDERS = ['tmp', 'history'];
/** Its own `auto` would ask a model to choose a model before every turn. */
const ROUTED_NAME = 'tiergate-auto';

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
      `${inProject} would take Gemini CLI past tiergate. Remove its security.auth.selectedType, or run in another folder.`,
    );
  }
  const settings = readJsonSettings(join(own, SETTINGS_NAME));
  if (readAuthType(settings) === API_KEY_AUTH) return { env: {} };

  for (const name of SESSION_FOLDERS) mkdirSync(join(own, name), { recursive: true });
  const standIn = join(folder, 'home');
  const keepHome = mirrorFolder(home, standIn, GEMINI_FOLDER);
  const keepOwn = mirrorFolder(own, join(standIn, GEMINI_FOLDER), SETTINGS_NAME);
  writeJsonSettings(
    join(standIn, GEMINI_FOLDER),
    mergeSettings(settings, { security: { auth: { selectedType: API_KEY_AUTH } } }),
  );
  return {
    env: {
      GEMINI_CLI_HOME: standIn,
      GEMINI_CLI_TRUSTED_FOLDERS_PATH: env.GEMINI_CLI_TRUSTED_FOLDERS_PATH || join(own, 'trustedFolders.json'),
    },
    keepFiles() {
      keepOwn();
      keepHome();
    },
  };
}

export const geminiCli: Launcher = {
  command: 'gemini',
  installation: /@google\/gemini-cli\b/,
  // It runs unattended only in a trusted folder, which a fresh clone is not. This trust lasts for one session.
  unattended: ['--approval-mode', 'yolo', '--skip-trust'],
  modelIn: (args) => takeFlag(args, '--model', '-m').value,
  setUp(target) {
    const signedIn = forceApiKeyAuth(target);
    const env = {
      ...signedIn.env,
      GOOGLE_GEMINI_BASE_URL: target.url,
      GEMINI_API_KEY: target.token,
      GEMINI_MODEL: target.model === 'auto' ? ROUTED_NAME : target.model,
    };
    return { ...signedIn, env };
  },
};
