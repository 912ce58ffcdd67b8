// Standing goals: finished work stays watched by a command that must go on passing.
import { UsageError } from '../../../core/errors.ts';
import { loadRunners } from '../../../evidence/shell/load.ts';
import { readSteps } from '../../../evidence/shell/steps.ts';
import { scrubberOf } from '../../files.ts';
import { endingOf } from '../../supervise.ts';
import { shelfOf } from '../books.ts';
import { inCheckoutCopy } from '../checkout-copy.ts';
import { runConfined } from '../commands.ts';
import { type Loop, MINUTE_MS } from '../loop.ts';
import { requireSandbox, type Sandbox } from '../sandbox/sandbox.ts';
import { describeWithheld } from '../sandbox/withheld.ts';
import { clearAbandoned } from '../scratch.ts';
import { wake } from '../wake.ts';
import { changeGoal, createGoal, type Goal, isGoalName, isWatched, readGoals } from './folder.ts';
import { type GoalRow, mirror, recordRun, withLastRun } from './records.ts';
import { type GoalChanges, type GoalFields, predicateSchema, spelledOut } from './text.ts';

const OWNER_PREFIX = 'goals_';
const MAX_SLUG_CHARS = 40;
const MAX_ORIGIN_CHARS = 200;
const MAX_NOTES_CHARS = 4000;

export interface Verified extends Goal {
  output: string;
  /** How it failed, to follow the predicate in a sentence. Empty if it passed. */
  ending: string;
}

export const goalRow = ({ name, status, lastPass }: GoalRow): GoalRow => ({ name, status, lastPass });

/** Those whose files can be read. It runs nothing and writes nothing. */
export function listGoals(loop: Loop): Promise<Goal[]> {
  return Promise.all(readGoals(loop.root).goals.map((goal) => withLastRun(shelfOf(loop), goal)));
}

/** Brings the store's copy up to date, and returns it. */
export async function mirrorGoals(loop: Loop): Promise<GoalRow[]> {
  const rows = [
    ...(await listGoals(loop)).map(goalRow),
    ...readGoals(loop.root).damaged.map(({ name }) => ({ name, status: 'damaged', lastPass: null })),
  ];
  await mirror(shelfOf(loop), rows);
  return rows;
}

/** Says what is wrong with each file that cannot be read, and returns whether there is one. */
export function sayDamaged(loop: Loop): boolean {
  const { damaged } = readGoals(loop.root);
  for (const { problem } of damaged) loop.say(`Not watched until it is mended: ${problem}`);
  return damaged.length > 0;
}

/** A file that cannot be written is reported, and does not stop the work around it. */
function orSay<T>(loop: Loop, write: () => T): T | undefined {
  try {
    return write();
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    loop.say(error.message);
    return undefined;
  }
}

/** The file is tracked, so it changes only with the status or the day. */
function changesTo(now: GoalFields, { predicate, status, lastPass }: Goal): GoalChanges {
  const isNews = now.status !== status || now.lastPass?.slice(0, 10) !== lastPass?.slice(0, 10);
  return isNews && isWatched(now) && now.predicate === predicate ? { status, lastPass } : {};
}

/** A clone holds no build, so a predicate that builds or runs tests has as long as the gate has. */
async function timeLimitMs({ settings, services }: Loop, predicate: string): Promise<number> {
  const steps = readSteps(await loadRunners(services.config.evidence.runners), predicate, 'passed');
  return (steps?.some(({ runner }) => runner) ? Math.max(1, settings.commandMinutes) : 1) * MINUTE_MS;
}

async function verify(loop: Loop, sandbox: Sandbox, owner: string, goal: Goal): Promise<Verified> {
  const { name, predicate } = goal;
  const ran = await runConfined(loop, sandbox, predicate, { owner, timeoutMs: await timeLimitMs(loop, predicate) });
  const passed = ran.code === 0;
  const withheld = passed ? undefined : describeWithheld(loop, `${predicate}\n${ran.output}`);
  const ending = passed ? '' : `${endingOf(ran)}${withheld ? `. ${withheld}` : ''}`;
  const shelf = shelfOf(loop);
  const streak = await recordRun(shelf, name, { predicate, passed, ending, output: passed ? '' : ran.output });
  const result = await withLastRun<Goal>(shelf, { ...goal, status: passed ? 'satisfied' : 'VIOLATED' });
  // The history decides, since a file can be read-only, or be put back by git between two runs.
  if (!passed && streak.runs === 1) {
    const last = result.lastPass ? `It last passed at ${result.lastPass}.` : 'It has never passed.';
    await wake(loop, 'goal', `The goal ${name} is VIOLATED: \`${spelledOut(predicate)}\` ${ending}. ${last}`);
  }
  return { ...result, output: ran.output, ending };
}

/** Also says what is wrong with each file that cannot be read. */
export function watchedGoals(loop: Loop): Goal[] {
  sayDamaged(loop);
  return readGoals(loop.root).goals.filter(isWatched);
}

/** Runs each goal, and wakes a person for a new violation. It writes only to the store. */
export async function checkGoals(loop: Loop, sandbox: Sandbox, owner: string, goals: Goal[]): Promise<Verified[]> {
  const verified: Verified[] = [];
  for (const goal of goals) verified.push(await verify(loop, sandbox, owner, goal));
  return verified;
}

/** Runs the watched goals on a copy of the checkout as it stands, and notes the results in their files. */
export async function verifyGoals(loop: Loop): Promise<Verified[]> {
  const goals = watchedGoals(loop);
  let verified: Verified[] = [];
  if (goals.length > 0) {
    await requireSandbox(loop.services.config, loop.signal);
    // No lock keeps two of these apart, so each has a folder of its own.
    await clearAbandoned(loop, OWNER_PREFIX);
    const owner = `${OWNER_PREFIX}${process.pid}_`;
    verified = await inCheckoutCopy(loop, owner, '.', (sandbox) => checkGoals(loop, sandbox, owner, goals));
  }
  for (const goal of verified) orSay(loop, () => changeGoal(goal, (now) => changesTo(now, goal)));
  await mirrorGoals(loop);
  return verified;
}

function slugOf(text: string): string {
  const words =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[a-z\d]+/g) ?? [];
  const slug = words.join('-').slice(0, MAX_SLUG_CHARS).replace(/-$/, '');
  return isGoalName(slug) ? slug : 'goal';
}

/**
 * Enrols a model's predicate, which does not run until a person approves it. Returns the goal's name, or undefined if
 * a goal has this predicate already, it is no command, or the file cannot be written, which is then said.
 */
export async function proposeGoal(
  loop: Loop,
  proposal: { predicate: string; origin: string; about: string },
): Promise<string | undefined> {
  const scrub = scrubberOf(loop);
  const predicate = predicateSchema.safeParse(scrub(proposal.predicate)).data;
  if (!predicate || readGoals(loop.root).goals.some((goal) => goal.predicate === predicate)) return undefined;
  const origin = scrub(proposal.origin).slice(0, MAX_ORIGIN_CHARS);
  const notes = scrub(proposal.about)
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .trim()
    .slice(0, MAX_NOTES_CHARS);
  const slug = slugOf(notes || predicate);
  const name = orSay(loop, () => {
    for (let count = 1; ; count++) {
      const free = count === 1 ? slug : `${slug}-${count}`;
      if (createGoal(loop.root, free, { predicate, origin, status: 'proposed', lastPass: null, notes })) return free;
    }
  });
  await mirrorGoals(loop);
  return name;
}
