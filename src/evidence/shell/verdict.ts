// Decides each check's result. A pass needs the check's own exit code 0, or its runner's complete summary.
import type { ShellExit } from '../../core/tool-effect.ts';
import type { CheckResult, EvidenceKind } from '../../core/work.ts';
import { hasFlag } from './identify.ts';
import { type CommandOutput, findBanners, type OutputSection, splitIntoSections } from './output.ts';
import { countMatches, matches, type OutputFormat, type Runners, sumMatches } from './runners.ts';
import { readSteps, type ShellStep, type StepStatus } from './steps.ts';
import type { OutputCut, OutputPath } from './view.ts';
import { isKnown } from './words.ts';

export interface CommandRun {
  runners: Runners;
  output: CommandOutput;
  exit: ShellExit;
  views: Map<ShellStep, OutputPath>;
  /** Something that is no check may have printed a summary. */
  tainted: boolean;
}

export interface CheckVerdict {
  kind: EvidenceKind;
  result: CheckResult;
  detail: string;
  /** What a package script was seen to run. */
  body: ShellStep[];
  /** The formats of its passing summaries. */
  shown: string[];
  /** Whether tests were seen to run, how many if its summaries say so, and whether only a cut summary tells the result. */
  ranTests: boolean;
  count?: number;
  cut: boolean;
}

interface RunnerSummary {
  name: string;
  format: OutputFormat;
  passes: number;
  failed: boolean;
  /** Asked only when no summary passes. */
  isEmpty(): boolean;
  /** Node lists a file in place of its tests if it has none, and also where a sandbox hides them, as Codex's does. */
  listsOnlyFiles: boolean;
  count: number;
  /** The checks that may have printed it. */
  authors: ShellStep[];
}

interface CheckOutput extends OutputSection {
  /** Those that the check may have printed. */
  summaries: RunnerSummary[];
  /** The check is a script, and its section starts with its banner. */
  announced: boolean;
  body: ShellStep[];
  packages: number;
}

const MAX_BANNERS = 20;
const COULD_NOT_START = [126, 127];
const COVERAGE_FLAG = /^--(cov|experimental-test-coverage)/;
const KILLED = [124, 130, 137, 141, 143];

function listCandidates(name: string, { kind }: OutputFormat, checks: ShellStep[]): ShellStep[] {
  const able = checks.filter(({ runner }) => runner?.formats?.includes(name) ?? true);
  const testers = able.filter(({ job }) => job === 'test' || job === 'mixed');
  if (kind === 'test') return testers.length > 0 ? testers : able;
  const [first, ...later] = able;
  return first?.runner?.formats && later.every(({ runner }) => !runner?.formats) ? [first] : able;
}

function findSummaries({ formats }: Runners, { text, checks }: OutputSection): RunnerSummary[] {
  return Object.entries(formats).flatMap(([name, format]) => {
    const authors = listCandidates(name, format, checks);
    if (authors.length === 0) return [];
    const [found, failed] = [countMatches(format.pass, text), matches(format.fail, text)];
    const [listed = 0, uncounted = 0] =
      found || failed ? [format.count, format.uncounted].map((each) => sumMatches(each, text)) : [];
    const isAllUncounted = found > 0 && listed > 0 && uncounted >= listed;
    const isNever = () => matches(format.never, text) || (isAllUncounted && !format.listsFiles);
    const listsOnlyFiles = isAllUncounted && format.listsFiles === true;
    const passes = found > 0 && isNever() ? 0 : found;
    const isEmpty = () => isNever() || (passes < authors.length && matches(format.none, text));
    return [{ name, format, passes, failed, isEmpty, listsOnlyFiles, count: listed - uncounted, authors }];
  });
}

function splitOutputByCheck(runners: Runners, section: OutputSection): [ShellStep, CheckOutput][] {
  const all = findSummaries(runners, section);
  const banners = findBanners(section.text).slice(0, MAX_BANNERS);
  const scripts = section.checks.filter(({ runner }) => runner?.tasks === 'first');
  const body = banners.flatMap((banner) => readSteps(runners, banner.body, 'passed') ?? []);
  return section.checks.map((check) => {
    const announced = section.opened && check === section.checks[0];
    const isOwn = announced || (scripts.length === 1 && scripts[0] === check);
    const summaries = all.filter(({ name }) => check.runner?.formats?.includes(name) ?? true);
    const packages = new Set(banners.map(({ owner }) => owner)).size;
    return [check, { ...section, summaries, announced, body: isOwn ? body : [], packages }];
  });
}

function isOwn({ authors }: RunnerSummary, check: ShellStep): boolean {
  return authors.length === 1 && authors[0] === check;
}

function withoutInertSteps(runners: Runners, body: ShellStep[]): ShellStep[] {
  const inert = [...runners.quiet, 'echo', 'printf', 'cat', 'tee', 'tail', 'head', 'grep'];
  return body.filter(({ words: [name] }) => name !== undefined && !inert.includes(name));
}

function listCuts({ runners, output, exit, views }: CommandRun, check: ShellStep): OutputCut[] {
  const unfinished = check.background || exit.kind === 'running' || exit.kind === 'interrupted';
  const shortened = output.shortened || matches(runners.output.truncated, output.text, 'i');
  return [...(views.get(check)?.cuts ?? []), ...(unfinished || shortened ? ['some' as const] : [])];
}

/** Whether a passing summary speaks for the whole run, with no help from an exit code. */
function coversWholeRun(
  run: CommandRun,
  check: ShellStep,
  sight: CheckOutput,
  { format, passes, authors }: RunnerSummary,
): boolean {
  const cuts = listCuts(run, check);
  if (passes < authors.length || (format.end && !matches(format.end, sight.text))) return false;
  // What a script runs after its tests can fail in a way that we do not know.
  const last = withoutInertSteps(run.runners, sight.body).at(-1);
  if (last?.job && last.job !== format.kind && last.job !== 'mixed') return false;
  if (last && !last.job && sight.body.some(({ job }) => job === format.kind && job)) return false;
  if (cuts.length === 0) return true;
  // A missed coverage threshold is reported apart from the summary.
  if ([check, ...sight.body].some(({ words }) => words.some((word) => COVERAGE_FLAG.test(word)))) return false;

  const hasSeveral = check.runner?.several || hasFlag(check, 'several') || run.output.mixed || sight.packages > 1;
  if (hasSeveral || sight.body.some((step) => step.runner?.several || hasFlag(step, 'several'))) return false;
  if (passes > authors.length && !format.end) return false;
  const survives = cuts.every((cut) => format.survives === 'any' || format.survives === cut);
  return survives && (!format.whole || matches(format.whole, sight.text));
}

/** Why exit code 0 is not enough, if it is not. */
function findDoubt(run: CommandRun, check: ShellStep, sight: CheckOutput, kind: EvidenceKind): string | undefined {
  const isAllowed = (step: ShellStep) =>
    hasFlag(step, 'doubtful') && step.words.includes('--if-present') && sight.announced;
  if ([check, ...sight.body].some((step) => hasFlag(step, 'doubtful') && !isAllowed(step))) {
    return 'it may have checked nothing';
  }
  if (!check.words.every(isKnown)) return 'its arguments are not known';
  if (kind !== 'test') return undefined;
  const isHidden = hasFlag(check, 'mute') || (run.views.get(check)?.cuts.length ?? 0) > 0;
  const { needs } = check.runner ?? {};
  const isLacking = needs === 'summary' || (needs === 'output' && /^(echo .*\n.*)?$/.test(sight.text));
  return isHidden || isLacking ? 'no summary shows that tests ran' : undefined;
}

function explainUnknown({ exit }: CommandRun, check: ShellStep): string {
  if (exit.kind === 'running' || check.background) return 'still running';
  if (exit.kind === 'interrupted') return 'timed out or interrupted';
  return exit.kind === 'unreported' ? 'no exit code and no complete summary' : 'its exit code is hidden';
}

/** Whether what is left of a test run with no summary and no exit code shows that it failed. */
function showsFailure(run: CommandRun, check: ShellStep, { text, checks }: CheckOutput, lastLine: string): boolean {
  const { anywhere, atEnd } = run.runners.failureSigns;
  const testers = checks.filter(({ job }) => job === 'test' || job === 'mixed');
  // A passing run may log an error with its stack, but does not end with one.
  const isEndSeen =
    check.stderr === check.stdout &&
    check.stdout.to !== 'screen' &&
    listCuts(run, check).every((cut) => cut === 'tail');
  const isAlone = !run.tainted && testers.length === 1 && testers[0] === check;
  return isAlone && (matches(anywhere, text) || (isEndSeen && matches(atEnd, lastLine)));
}

function decide(
  run: CommandRun,
  check: ShellStep,
  sight: CheckOutput,
  status: StepStatus,
  kind: EvidenceKind,
): [CheckResult, string] {
  const { runners, exit } = run;
  const says = (what: keyof Runners['output']) => matches(runners.output[what], sight.text, 'i');
  const code = exit.kind === 'code' ? exit.code : 0;
  const relevant = sight.summaries.filter(({ format }) => format.kind === kind || (kind !== 'test' && format.pass));
  const isTrusted = !run.tainted && !run.views.get(check)?.cuts.includes('all');
  const passing = relevant.filter(({ passes, authors }) => passes >= authors.length && authors.includes(check));
  const isConfirmed = status === 'passed' && passing.some(({ format }) => !format.generic);
  const failing = sight.summaries.filter(({ failed, format }) => failed && !(format.generic && isConfirmed));
  const cannotStart = says('absent') || (status === 'failed' && COULD_NOT_START.includes(code));
  const work = withoutInertSteps(runners, sight.body);

  if (sight.body.length > 0 && work.every((step) => hasFlag(step, 'idle')))
    return ['unknown', 'the script checks nothing'];
  // A task runner reports a missing program as a failure of its own.
  const blamed = failing.filter(({ format }) => !cannotStart || format.pass || format.none);
  if (blamed.some((summary) => isOwn(summary, check)) && !(run.tainted && status === 'passed')) {
    return ['fail', status === 'failed' ? `exit code ${code}` : 'its output reports a failure'];
  }
  if (cannotStart && passing.length === 0) return ['unknown', 'it could not start'];
  const isEmpty =
    passing.length === 0 &&
    (says('none') ||
      sight.summaries.some(({ isEmpty, format }) => (format.kind === kind || check.runner?.formats) && isEmpty()));
  if (isEmpty && failing.length === 0) return ['unknown', kind === 'test' ? 'no tests ran' : 'nothing was checked'];
  if (status === 'failed')
    return KILLED.includes(code) ? ['unknown', 'timed out or interrupted'] : ['fail', `exit code ${code}`];
  if (failing.length > 0) return ['unknown', 'the output reports a failure that may be its own'];
  if (says('never')) return ['unknown', 'it is watching for changes'];

  const isMasked = work.some((step) => step.status !== 'passed');
  if (status === 'passed' && !isMasked) {
    const doubt = findDoubt(run, check, sight, kind);
    return doubt && !(isTrusted && passing.length > 0) ? ['unknown', doubt] : ['pass', 'exit code 0'];
  }
  // A crash, or an exit code that the command printed itself, comes after the summary.
  const lastLine = sight.text.slice(-300).trim().split('\n').at(-1) ?? '';
  if (passing.length === 0 && showsFailure(run, check, sight, lastLine)) return ['fail', 'its output shows a failure'];
  const isSuspect =
    status === 'suspect' || status === 'failed-if-run' || matches(runners.output.ominous, lastLine, 'i');
  const isSettled =
    isTrusted &&
    !isSuspect &&
    passing.some((summary) => summary.format.kind === kind && coversWholeRun(run, check, sight, summary));
  return isSettled ? ['pass', 'its summary reports a pass'] : ['unknown', explainUnknown(run, check)];
}

export function judge(run: CommandRun, checks: ShellStep[]): Map<ShellStep, CheckVerdict> {
  const sights = splitIntoSections(run.output.text, checks).flatMap((section) =>
    splitOutputByCheck(run.runners, section),
  );
  const started = sights.flatMap(([check, { announced, summaries }]) => {
    const hasSpoken = summaries.some(
      (summary) => isOwn(summary, check) && summary.format.kind === check.job && (summary.passes || summary.failed),
    );
    return !run.tainted && (announced || hasSpoken) ? [check] : [];
  });
  // A check that is seen to have started shows that all before it in an && chain succeeded.
  const succeeded = new Set(started.flatMap(({ given }) => given));
  return new Map(
    sights.map(([check, sight]) => {
      const hasFailed = check.status === 'failed-if-run' && started.includes(check);
      const status = succeeded.has(check) ? 'passed' : hasFailed ? 'failed' : check.status;
      const tests = sight.summaries.filter(({ format, authors }) => format.kind === 'test' && authors.includes(check));
      const ranTests = tests.some(({ passes, failed }) => passes || failed);
      const mixed = ranTests
        ? 'test'
        : check.runner?.formats || sight.body.some(({ job }) => job === 'build')
          ? 'build'
          : 'lint';
      const kind = check.job === 'mixed' ? mixed : (check.job as EvidenceKind);
      const [result, detail] = decide(run, check, sight, status, kind);
      const shown = tests.filter((summary) => summary.passes && isOwn(summary, check) && !run.tainted);
      const isCut = listCuts(run, check).length > 0;
      const counted = tests.find((summary) => summary.count > 0 && isOwn(summary, check));
      const seen = {
        shown: shown.map(({ name }) => name),
        ranTests:
          (ranTests && !run.tainted && !tests.some(({ listsOnlyFiles }) => listsOnlyFiles)) ||
          Boolean(check.runner?.isOwn && !check.runner.formats),
        count: isCut || run.tainted ? undefined : counted?.count,
        cut: isCut && status !== 'passed',
      };
      return [check, { kind, result, detail, body: sight.body, ...seen }];
    }),
  );
}
