// How far the checks that passed cover the files that changed.
import { posix } from 'node:path';
import type { Coverage, RecordedCheck, TestSelection, WorkState } from '../../core/work.ts';
import { isProse, lockFileLanguage, manifestLanguage, mayBeTestFile, sourceLanguage } from '../file-kinds.ts';
import { runsInlineTests, runsRelatedTests } from './by-source.ts';
import {
  addToLayout,
  createLayout,
  declaresTests,
  findOwnTests,
  findProject,
  findSuite,
  isUnder,
  overlooksTest,
  reachesProject,
  runsTest,
  type WorkspaceLayout,
} from './projects.ts';

/** Stands for the files of an edit that named none. Only the root's whole suite covers it. */
const ANY_FILE = 'the changes';

const ONLY_PROSE = { missing: 'only prose has changed, which no test covers', nothingToRun: true };

/** A passing check, with what it comes to once its scripts are read. */
export interface PassingCheck {
  check: RecordedCheck;
  selections: TestSelection[];
}

export interface CoverageInput {
  state: WorkState;
  changed: string[];
  layout: WorkspaceLayout;
  /** The passes on this content. */
  passes: PassingCheck[];
  /** Why no run of the tests can be trusted, if a test has been skipped or deleted. */
  loss?: string;
}

/** A project's own test command speaks for the whole project, whatever its script selects. */
function isOwnCommand({ task, targets, filters }: TestSelection): boolean {
  return (
    task !== undefined && /^(tests?|spec|check|verify|ci)$/.test(task.name) && targets.length + filters.length === 0
  );
}

function runsWholeSuite(layout: WorkspaceLayout, selections: TestSelection[], path: string, language: string): boolean {
  const nearest = findProject(layout, path, language);
  const { project, tests } = findSuite(layout, nearest, language);
  const speaksFor = (selection: TestSelection, folder: string) => {
    const { directory, languages, targets, filters, task, formats } = selection;
    if (languages.length > 0 && !languages.includes(language)) return false;
    if (!isUnder(folder, directory) && (layout.isWhole || !isUnder(path, directory))) return false;
    if (!reachesProject(layout, selection, folder, language)) return false;
    if (task) return isOwnCommand(selection);
    // With a list of the tests, a runner is judged by that list below.
    if ((layout.isWhole && tests.length > 0) || filters.length > 0 || formats.includes('playwright')) return false;
    if (language === 'go') return targets.includes('./...');
    return targets.length === 0 || targets.some((target) => /^(\.\/)?(tests?|specs?)\/?$/.test(target));
  };
  if (
    selections.some((selection) => speaksFor(selection, nearest) || (tests.length > 0 && speaksFor(selection, project)))
  )
    return true;
  return layout.isWhole && tests.length > 0 && runsAll(layout, selections, tests, language);
}

/** What a task runs is known only from its script, which is among the selections if it could be read. */
function runsAll(layout: WorkspaceLayout, selections: TestSelection[], tests: string[], language: string): boolean {
  const known = selections.filter(
    (one) => !one.task || isOwnCommand(one) || one.targets.length + one.filters.length > 0,
  );
  return tests.every((test) => known.some((selection) => runsTest(layout, selection, test, language)));
}

/** A file that is no source, such as a setting or a template, answers to the languages that are tested around it. */
function listLanguages(layout: WorkspaceLayout, selections: TestSelection[], path: string): string[] {
  const own = sourceLanguage(path) ?? manifestLanguage(path) ?? lockFileLanguage(path);
  if (own) return [own];
  const project = findProject(layout, path);
  const declared = (project === '' ? [] : (layout.manifests.get(project) ?? [])).flatMap(
    (file) => manifestLanguage(file) ?? [],
  );
  const seen = [...layout.tests.keys(), ...selections.flatMap(({ languages }) => languages)];
  return [...new Set(declared.length > 0 ? declared : [...seen, ''])];
}

function listOwnTests(layout: WorkspaceLayout, path: string, language: string): string[] {
  return findOwnTests(layout, path, findSuite(layout, findProject(layout, path, language), language).tests);
}

function createCoverageTest(layout: WorkspaceLayout, selections: TestSelection[]): (path: string) => boolean {
  const wholeSuites = new Map<string, boolean>();
  const isWholeSuiteRun = (path: string, language: string) => {
    const key = `${language} ${layout.isWhole ? findProject(layout, path, language) : posix.dirname(path)}`;
    if (!wholeSuites.has(key)) wholeSuites.set(key, runsWholeSuite(layout, selections, path, language));
    return wholeSuites.get(key);
  };
  const runners = selections.filter(({ task }) => !task);
  /** The project's own command does not speak for a changed test that its script leaves out. */
  const isOverlooked = (path: string) =>
    layout.isWhole &&
    runners.length > 0 &&
    !selections.some(({ recursive, members }) => recursive || members.length > 0) &&
    sourceLanguage(path) === 'javascript' &&
    mayBeTestFile(path) &&
    runners.every((runner) => overlooksTest(runner, path)) &&
    declaresTests(layout, path);
  return (path) => {
    if (isOverlooked(path)) return false;
    if (listLanguages(layout, selections, path).some((language) => isWholeSuiteRun(path, language))) return true;
    const language = sourceLanguage(path);
    if (!language || selections.length === 0) return false;
    const own = listOwnTests(layout, path, language);
    if (own.length === 0) return selections.some((selection) => runsInlineTests(layout, selection, path));
    return (
      runsAll(layout, selections, own, language) ||
      selections.some((selection) => runsRelatedTests(layout, selection, path, own))
    );
  };
}

function hasTests({ layout, state }: CoverageInput, path: string): boolean {
  const ran = state.checks.flatMap(({ tests, result }) => (tests && (tests.shown || result === 'fail') ? tests : []));
  return listLanguages(layout, ran, path).some(
    (language) =>
      findSuite(layout, findProject(layout, path, language), language).tests.length > 0 ||
      ran.some(
        ({ directory, languages }) =>
          isUnder(path, directory) && (languages.length === 0 || languages.includes(language)),
      ),
  );
}

/** Why a pass shows less than it seems to. */
function findDoubt(
  { check: { name, kind, tests }, selections }: PassingCheck,
  layout: WorkspaceLayout,
): Pick<Coverage, 'missing' | 'move'> | undefined {
  if (kind !== 'test') return { missing: `only ${name} has passed, which runs no tests` };
  // A known runner that is told to be quiet, or runs in the background, has still run the tests that it selects.
  const selectsTests = (selection: TestSelection) =>
    !selection.task &&
    selection.languages.some((language) =>
      layout.tests
        .get(language)
        ?.some((test) => runsTest(layout, selection, test, language) && declaresTests(layout, test)),
    );
  if (!tests || !(tests.shown || (layout.isWhole && !tests.cut && selections.some(selectsTests)))) {
    return { missing: `${name} was not seen to run any test` };
  }
  if (selections.some(({ updatesSnapshots }) => updatesSnapshots)) {
    return {
      missing: `${name} rewrote the snapshots that it compares with`,
      move: 'run the tests without updating snapshots',
    };
  }
  const holdsProjects = [...layout.manifests.keys()].some(
    (folder) => folder !== tests.directory && isUnder(folder, tests.directory),
  );
  const isOneRun =
    selections.length > 1
      ? selections.every(({ directory, recursive }) => directory === tests.directory && !recursive)
      : !holdsProjects;
  if (tests.cut && tests.task && tests.members.length === 0 && !isOneRun) {
    return {
      missing: `only a part of the output of ${name} was seen, and it may run several suites`,
      move: `rerun ${name} with no pipe after it`,
    };
  }
  return undefined;
}

function listFiles(paths: string[]): string {
  return paths.length > 3 ? `${paths.slice(0, 2).join(', ')} and ${paths.length - 2} more` : paths.join(', ');
}

/** A file needs all of its own tests. Where only some have run, the rest are named. */
function describeUncovered(layout: WorkspaceLayout, selections: TestSelection[], paths: string[]): string {
  const [path = ''] = paths;
  const language = sourceLanguage(path);
  const own = language && paths.length === 1 ? listOwnTests(layout, path, language) : [];
  const left = own.filter((test) => language && !runsAll(layout, selections, [test], language));
  return left.length > 0 && left.length < own.length
    ? `the tests of ${path} in ${listFiles(left)} have not run`
    : `no test that passed covers ${listFiles(paths)}`;
}

export function assessCoverage(assessed: CoverageInput): Coverage {
  const { state, changed, layout, passes } = assessed;
  if (passes.some(({ check }) => check.claim)) return { level: 'full', claimed: true };
  const code = changed.filter((path) => !isProse(path));
  const onlyProse = code.length === 0 && changed.length > 0;
  if (passes.length === 0) {
    return onlyProse ? { level: 'none', ...ONLY_PROSE } : { level: 'none' };
  }

  const short = state.checks.find(({ expectedCount, result }) => expectedCount && result !== 'fail');
  const loss =
    assessed.loss ?? (short && `${short.name} runs fewer tests than the ${short.expectedCount} that it failed with`);
  if (loss) return { level: 'partial', missing: loss, move: 'restore the tests that were skipped or deleted' };

  const doubts = passes.map((pass) => findDoubt(pass, layout));
  const selections = passes.flatMap((pass, index) => (doubts[index] ? [] : pass.selections));
  const isCovered = createCoverageTest(layout, selections);
  // A deleted test needs no test of its own.
  const presentTests = new Set([...layout.tests.values()].flat());
  const isDeletedTest = (path: string) => layout.isWhole && mayBeTestFile(path) && !presentTests.has(path);
  const wanted = code.filter((path) => !isDeletedTest(path));
  const uncovered = (wanted.length > 0 ? wanted : [ANY_FILE]).filter((path) => !isCovered(path));
  if (uncovered.length === 0) return { level: 'full' };
  if (onlyProse) return { level: 'partial', ...ONLY_PROSE };

  const testable = changed.length === 0 ? [] : uncovered.filter((path) => hasTests(assessed, path));
  if (testable.length === 0) {
    const missing =
      changed.length === 0
        ? 'nothing has changed, and the whole suite has not run'
        : `there are no tests for ${listFiles(uncovered)}`;
    return { level: 'partial', missing, nothingToRun: true };
  }
  const move = `run the tests that cover ${testable.find((path) => !layout.isWhole || layout.read(path)) ?? ANY_FILE}`;
  const doubt =
    doubts.findLast((found) => found?.move) ?? (selections.length === 0 ? doubts.findLast(Boolean) : undefined);
  return {
    level: 'partial',
    missing: doubt?.missing ?? describeUncovered(layout, selections, testable),
    move: doubt?.move ?? move,
  };
}

/** Without the tree, the changes are the edits that were reported, and the tests are those that a command named. */
export function assessTraffic(state: WorkState): Coverage {
  const changed = [...new Set(state.edits.flatMap(({ files }) => (files.length > 0 ? files : ANY_FILE)))];
  const passes = state.checks.flatMap((check) =>
    check.proves && check.generation === state.mutationGeneration
      ? { check, selections: check.tests ? [check.tests] : [] }
      : [],
  );
  const layout = createLayout();
  if (passes.length > 0) {
    const named = passes.flatMap(({ selections }) =>
      selections.flatMap(({ directory, targets }) => targets.map((target) => posix.join(directory, target))),
    );
    const packages = changed.flatMap(
      (path) => /^(packages|apps)\/[^/]+\//.exec(path)?.[0].concat('package.json') ?? [],
    );
    for (const path of new Set([...changed, ...named, ...packages])) addToLayout(layout, path);
  }
  return assessCoverage({ state, changed, layout, passes });
}
