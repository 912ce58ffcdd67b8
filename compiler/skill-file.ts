// Finds and reads SKILL.md files.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { z } from 'zod';
import { UsageError } from '../src/lib/errors.ts';
import { readTextFile } from '../src/lib/text-file.ts';
import { splitFrontMatter } from '../src/lib/yaml/front-matter.ts';
import { parseShippable, toYamlError } from '../src/lib/yaml/parse.ts';
import { frontMatter } from './skill-schema.ts';
import { parseTrigger, type Trigger } from './triggers.ts';

export interface SkillFile {
  path: string;
  fields: z.infer<typeof frontMatter>;
  /** Absent when the file says nothing of them, which differs from an empty list. */
  triggers?: Trigger[];
  contract: string;
  /** The line on which the contract starts. */
  contractLine: number;
  mistake(key: string, problem: string): UsageError;
}

export function readSkillFile(file: string): SkillFile {
  const parts = { starts: 'name and description', body: 'the contract' };
  const { lines, close, yaml, source, mistakeAt } = splitFrontMatter(readTextFile(file), file, parts);
  const fields = parseShippable('skill', yaml, () => frontMatter, source);
  const mistake = (key: string, problem: string) => toYamlError(yaml, source, [key], problem);
  if (!/^[a-z0-9][a-z0-9_-]{0,63}$/.test(fields.name)) {
    throw mistake('name', 'is not a skill id. Use up to 64 letters, digits and hyphens, such as "api-review".');
  }
  if (fields.name === 'none') throw mistake('name', '"none" is how a request asks for no skill. Choose another name.');

  const body = lines.slice(close + 1).map((line) => line.trimEnd());
  const contract = body.join('\n').trim();
  if (!contract) throw mistakeAt(close, 'the contract is empty. Write it below this line.');
  const contractLine = close + 2 + body.findIndex(Boolean);

  const parseTriggers = (written: string | string[] | undefined, ...path: string[]) => {
    const list = typeof written === 'string' ? written.split(/[,\n]/).filter((phrase) => phrase.trim()) : written;
    return list?.map((phrase, index) =>
      parseTrigger(phrase, (problem) => toYamlError(yaml, source, [...path, index], problem)),
    );
  };
  const lists = [
    parseTriggers(fields.triggers, 'triggers'),
    parseTriggers(fields.metadata?.triggers, 'metadata', 'triggers'),
  ];
  const triggers = lists.some(Boolean) ? lists.flatMap((list) => list ?? []) : undefined;
  return { path: file, fields, triggers, contract, contractLine, mistake };
}

function listFolder(dir: string): string[] {
  try {
    return readdirSync(dir).sort();
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(`Cannot read the skills folder ${dir} (${code}). Check contracts.dirs in the settings.`);
  }
}

/** The files of that name in a folder, in whatever case it is written. */
export function findFilesNamed(dir: string, wanted: string): string[] {
  const names = existsSync(`${dir}/.`) ? listFolder(dir) : [];
  return names.filter((name) => name.toLowerCase() === wanted).map((name) => join(dir, name));
}

/** The skill files of a folder that holds one folder for each, or that is itself a skill. */
export function findSkillFiles(dir: string): string[] {
  const folders = listFolder(dir).filter((name) => !name.startsWith('.'));
  return [dir, ...folders.map((name) => join(dir, name))].flatMap((folder) => findFilesNamed(folder, 'skill.md'));
}

/** A mistake for each skill of one folder that repeats an earlier one's name. */
export function findDuplicateNames(files: SkillFile[]): UsageError[] {
  const found = new Map<string, string>();
  return files.flatMap(({ path, fields, mistake }) => {
    const earlier = found.get(fields.name);
    found.set(fields.name, path);
    return earlier ? [mistake('name', `${earlier} has the same name. Rename one of them.`)] : [];
  });
}
