import type { Intent } from '../src/core/turn.ts';
import type { Phase } from '../src/core/work.ts';
import type { UsageError } from '../src/lib/errors.ts';
import { shippedPath } from '../src/lib/package.ts';
import { readTextFile } from '../src/lib/text-file.ts';
import { findDuplicateNames, findFilesNamed, findSkillFiles, readSkillFile, type SkillFile } from './skill-file.ts';
import type { Trigger } from './triggers.ts';

export interface Skill {
  id: string;
  description: string;
  intent: Intent;
  phase: Phase;
  /** What must hold before the work counts as finished. */
  gates: string[];
  /** The ids of the skills that usually follow. */
  next: string[];
  pack: string;
  triggers: Trigger[];
  /** Other intents for which its triggers hold, because it is a way of doing that work. */
  alsoFor: Intent[];
  /** It names no intent, so its triggers hold for every one. */
  anyIntent: boolean;
  /** The user added it, under a name that no shipped skill has. */
  added: boolean;
  file: string;
  contract: string;
}

export interface SkillLibrary {
  core: string;
  skills: ReadonlyMap<string, Skill>;
}

const GENERAL_SKILLS: Partial<Record<Intent, string>> = {
  plan: 'plan',
  review: 'review',
  security: 'security',
  polish: 'polish',
  debug: 'debug',
  execute: 'execute',
  test: 'tdd',
  verify: 'verify',
  simplify: 'simplify',
  discover: 'discover',
  research: 'research',
  release: 'release',
};

function lookUp<T>(byId: ReadonlyMap<string, T>, name: string): T | undefined {
  const id = name.trim().toLowerCase();
  return byId.get(id) ?? byId.get(id.replace(/^fable-/, ''));
}

/** A mistake for each next skill of `file` that is not among `files`. */
export function findDeadLinks({ fields, mistake }: SkillFile, files: ReadonlyMap<string, SkillFile>): UsageError[] {
  return (fields.next ?? [])
    .filter((name) => !lookUp(files, name))
    .map((name) => mistake('next', `there is no skill "${name}". Use one of: ${[...files.keys()].join(', ')}.`));
}

function throwFirst([mistake]: UsageError[]): void {
  if (mistake) throw mistake;
}

function readFolder(dir: string): { skills: SkillFile[]; core?: string } {
  const skills = findSkillFiles(dir).map(readSkillFile);
  throwFirst(findDuplicateNames(skills));
  const [core] = findFilesNamed(dir, 'core.md').map((path) => readTextFile(path).trim());
  return { skills, core };
}

/** Read once, because the package's API loads the library on every call. */
let shipped: ReturnType<typeof readFolder> | undefined;

/**
 * The shipped skills, then those of each folder in turn. A skill replaces an earlier one of the same name and keeps
 * the fields that it leaves out. A folder's core.md replaces the core contract.
 */
export function loadSkills(userDirs: string[]): SkillLibrary {
  let core = '';
  shipped ??= readFolder(shippedPath('skills'));
  const shippedIds = new Set(shipped.skills.map(({ fields }) => fields.name));
  const files = new Map<string, SkillFile>();
  for (const folder of [shipped, ...userDirs.map(readFolder)]) {
    for (const file of folder.skills) {
      const earlier = files.get(file.fields.name);
      const fields = { ...earlier?.fields, ...file.fields };
      files.set(fields.name, { ...file, fields, triggers: file.triggers ?? earlier?.triggers });
    }
    core = folder.core ?? core;
  }

  const skills = new Map<string, Skill>();
  for (const [id, file] of files) {
    throwFirst(findDeadLinks(file, files));
    const { fields, contract, path, triggers = [] } = file;
    const { description, intent = 'execute', phase = 'executing', gates = [], pack = 'user', alsoFor = [] } = fields;
    const next = (fields.next ?? []).flatMap((name) => lookUp(files, name)?.fields.name ?? []);
    const origin = { anyIntent: !fields.intent, added: !shippedIds.has(id), file: path };
    skills.set(id, { id, description, intent, phase, gates, next, pack, triggers, alsoFor, ...origin, contract });
  }
  return { core, skills };
}

/** The skill of that name, in any case, with or without the `fable-` prefix. */
export function findSkill(library: SkillLibrary, name: string): Skill | undefined {
  return lookUp(library.skills, name);
}

/** The general skill of an intent. Small talk, summaries and follow-ups have none. */
export function findGeneralSkill(library: SkillLibrary, intent: Intent): Skill | undefined {
  const id = GENERAL_SKILLS[intent];
  return id ? library.skills.get(id) : undefined;
}
