// What `install --dir` writes, for an agent that tiergate does not know.
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { DesiredConfig, InstallContext } from '../agents/shared/install.ts';
import { buildSkillFiles } from '../agents/shared/install-parts.ts';
import { resolvePath } from '../config/paths.ts';
import type { Env } from '../config/variables.ts';
import { UsageError } from '../lib/errors.ts';

/** Stands for the agent's name in the install record. */
export const FOLDER_TARGET = 'dir';

export function resolveGivenFolder(given: string, env: Env, cwd: string): string {
  if (!given.trim()) throw new UsageError('--dir needs a folder, as in `--dir ~/.agents`.');
  const folder = resolvePath(given, cwd, env);
  if (existsSync(folder) && !statSync(folder).isDirectory()) {
    throw new UsageError(`${folder} is not a folder. Give --dir the one that is to hold skills/.`);
  }
  return folder;
}

export function buildFolderConfig(context: InstallContext): DesiredConfig {
  const path = join(context.folder, 'tiergate-core.md');
  return {
    settings: [],
    files: [...buildSkillFiles(context), { path, text: `${context.core}\n` }],
    notes: [`No agent reads ${path} by itself. Add it to the instructions that yours always loads.`],
  };
}
