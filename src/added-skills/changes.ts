// `skills add`, `update` and `remove`. If any skill has an error, none is changed.
import { hash } from 'node:crypto';
import { findSkill, loadSkills } from '../../compiler/skills.ts';
import type { Config } from '../core/config.ts';
import { UsageError } from '../lib/errors.ts';
import { runGit } from '../lib/git.ts';
import { suggest } from '../lib/suggest.ts';
import { decodeText } from '../lib/text-file.ts';
import { type AddedSkill, type AddedSkills, openAddedSkills } from './lock.ts';
import { listOffers, type OfferedSkill, withScratchFolder, writeSkill } from './offers.ts';
import type { SkillSource } from './source.ts';

export interface SkillChange {
  name: string;
  action: 'add' | 'update' | 'remove' | 'keep';
  source: string;
  commit?: string;
  diff?: string;
  errors: string[];
  warnings: string[];
}

export interface ChangeOptions {
  /** Lets a skill take a name that is in use, and lets go of the user's edits. */
  force?: boolean;
  dryRun?: boolean;
  /** The `approval` of an earlier report. */
  approve?: string;
}

export interface ChangeReport {
  applied: boolean;
  /** A hash of the texts that would be installed. Absent if there are none, or if they were installed. */
  approval?: string;
  skills: SkillChange[];
}

type PlannedChange = SkillChange & { offer?: OfferedSkill; replacesPinned?: boolean };

/** In hexadecimal digits. The source chooses the texts, so it must be unable to find two with one hash. */
const APPROVAL_LENGTH = 40;

function pickByName<T>(names: string[], all: Map<string, T>, problem: string): [string, T][] {
  return (names.length > 0 ? [...new Set(names)] : [...all.keys()]).map((name) => {
    const found = all.get(name);
    if (!found) throw new UsageError(`${problem} "${name}". ${suggest(name, [...all.keys()])}`);
    return [name, found];
  });
}

function listEditErrors(added: AddedSkill | undefined, { force }: ChangeOptions): string[] {
  if (!added?.isEdited || force) return [];
  return ['You have edited it. Keep your version in a folder of contracts.dirs, and give --force.'];
}

/** A model reads these although a terminal does not show them. */
function escapeInvisible(text: string): string {
  const invisible = /(?![\t\n]|\r\n)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;
  return text.replace(invisible, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

function createDiff(name: string, before: Buffer, after: Buffer): Promise<string> {
  return withScratchFolder(async (cwd) => {
    for (const [side, bytes] of Object.entries({ old: before, new: after })) {
      writeSkill(cwd, `${side}/${name}`, Buffer.from(escapeInvisible(decodeText(bytes))));
    }
    const flags = ['--no-index', '--no-prefix', '--no-color', '--no-ext-diff', '--no-textconv', '--text'];
    const { error, stdout } = await runGit(['diff', ...flags, 'old', 'new'], { cwd });
    if (error && error.code !== 1) throw new UsageError('git could not show the change. Check that it is installed.');
    return stdout.slice(Math.max(0, stdout.indexOf('\n--- ') + 1));
  });
}

async function planOffer(
  offer: OfferedSkill,
  added: AddedSkill | undefined,
  options: ChangeOptions,
): Promise<PlannedChange> {
  const { name, source, commit, warnings, bytes } = offer;
  const common = { name, source, commit, warnings, offer };
  // An edit of the user's is in the way only if the source has changed too.
  if (added?.bytes && added.sha256 === offer.sha256 && !options.force)
    return { ...common, action: 'keep', errors: [], offer: added.isEdited ? undefined : offer };
  const errors = [...offer.errors, ...listEditErrors(added, options)];
  const replacesPinned = added !== undefined && added.sha256 !== offer.sha256;
  const showsText = added || options.dryRun || options.approve !== undefined;
  const diff = showsText ? await createDiff(name, added?.bytes ?? Buffer.alloc(0), bytes) : undefined;
  return { ...common, action: added?.bytes ? 'update' : 'add', errors, diff, replacesPinned };
}

function hashNewTexts(planned: PlannedChange[]): string | undefined {
  const texts = planned.flatMap(({ action, offer }) =>
    offer && action !== 'keep' ? [JSON.stringify([offer.name, offer.source, offer.sha256])] : [],
  );
  return texts.length > 0 ? hash('sha256', texts.sort().join()).slice(0, APPROVAL_LENGTH) : undefined;
}

async function apply(
  { save }: AddedSkills,
  planned: PlannedChange[],
  { dryRun, approve }: ChangeOptions,
): Promise<ChangeReport> {
  const isValid = planned.every(({ errors }) => errors.length === 0);
  const approval = isValid ? hashNewTexts(planned) : undefined;
  const isApproved =
    approve === undefined ? !planned.some(({ replacesPinned }) => replacesPinned) : !approval || approve === approval;
  const applied = isValid && isApproved && !dryRun;
  const changed = planned.filter(({ action, offer }) => offer || action === 'remove');
  if (applied && changed.length > 0) await save(new Map(changed.map(({ name, offer }) => [name, offer])));
  const skills = planned.map(({ offer: _offer, replacesPinned: _replaces, ...change }) => change);
  return { applied, approval: applied ? undefined : approval, skills };
}

/** With no names, it adds every skill of the source. */
export async function addSkills(
  config: Config,
  source: SkillSource,
  names: string[],
  options: ChangeOptions,
): Promise<ChangeReport> {
  const added = openAddedSkills(config);
  const offers = new Map((await listOffers(source, config.contracts.dirs)).map((offer) => [offer.name, offer]));
  const own = loadSkills(added.ownDirs);
  const planned: PlannedChange[] = [];
  for (const [name, offer] of pickByName(names, offers, `${source.source} has no skill`)) {
    const earlier = added.skills.get(name);
    const change = await planOffer(offer, earlier, options);
    const owner = earlier?.source ?? added.findFile(name) ?? findSkill(own, name)?.file;
    if (owner && owner !== offer.source && !options.force)
      change.errors.push(`The name is taken by ${owner}. To add it anyway, give --force.`);
    planned.push(change);
  }
  return apply(added, planned, options);
}

/** With no names, it updates every added skill. */
export async function updateSkills(config: Config, names: string[], options: ChangeOptions): Promise<ChangeReport> {
  const added = openAddedSkills(config);
  const offersBySource = new Map<string, OfferedSkill[]>();
  const planned: PlannedChange[] = [];
  for (const [name, skill] of pickByName(names, added.skills, 'There is no added skill')) {
    const { source, ref, commit, path } = skill;
    const key = JSON.stringify([source, ref]);
    const offers = offersBySource.get(key) ?? (await listOffers({ source, ref }, config.contracts.dirs));
    offersBySource.set(key, offers);
    const offer = offers.find((other) => other.name === name);
    const errors = offers.find((other) => other.path === path && other.errors.length > 0)?.errors;
    const gone = errors ?? ['Its source no longer has it. Remove it, or update the others by name.'];
    planned.push(
      offer
        ? await planOffer(offer, skill, options)
        : { name, action: 'keep', source, commit, errors: gone, warnings: [] },
    );
  }
  return apply(added, planned, options);
}

export function removeSkills(config: Config, names: string[], options: ChangeOptions): Promise<ChangeReport> {
  const added = openAddedSkills(config);
  const planned = pickByName(names, added.skills, 'There is no added skill').map(([name, skill]): PlannedChange => {
    const { source, commit } = skill;
    return { name, action: 'remove', source, commit, errors: listEditErrors(skill, options), warnings: [] };
  });
  return apply(added, planned, options);
}
