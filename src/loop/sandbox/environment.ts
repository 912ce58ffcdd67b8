// The variables that a command in a clone gets: a short safe list, and those that loop.yaml names.

import { withoutRepositoryVariables } from '../../adviser/git/run.ts';
import { AGENTS } from '../../agents/index.ts';
import { listCloudVariables } from '../../config/clouds.ts';
import type { Env } from '../../config/variables.ts';
import type { Config } from '../../core/config.ts';
import { buildChildEnvironment } from '../../launch/environment.ts';

const splitNames = (text: string) => text.trim().split(/\s+/);

/** Each names a file or a folder of public certificates. */
export const CERTIFICATE_VARIABLES = splitNames(`
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT`);

/** Each names a folder of compilers or interpreters. */
export const TOOLCHAIN_VARIABLES = splitNames(`
  JAVA_HOME GOROOT DOTNET_ROOT RUSTUP_HOME PYENV_ROOT RBENV_ROOT NVM_DIR VOLTA_HOME ASDF_DATA_DIR`);

const SAFE_VARIABLES = [
  ...splitNames('PATH HOME TMPDIR USER LOGNAME SHELL TERM TZ LANG LANGUAGE LC_ALL LC_CTYPE CI NO_COLOR'),
  ...splitNames('DO_NOT_TRACK DISABLE_TELEMETRY'),
  ...AGENTS.flatMap(({ safeVariables = [] }) => safeVariables),
  // Few programs start on Windows without these.
  ...splitNames('SYSTEMROOT COMSPEC PATHEXT TEMP TMP USERPROFILE APPDATA LOCALAPPDATA'),
  ...CERTIFICATE_VARIABLES,
  ...TOOLCHAIN_VARIABLES,
];

export function pickVariables(env: Env, wanted: string[]): Env {
  const fold = (name: string) => (process.platform === 'win32' ? name.toUpperCase() : name);
  const folded = new Set(wanted.map(fold));
  return Object.fromEntries(Object.entries(env).filter(([name]) => folded.has(fold(name))));
}

/** A provider's key is left out even if it is named, or is copied into a variable that is. */
export function filterEnvironment(env: Env, extraVariables: string[], config: Config): Env {
  // Under `tiergate run` an agent keeps these, since a person's own work may need the cloud.
  const cloudSecrets = listCloudVariables(config.providers, 'secret');
  const wanted = [...SAFE_VARIABLES, ...extraVariables].filter((name) => !cloudSecrets.includes(name.toUpperCase()));
  return buildChildEnvironment(withoutRepositoryVariables(pickVariables(env, wanted)), config);
}
