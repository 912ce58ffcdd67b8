// The added skills on disk: a folder of SKILL.md files, and the lock file that says where each came from.
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { loadSkills } from '../../compiler/skills.ts';
import { getAddedSkillsFolder, getSkillLockFile } from '../config/paths.ts';
import type { Config } from '../core/config.ts';
import { UsageError } from '../lib/errors.ts';
import { FileTransaction, removeEmptyFolders } from '../lib/file-transaction.ts';
import { parseObject } from '../lib/json.ts';
import { decodeText } from '../lib/text-file.ts';
import { type OfferedSkill, withScratchFolder, writeSkill } from './offers.ts';

const entry = z.object({
  source: z.string(),
  ref: z.string().optional(),
  commit: z.string().optional(),
  path: z.string(),
  sha256: z.string(),
});
const lockSchema = z.object({ version: z.literal(1), skills: z.record(z.string().regex(/^[\w-]+$/), entry) });

export type AddedSkill = z.infer<typeof entry> & {
  /** Undefined if its file was deleted. */
  bytes?: Buffer;
  /** The user has changed its file. */
  isEdited: boolean;
};

export interface AddedSkills {
  skills: Map<string, AddedSkill>;
  /** The folders of skills apart from the added ones. */
  ownDirs: string[];
  /** The file that a skill of this name would replace, if there is one, even if the lock file does not list it. */
  findFile(name: string): string | undefined;
  /** Applies all the changes or none. Undefined removes a skill. Throws if the library would no longer load. */
  save(changes: Map<string, OfferedSkill | undefined>): Promise<void>;
}

export function openAddedSkills({ home, contracts }: Config): AddedSkills {
  const [folder, lockFile] = [getAddedSkillsFolder(home), getSkillLockFile(home)];
  const files = new FileTransaction();
  const toFile = (name: string) => join(folder, name, 'SKILL.md');
  const readBytes = (path: string) => {
    const found = files.get(path);
    return found && 'bytes' in found ? found.bytes : undefined;
  };

  const written = readBytes(lockFile);
  const lock = lockSchema.safeParse(written ? parseObject(decodeText(written)) : { version: 1, skills: {} }).data;
  if (!lock) throw new UsageError(`${lockFile} is damaged, or from a later version. Restore it, or upgrade tiergate.`);
  const locked = new Map(Object.entries(lock.skills));
  const skills = new Map<string, AddedSkill>();
  for (const [name, pinned] of locked) {
    const bytes = readBytes(toFile(name));
    skills.set(name, { ...pinned, bytes, isEdited: bytes !== undefined && hash('sha256', bytes) !== pinned.sha256 });
  }
  const ownDirs = contracts.dirs.filter((dir) => dir !== folder);

  async function save(changes: Map<string, OfferedSkill | undefined>): Promise<void> {
    for (const [name, offer] of changes) {
      files.put(toFile(name), offer && { bytes: offer.bytes, mode: 0o644 });
      if (offer) locked.set(name, entry.parse(offer));
      else locked.delete(name);
    }
    await withScratchFolder((scratch) => {
      for (const name of locked.keys()) {
        const bytes = readBytes(toFile(name));
        if (bytes) writeSkill(scratch, name, bytes);
      }
      try {
        loadSkills([scratch, ...ownDirs]);
      } catch (error) {
        if (!(error instanceof UsageError)) throw error;
        throw new UsageError(
          `Nothing was changed, because the skills would no longer load. ${error.message.replaceAll(scratch, () => folder)}`,
        );
      }
    });
    const sorted = Object.fromEntries([...locked].sort(([a], [b]) => a.localeCompare(b)));
    files.write(lockFile, `${JSON.stringify({ version: 1, skills: sorted }, null, 2)}\n`, 0o644);
    files.commit(lockFile);
    removeEmptyFolders([...changes.keys()].map((name) => dirname(toFile(name))));
  }

  const findFile = (name: string) => (existsSync(toFile(name)) ? toFile(name) : undefined);
  return { skills, ownDirs, findFile, save };
}
