// The goals of a workspace, one file each. Only `createGoal` turns a name into a path, after validating it. Elsewhere a
// name is looked up among the files.
import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { getErrorMessage, UsageError } from '../../lib/errors.ts';
import { FileTransaction } from '../../lib/file-transaction.ts';
import { decodeText, readTextFile } from '../../lib/text-file.ts';
import { checkFolder, createFile } from '../workspace-files.ts';
import { formatGoal, type GoalChanges, type GoalFields, parseGoal, withChanges } from './file-format.ts';

const GOALS_FOLDER = '.tiergate/goals';
const NEW_NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,63}$/u;
/** The folder's own description, and the names that Windows keeps for devices. */
const RESERVED = /^(readme$|(con|prn|aux|nul|com\d|lpt\d)($|\.))/i;

export interface Goal extends GoalFields {
  name: string;
  file: string;
}

export interface DamagedGoal {
  name: string;
  problem: string;
}

export const isWatched = ({ status }: { status: string }) => status === 'satisfied' || status === 'VIOLATED';

function listFolder(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    throw new UsageError(`Cannot read ${folder} (${getErrorMessage(error)}). Check its permissions.`);
  }
}

function listGoalFiles(root: string): { name: string; file: string }[] {
  const folder = join(root, GOALS_FOLDER);
  if (!existsSync(folder)) return [];
  checkFolder(root, GOALS_FOLDER);
  return listFolder(folder)
    .filter((entry) => /^(?!\.|readme\.md$).*\.md$/is.test(entry))
    .map((entry) => ({ name: entry.replace(/\.md$/, ''), file: join(folder, entry) }))
    .sort((a, b) => a.name.localeCompare(b.name, 'en'));
}

function readGoal(file: string): GoalFields {
  if (lstatSync(file).isFile()) return parseGoal(readTextFile(file), file);
  throw new UsageError(`${file} is a link or a folder. Put the goal's own file in its place.`);
}

export function readGoals(root: string): { goals: Goal[]; damaged: DamagedGoal[] } {
  const goals: Goal[] = [];
  const damaged: DamagedGoal[] = [];
  const tryRead = (name: string, read: () => void) => {
    try {
      read();
    } catch (error) {
      damaged.push({ name, problem: getErrorMessage(error) });
    }
  };
  tryRead(GOALS_FOLDER, () => {
    for (const { name, file } of listGoalFiles(root))
      tryRead(name, () => goals.push({ name, ...readGoal(file), file }));
  });
  return { goals, damaged };
}

export function requireGoal(root: string, name: string): Goal {
  const { goals, damaged } = readGoals(root);
  const goal = goals.find((found) => found.name === name);
  if (goal) return goal;
  const broken = damaged.find((found) => [name, GOALS_FOLDER].includes(found.name));
  throw new UsageError(broken?.problem ?? `There is no goal named ${name}. \`tiergate goals list\` shows the names.`);
}

export const isGoalName = (name: string) => NEW_NAME.test(name) && !RESERVED.test(name);

/** False if the name is taken, in any letter case, since some systems cannot keep both files. */
export function createGoal(root: string, name: string, fields: GoalFields): boolean {
  if (RESERVED.test(name)) throw new UsageError(`${name} cannot name a goal's file. Choose another name.`);
  if (!NEW_NAME.test(name)) {
    throw new UsageError(
      "A goal's name is up to 64 letters, digits, dots, hyphens and underscores, and starts with a letter or a " +
        'digit, as in `login-works`.',
    );
  }
  if (listGoalFiles(root).some((found) => found.name.toLowerCase() === name.toLowerCase())) return false;
  return createFile(root, `${GOALS_FOLDER}/${name}.md`, formatGoal(fields));
}

/** `decide` sees the file as it is now, which a person may have edited since it was read. */
export function changeGoal({ file }: Goal, decide: (now: GoalFields) => GoalChanges): void {
  const draft = new FileTransaction();
  const found = draft.get(file);
  if (!found || 'link' in found) throw new UsageError(`${file} was moved just now, so it was not updated.`);
  const text = decodeText(found.bytes);
  const changed = withChanges(text, file, decide(parseGoal(text, file)));
  if (changed === text) return;
  const bom = found.bytes.toString().startsWith('\ufeff') ? '\ufeff' : '';
  draft.write(file, bom + (found.bytes.includes('\r') ? changed.replaceAll('\n', '\r\n') : changed), found.mode);
  draft.commit(file);
}
