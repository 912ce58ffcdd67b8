import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Env, readVariable, type TextSetting } from './variables.ts';

export const SETTINGS_FILE = 'tiergate.yaml';

/** An absolute path. A leading `~` is expanded, because no shell does that inside a file. */
export function resolvePath(path: string, base: string, env: Env): string {
  if (!/^~($|[/\\])/.test(path)) return resolve(base, path);
  // On Windows only some shells set HOME, and a second home would have a second budget.
  const home = (process.platform === 'win32' && env.USERPROFILE) || env.HOME || env.USERPROFILE || homedir();
  return resolve(join(home, path.slice(1)));
}

export function resolveHome(env: Env): string {
  return resolvePath(readVariable(env, 'TIERGATE_HOME')?.text ?? '~/.tiergate', '.', env);
}

export function getAddedSkillsFolder(home: string): string {
  return join(home, 'added-skills');
}

export function getSkillLockFile(home: string): string {
  return join(home, 'skills.lock.json');
}

/** The database that a store URL names. Errors do not quote the URL, which may hold a password. */
export function parseStoreUrl(url: TextSetting, base: string, env: Env): { path: string } | { url: string } {
  if (!/^postgres(ql)?:/i.test(url.text)) return { path: toSqlitePath(url, base, env) };
  // A # or a / in a password would end it early, and the rest of it would pass for a host or a database.
  const whole = /^[a-z]+:\/\/[^#]*$/i.test(url.text) && URL.canParse(url.text.replace('@/', '@localhost/'));
  if (whole && !/^[a-z]+:\/\/[^/?]*\/[^?]*@/i.test(url.text)) return { url: url.text };
  return url.reject(
    'must look like postgres://user:password@host:5432/database, with any / ? # or @ in the password percent-encoded.',
  );
}

function toSqlitePath(url: TextSetting, base: string, env: Env): string {
  const fix = 'Give a postgres:// URL or the path of a SQLite file, or remove the setting.';
  const path = url.text.replace(/^(sqlite3?|file):(\/\/)?/i, '');
  if (path === '' || path === ':memory:') url.reject(`the store must be a file, or caps would not hold. ${fix}`);
  if (/^[a-z][\w+.-]+:\/\//i.test(path) || path.includes('?')) url.reject(`not a store that tiergate can open. ${fix}`);
  if (!/^file:\/\//i.test(url.text)) return resolvePath(path, base, env);
  try {
    return fileURLToPath(url.text);
  } catch {
    return url.reject(`a file URL needs an absolute path, as in file:///data/tiergate.db. ${fix}`);
  }
}
