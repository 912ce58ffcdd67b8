// The skills that a source offers, each with what the linter says of it.
import { hash } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { lintSkills } from '../../compiler/lint.ts';
import { readSkillFile } from '../../compiler/skill-file.ts';
import { UsageError } from '../lib/errors.ts';
import { decodeText } from '../lib/text-file.ts';
import { readSource, type SkillSource } from './source.ts';

export interface OfferedSkill extends SkillSource {
  commit?: string;
  name: string;
  description: string;
  /** Inside its source. */
  path: string;
  bytes: Buffer;
  sha256: string;
  /** What keeps it from being added. */
  errors: string[];
  warnings: string[];
}

export async function withScratchFolder<T>(work: (folder: string) => Promise<T> | T): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'tiergate-skills-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export function writeSkill(folder: string, name: string, bytes: Buffer): string {
  const file = join(folder, name, 'SKILL.md');
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, bytes);
  return file;
}

/** `install` copies a skill's text to the agent, and Claude Code runs a command that is written in these two ways. */
function listCommandErrors(path: string, bytes: Buffer): string[] {
  const hasCommand = /(?:^|\s)!`|```!/.test(decodeText(bytes));
  return hasCommand ? [`${path}: it has a command, marked with !, that an agent would run on loading it.`] : [];
}

/** A file that cannot be read goes by its folder's name, so that it can still be chosen or left out. */
function readNames(copy: string, path: string): Pick<OfferedSkill, 'name' | 'description'> {
  try {
    const { name, description = '' } = readSkillFile(copy).fields;
    return { name, description };
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return { name: basename(dirname(path)), description: '' };
  }
}

/** Of several skills with one name, as in a repository that keeps a copy for each agent, the one with the shortest path counts. */
export function listOffers(source: SkillSource, libraryDirs: string[]): Promise<OfferedSkill[]> {
  return withScratchFolder(async (scratch) => {
    const { commit, files } = await readSource(source, scratch);
    if (files.length === 0) throw new UsageError(`${source.source} holds no SKILL.md. Check the address.`);
    const copies = files
      .toSorted((a, b) => a.path.length - b.path.length || a.path.localeCompare(b.path))
      .map((file, index) => ({ ...file, copy: writeSkill(scratch, String(index), file.bytes) }));
    const { findings } = lintSkills(
      libraryDirs,
      copies.map(({ copy }) => copy),
    );
    const offers = copies.map(({ copy, path, bytes }): OfferedSkill => {
      const own = findings.filter(({ message }) => message.includes(copy));
      // Most skills that were written for an agent are longer than ours, and one is sent only when it is chosen.
      const describe = (isSize: boolean) =>
        own
          .filter(({ check }) => (check === 'size') === isSize)
          .map(({ message }) => message.replaceAll(copy, () => path));
      return {
        ...source,
        commit,
        ...readNames(copy, join(source.source, path)),
        path,
        bytes,
        sha256: hash('sha256', bytes),
        errors: [...describe(false), ...listCommandErrors(path, bytes)],
        warnings: describe(true),
      };
    });
    return offers.filter((offer) => offer === offers.find(({ name }) => name === offer.name));
  });
}
