import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { UsageError } from '../../core/errors.ts';
import { isObject, type JsonObject } from '../../core/json.ts';
import { takeFlag } from '../flags.ts';
import type { Launcher, Setup, Target } from '../launcher.ts';
import { mirror } from '../mirror.ts';
import { overlay, readSettings, writeSettings } from '../settings.ts';

const OWN_FOLDER = '.gemini';
const SETTINGS = 'settings.json';
const BY_KEY = 'gemini-api-key';
/** Where it keeps sessions and checkpoints. They must exist to be linked to, or this run's would be lost. */
const SESSION_FOLDERS = ['tmp', 'history'];
/** Its own `auto` would ask a model to choose a model before every turn. */
const ROUTED_NAME = 'tiergate-auto';

function authTypeIn({ security }: JsonObject): unknown {
  return isObject(security) && isObject(security.auth) ? security.auth.selectedType : undefined;
}

/**
 * The auth type can come only from a settings file, and system settings count only if root owns them. So it gets a
 * home of links to the user's, in which the settings alone are a copy.
 */
function signedInByKey({ env, cwd, folder }: Target): Setup {
  const home = resolvePath(env.GEMINI_CLI_HOME || '~', cwd, env);
  const own = join(home, OWN_FOLDER);
  const inProject = join(cwd, OWN_FOLDER, SETTINGS);
  if ((authTypeIn(readSettings(inProject)) ?? BY_KEY) !== BY_KEY) {
    throw new UsageError(
      `${inProject} would take Gemini CLI past tiergate. Remove its security.auth.selectedType, or run in another folder.`,
    );
  }
  const settings = readSettings(join(own, SETTINGS));
  if (authTypeIn(settings) === BY_KEY) return { env: {} };

  for (const name of SESSION_FOLDERS) mkdirSync(join(own, name), { recursive: true });
  const standIn = join(folder, 'home');
  const keepHome = mirror(home, standIn, OWN_FOLDER);
  const keepOwn = mirror(own, join(standIn, OWN_FOLDER), SETTINGS);
  writeSettings(join(standIn, OWN_FOLDER), overlay(settings, { security: { auth: { selectedType: BY_KEY } } }));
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
    const signedIn = signedInByKey(target);
    const env = {
      ...signedIn.env,
      GOOGLE_GEMINI_BASE_URL: target.url,
      GEMINI_API_KEY: target.token,
      GEMINI_MODEL: target.model === 'auto' ? ROUTED_NAME : target.model,
    };
    return { ...signedIn, env };
  },
};
