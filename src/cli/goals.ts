import { UsageError } from '../core/errors.ts';
import { shelfOf } from '../workflows/loop/books.ts';
import { changeGoal, createGoal, type Goal, goalNamed, readGoals } from '../workflows/loop/goals/folder.ts';
import { goalRow, mirrorGoals, sayDamaged, verifyGoals } from '../workflows/loop/goals/goals.ts';
import { type GoalRow, historyOf, type Streak, withLastRun } from '../workflows/loop/goals/records.ts';
import { predicateSchema, spelledOut } from '../workflows/loop/goals/text.ts';
import type { Loop } from '../workflows/loop/loop.ts';
import { atLoop } from './loop.ts';
import { aligned, clockIn, printable, report, table } from './output.ts';
import type { WorkOptions } from './workplace.ts';

const SHOWN_STREAKS = 50;
const SHOWN_OUTPUT_LINES = 10;

const clockOf = (loop: Loop) => clockIn(loop.services.config.budgets.timezone);
const indented = (lines: string[]) => lines.map((line) => `  ${printable(line)}`);

function tableOf(loop: Loop, rows: GoalRow[]): string[] {
  const clock = clockOf(loop);
  const cells = rows.map(({ name, status, lastPass }) => [name, status, lastPass ? clock(lastPass) : 'never']);
  return table([['goal', 'status', 'last pass'], ...cells]);
}

function failureLines({ predicate, ending, output }: Pick<Streak, 'predicate' | 'ending' | 'output'>): string[] {
  const last = output.split('\n').filter((line) => line.trim());
  return [`\`${spelledOut(predicate)}\` ${ending}.`, ...indented(last.slice(-SHOWN_OUTPUT_LINES))];
}

export function list(options: WorkOptions): Promise<number> {
  return atLoop(options, async (loop) => {
    sayDamaged(loop);
    const rows = await mirrorGoals(loop);
    const hint =
      'A proposed goal does not run. Read it with `goals show NAME`, then `goals approve` or `goals retire` it.';
    report('goals list', rows, options, () =>
      rows.length === 0
        ? ['There are no goals. `tiergate goals add NAME --predicate COMMAND` makes one.']
        : [...tableOf(loop, rows), ...(rows.some(({ status }) => status === 'proposed') ? ['', hint] : [])],
    );
    return 0;
  });
}

export function verify(options: WorkOptions): Promise<number> {
  return atLoop(options, async (loop) => {
    const verified = await verifyGoals(loop);
    const violated = verified.filter(({ status }) => status === 'VIOLATED');
    const damaged = readGoals(loop.root).damaged.map(({ name, problem }) => ({
      name,
      status: 'damaged',
      lastPass: null,
      output: problem,
    }));
    const rows = [...verified.map((goal) => ({ ...goalRow(goal), output: goal.output })), ...damaged];
    report('goals verify', rows, options, () => [
      ...(rows.length > 0 ? tableOf(loop, rows) : ['No goal is watched, so nothing ran.']),
      ...violated.flatMap((goal) => ['', `${printable(goal.name)}:`, ...indented(failureLines(goal))]),
    ]);
    if (violated.length > 0) return 1;
    return damaged.length > 0 ? 2 : 0;
  });
}

export function show(name: string, options: WorkOptions): Promise<number> {
  return atLoop(options, async (loop) => {
    const goal = await withLastRun(shelfOf(loop), goalNamed(loop.root, name));
    const history = await historyOf(shelfOf(loop), name, SHOWN_STREAKS);
    const clock = clockOf(loop);
    const streaks = history.map(({ passed, runs, from, to, ending }) => [
      clock(from),
      clock(to),
      String(runs),
      passed ? 'passed' : ending,
    ]);
    const failure = history.find(({ passed }) => !passed);
    report('goals show', { ...goal, history }, options, () => [
      ...aligned([
        ['file', goal.file],
        ['status', goal.status],
        ['predicate', spelledOut(goal.predicate)],
        ['origin', goal.origin ?? '-'],
        ['last pass', goal.lastPass ? clock(goal.lastPass) : 'never'],
      ]),
      ...(goal.notes ? ['', ...indented(goal.notes.split('\n'))] : []),
      '',
      ...(history.length > 0
        ? table([['from', 'to', 'runs', 'result'], ...streaks], [2])
        : ['It has no run on record.']),
      ...(failure ? ['', 'Its last failure:', ...indented(failureLines(failure))] : []),
    ]);
    return 0;
  });
}

/** `act` changes the goal's file, and returns what to tell the person. */
function changing(verb: string, name: string, options: WorkOptions, act: (root: string) => string[]): Promise<number> {
  return atLoop(options, async (loop) => {
    const lines = act(loop.root);
    await mirrorGoals(loop);
    const goal = await withLastRun(shelfOf(loop), goalNamed(loop.root, name));
    report(`goals ${verb}`, { ...goalRow(goal), predicate: goal.predicate }, options, () => lines.map(printable));
    return 0;
  });
}

export function add(name: string, options: WorkOptions & { predicate: string }): Promise<number> {
  return changing('add', name, options, (root) => {
    const { data: predicate, error } = predicateSchema.safeParse(options.predicate);
    if (error) throw new UsageError(`--predicate ${error.issues[0]?.message}`);
    const origin = `goals add, ${new Date().toISOString().slice(0, 10)}`;
    if (!createGoal(root, name, { predicate, origin, status: 'satisfied', lastPass: null, notes: '' })) {
      throw new UsageError(`There is a goal named ${name} already. Choose another name, or edit its file.`);
    }
    return [`Wrote ${goalNamed(root, name).file}. It has not run yet: \`tiergate goals verify\` runs it.`];
  });
}

function checkNotRetired({ name, status, file }: Goal): void {
  if (status !== 'retired') return;
  throw new UsageError(`The goal ${name} is retired. To watch it again, write \`status: satisfied\` in ${file}.`);
}

export function approve(name: string, options: WorkOptions): Promise<number> {
  return changing('approve', name, options, (root) => {
    const goal = goalNamed(root, name);
    checkNotRetired(goal);
    changeGoal(goal, ({ status }) => (status === 'proposed' ? { status: 'satisfied' } : {}));
    return [
      `${goal.status === 'proposed' ? `Approved ${name}` : `${name} is watched already`}. Every tick runs this:`,
      `  ${spelledOut(goal.predicate)}`,
    ];
  });
}

export function retire(name: string, options: WorkOptions): Promise<number> {
  return changing('retire', name, options, (root) => {
    changeGoal(goalNamed(root, name), () => ({ status: 'retired' }));
    return [`Retired ${name}. It no longer runs, and its file stays.`];
  });
}
