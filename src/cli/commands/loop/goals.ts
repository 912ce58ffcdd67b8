import { UsageError } from '../../../lib/errors.ts';
import type { LoopContext } from '../../../loop/context.ts';
import { escapeInvisible, predicateSchema } from '../../../loop/goals/file-format.ts';
import { changeGoal, createGoal, type Goal, readGoals, requireGoal } from '../../../loop/goals/folder.ts';
import { mirrorGoals, reportDamagedGoals, toGoalRow, verifyGoals } from '../../../loop/goals/goals.ts';
import { type GoalRow, type GoalStreak, readGoalHistory, withLastRun } from '../../../loop/goals/records.ts';
import { toWorkspaceStore } from '../../../loop/state/journals.ts';
import { withLoopContext } from '../../context/loop.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { createTimeFormatter, printReport, toPrintable } from '../../output.ts';
import { alignColumns, formatTable } from '../../table.ts';

const MAX_SHOWN_STREAKS = 50;
const MAX_SHOWN_OUTPUT_LINES = 10;

const createLoopTimeFormatter = (loop: LoopContext) => createTimeFormatter(loop.services.config.budgets.timezone);
const indent = (lines: string[]) => lines.map((line) => `  ${toPrintable(line)}`);

function formatGoalTable(loop: LoopContext, rows: GoalRow[]): string[] {
  const clock = createLoopTimeFormatter(loop);
  const cells = rows.map(({ name, status, lastPass }) => [name, status, lastPass ? clock(lastPass) : 'never']);
  return formatTable([['goal', 'status', 'last pass'], ...cells]);
}

function formatFailure({ predicate, ending, output }: Pick<GoalStreak, 'predicate' | 'ending' | 'output'>): string[] {
  const last = output.split('\n').filter((line) => line.trim());
  return [`\`${escapeInvisible(predicate)}\` ${ending}.`, ...indent(last.slice(-MAX_SHOWN_OUTPUT_LINES))];
}

export function list(options: WorkspaceOptions): Promise<number> {
  return withLoopContext(options, async (loop) => {
    reportDamagedGoals(loop);
    const rows = await mirrorGoals(loop);
    const hint =
      'A proposed goal does not run. Read it with `goals show NAME`, then `goals approve` or `goals retire` it.';
    printReport('goals list', rows, options, () =>
      rows.length === 0
        ? ['There are no goals. `tiergate goals add NAME --predicate COMMAND` makes one.']
        : [...formatGoalTable(loop, rows), ...(rows.some(({ status }) => status === 'proposed') ? ['', hint] : [])],
    );
    return 0;
  });
}

export function verify(options: WorkspaceOptions): Promise<number> {
  return withLoopContext(options, async (loop) => {
    const verified = await verifyGoals(loop);
    const violated = verified.filter(({ status }) => status === 'VIOLATED');
    const damaged = readGoals(loop.root).damaged.map(({ name, problem }) => ({
      name,
      status: 'damaged',
      lastPass: null,
      output: problem,
    }));
    const rows = [...verified.map((goal) => ({ ...toGoalRow(goal), output: goal.output })), ...damaged];
    printReport('goals verify', rows, options, () => [
      ...(rows.length > 0 ? formatGoalTable(loop, rows) : ['No goal is watched, so nothing ran.']),
      ...violated.flatMap((goal) => ['', `${toPrintable(goal.name)}:`, ...indent(formatFailure(goal))]),
    ]);
    if (violated.length > 0) return 1;
    return damaged.length > 0 ? 2 : 0;
  });
}

export function show(name: string, options: WorkspaceOptions): Promise<number> {
  return withLoopContext(options, async (loop) => {
    const goal = await withLastRun(toWorkspaceStore(loop), requireGoal(loop.root, name));
    const history = await readGoalHistory(toWorkspaceStore(loop), name, MAX_SHOWN_STREAKS);
    const clock = createLoopTimeFormatter(loop);
    const streaks = history.map(({ passed, runs, from, to, ending }) => [
      clock(from),
      clock(to),
      String(runs),
      passed ? 'passed' : ending,
    ]);
    const failure = history.find(({ passed }) => !passed);
    printReport('goals show', { ...goal, history }, options, () => [
      ...alignColumns([
        ['file', goal.file],
        ['status', goal.status],
        ['predicate', escapeInvisible(goal.predicate)],
        ['origin', goal.origin ?? '-'],
        ['last pass', goal.lastPass ? clock(goal.lastPass) : 'never'],
      ]),
      ...(goal.notes ? ['', ...indent(goal.notes.split('\n'))] : []),
      '',
      ...(history.length > 0
        ? formatTable([['from', 'to', 'runs', 'result'], ...streaks], [2])
        : ['It has no run on record.']),
      ...(failure ? ['', 'Its last failure:', ...indent(formatFailure(failure))] : []),
    ]);
    return 0;
  });
}

/** `act` changes the goal's file, and returns what to tell the person. */
function runGoalChange(
  verb: string,
  name: string,
  options: WorkspaceOptions,
  act: (root: string) => string[],
): Promise<number> {
  return withLoopContext(options, async (loop) => {
    const lines = act(loop.root);
    await mirrorGoals(loop);
    const goal = await withLastRun(toWorkspaceStore(loop), requireGoal(loop.root, name));
    printReport(`goals ${verb}`, { ...toGoalRow(goal), predicate: goal.predicate }, options, () =>
      lines.map(toPrintable),
    );
    return 0;
  });
}

export function add(name: string, options: WorkspaceOptions & { predicate: string }): Promise<number> {
  return runGoalChange('add', name, options, (root) => {
    const { data: predicate, error } = predicateSchema.safeParse(options.predicate);
    if (error) throw new UsageError(`--predicate ${error.issues[0]?.message}`);
    const origin = `goals add, ${new Date().toISOString().slice(0, 10)}`;
    if (!createGoal(root, name, { predicate, origin, status: 'satisfied', lastPass: null, notes: '' })) {
      throw new UsageError(`There is a goal named ${name} already. Choose another name, or edit its file.`);
    }
    return [`Wrote ${requireGoal(root, name).file}. It has not run yet: \`tiergate goals verify\` runs it.`];
  });
}

function checkNotRetired({ name, status, file }: Goal): void {
  if (status !== 'retired') return;
  throw new UsageError(`The goal ${name} is retired. To watch it again, write \`status: satisfied\` in ${file}.`);
}

export function approve(name: string, options: WorkspaceOptions): Promise<number> {
  return runGoalChange('approve', name, options, (root) => {
    const goal = requireGoal(root, name);
    checkNotRetired(goal);
    changeGoal(goal, ({ status }) => (status === 'proposed' ? { status: 'satisfied' } : {}));
    return [
      `${goal.status === 'proposed' ? `Approved ${name}` : `${name} is watched already`}. Every tick runs this:`,
      `  ${escapeInvisible(goal.predicate)}`,
    ];
  });
}

export function retire(name: string, options: WorkspaceOptions): Promise<number> {
  return runGoalChange('retire', name, options, (root) => {
    changeGoal(requireGoal(root, name), () => ({ status: 'retired' }));
    return [`Retired ${name}. It no longer runs, and its file stays.`];
  });
}
