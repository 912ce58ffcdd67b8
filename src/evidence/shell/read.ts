// Reads a shell command and its output as edits and checks.

import type { ToolEffect, WorkspaceLocation } from '../../core/tool-effect.ts';
import type { CheckStart, Evidence, EvidenceKind, TestSelection } from '../../core/work.ts';
import { toWorkspacePath } from '../../core/workspace-paths.ts';
import { singleQuote } from '../../lib/shell-quote.ts';
import { listWrittenPaths, selectWorkspaceEdits } from './edits.ts';
import { hasFlag } from './identify.ts';
import { checkName, formatName, identifySuites, isInside, toRelativePath } from './names.ts';
import { tidy } from './output.ts';
import type { Runners } from './runners.ts';
import { selectTests } from './selection.ts';
import { readSteps, resolveShellPath, type ShellStep } from './steps.ts';
import { type CheckVerdict, judge } from './verdict.ts';
import { mayPrintSummary, traceOutput } from './view.ts';

export { loadRunners } from './load.ts';
export type { Runners };

export type ShellFinding = { type: 'mutation'; files: string[] } | ({ type: 'evidence' } & Evidence & CheckStart);

const MAX_CHECKS = 20;
const FAILED_CD = /^.{0,80}\b(cd|pushd):.*(no such file|not a directory|can't cd|permission denied)/im;

function isCheck(step: ShellStep): boolean {
  return step.job !== undefined && step.job !== 'edit' && !hasFlag(step, 'idle');
}

function toEvidence(runners: Runners, step: ShellStep, judged: CheckVerdict, site: WorkspaceLocation): Evidence {
  const { body, shown, ranTests, count, cut, ...verdict } = judged;
  const suites = shown.flatMap(
    (format) =>
      runners.runners.find(({ kind, formats }) => kind === 'test' && formats?.[0] === format)?.commands[0] ?? [],
  );
  const evidence = { name: checkName(runners, step, site), ...verdict, ...identifySuites(step, site, body, suites) };
  if (verdict.kind !== 'test') return evidence;
  const directory = toWorkspacePath('.', site, step.cwd) ?? '';
  const selection = selectTests(runners, step, directory, (path) => toRelativePath(path, step, site), shown);
  const updatesSnapshots = [step, ...body].some((each) => each.job === 'test' && hasFlag(each, 'writes'));
  return { ...evidence, tests: { ...selection, updatesSnapshots, shown: ranTests, count, cut } };
}

/** Whether a step may write files that its words do not name, as any script may. */
function mayWriteUnseen({ quiet, plain }: Runners, { words: [name], job }: ShellStep): boolean {
  return name !== undefined && job === undefined && !quiet.includes(name) && !plain.includes(name);
}

export function runsUnknownProgram(runners: Runners, command: string): boolean {
  return readSteps(runners, command, undefined)?.some((step) => mayWriteUnseen(runners, step)) ?? true;
}

/** The test commands whose failure would fail a package's script, which runs in `directory`. */
export function readTestSelections(runners: Runners, script: string, directory: string): TestSelection[] {
  const steps = readSteps(runners, script, 'passed', directory || '.') ?? [];
  return steps
    .filter((step) => isCheck(step) && step.status === 'passed' && (step.job === 'test' || step.job === 'mixed'))
    .map((step) => selectTests(runners, step, toWorkspacePath('.', {}, step.cwd) ?? '', (path) => path));
}

/** In the order in which things happened. */
export function readShell(
  runners: Runners,
  act: Extract<ToolEffect, { kind: 'shell' }>,
  site: WorkspaceLocation,
): ShellFinding[] {
  const { command, cwd, exit } = act;
  const status = exit.kind !== 'code' ? undefined : exit.code === 0 ? 'passed' : 'failed';
  const steps = readSteps(runners, command, status, cwd, site.root);
  // What is too large to read may have edited anything.
  if (!steps) return [{ type: 'mutation', files: [] }];

  const checks = steps.filter(isCheck).slice(-MAX_CHECKS);
  const output = tidy(checks.length > 0 ? act.output : '');
  const views = new Map(checks.map((check) => [check, traceOutput(check, steps, output.lines)]));
  const logs = [...views.values()].flatMap((view) => view.logs);
  const accounted = new Set([...checks, ...[...views.values()].flatMap(({ carriers }) => carriers)]);
  const written = new Map(steps.map((step) => [step, listWrittenPaths(runners, step)]));
  const tainted = steps.some(
    (step) => !accounted.has(step) && mayPrintSummary(runners, step, Boolean(written.get(step)?.length)),
  );
  // After a failed `cd`, a check ran somewhere else or not at all.
  const isLost = steps.some(({ words: [name] }) => name === 'cd' || name === 'pushd') && FAILED_CD.test(output.text);
  const verdicts = judge({ runners, output, exit, views, tainted }, isLost ? [] : checks);

  const findings: ShellFinding[] = [];
  const late: ShellFinding[] = [];
  const unseen = steps.flatMap((step, index) => (mayWriteUnseen(runners, step) ? [{ index, step }] : []));
  for (const [at, step] of steps.entries()) {
    const verdict = verdicts.get(step);
    // A script's own edits count where they are a fixer's. The rest of what a build writes is its output.
    const fixes = (verdict?.body ?? []).filter(({ job, runner }) => job && !runner?.files);
    const fixed = fixes.flatMap((inner) => listWrittenPaths(runners, { ...inner, writes: [] }));
    const paths = [...(written.get(step) ?? []), ...fixed.map((path) => resolveShellPath(step.cwd, path))];
    const files = selectWorkspaceEdits(paths, logs, site);
    if (files) (step.background ? late : findings).push({ type: 'mutation', files });
    if (!verdict || !isInside(step, site)) continue;
    const writesBefore = unseen.some(({ index }) => index < at) || undefined;
    const writesAfter = unseen.some((other) => other.index > at || other.step.background) || undefined;
    findings.push({ type: 'evidence', ...toEvidence(runners, step, verdict, site), writesBefore, writesAfter });
  }
  return [...findings, ...late];
}

/** A safe name for any command. Only one that is a single known check, with nothing to hide its exit code, has a kind. */
export function describeCommand(
  runners: Runners,
  command: string | string[],
  site: WorkspaceLocation,
): Pick<Evidence, 'name' | 'covers' | 'partOf'> & { kind?: EvidenceKind } {
  const line = typeof command === 'string' ? command : command.map(singleQuote).join(' ');
  const steps = readSteps(runners, line, 'passed', '.', site.root) ?? [];
  const [check, another] = steps.filter(isCheck);
  if (check && !another && check.status === 'passed' && isInside(check, site)) {
    const kind = check.job === 'mixed' ? (check.runner?.formats ? 'build' : 'lint') : (check.job as EvidenceKind);
    return { name: checkName(runners, check, site), kind, ...identifySuites(check, site, [], []) };
  }
  const commands = steps.filter(({ words }) => words.length > 0).map(({ words }) => words);
  const [first = [], ...others] = commands;
  if (!check && others.length === 0) return { name: formatName(first, toWorkspacePath('.', site)) || 'command' };
  // It must not take the name of a check in it, or its exit code would stand for that check's.
  return { name: formatName([`sh: ${commands.map((words) => formatName(words)).join('; ')}`]) };
}
