import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import type { Env } from '../../config/variables.ts';

/** The folder with its hooks and skills. */
export function findClineFolder(env: Env, cwd: string): string {
  return resolvePath(env.CLINE_DIR || '~/.cline', cwd, env);
}

export function findDataFolder(clineFolder: string, env: Env): string {
  return env.CLINE_DATA_DIR || join(clineFolder, 'data');
}

export function findSessionsFolder(env: Env, cwd: string): string {
  return env.CLINE_SESSION_DATA_DIR || join(findDataFolder(findClineFolder(env, cwd), env), 'sessions');
}
