// The projects of a workspace, their tests, and which of those a command runs.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { TestSelection } from '../../core/work.ts';
import { isObject, parseObject } from '../../lib/json.ts';
import { manifestLanguage, mayBeTestFile, sourceLanguage, subjectName } from '../file-kinds.ts';

/** A project's tests are searched for the imports of a file only if they are no more than this. */
const MAX_SEARCHED_TESTS = 1000;
/** Runners that take a bare word for any test file whose path holds it. */
const MATCHES_BY_SUBSTRING = ['jest', 'vitest', 'playwright', 'bun'];
export const PACKAGE_MANAGERS = ['npm', 'pnpm', 'yarn', 'bun'];
/** The files that Node's runner finds by itself. */
const FOUND_BY_NODE = /(^|\/)test(\/|(-[^/]+)?\.\w+$)|[._-]test\.\w+$/;

/** What is known of a workspace's files. Without the tree, that is only the paths that the traffic named. */
export interface WorkspaceLayout {
  isWhole: boolean;
  /** By language. Rust keeps tests inside its sources, so there a crate's manifest stands for them. */
  tests: Map<string, string[]>;
  /** The manifests, by the folder that each is in. */
  manifests: Map<string, string[]>;
  read(path: string): string;
}

/** `read` is given where the tree can be read, and the layout is then to hold all of its files. */
export function createLayout(read?: WorkspaceLayout['read']): WorkspaceLayout {
  return { isWhole: read !== undefined, tests: new Map(), manifests: new Map(), read: read ?? (() => '') };
}

export function parentFolder(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf('/')));
}

export function isUnder(path: string, folder: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

function append(lists: Map<string, string[]>, key: string, value: string): void {
  const list = lists.get(key) ?? [];
  list.push(value);
  lists.set(key, list);
}

export function addToLayout(layout: WorkspaceLayout, path: string): void {
  if (manifestLanguage(path)) append(layout.manifests, parentFolder(path), path);
  else if (mayBeTestFile(path)) append(layout.tests, sourceLanguage(path) ?? '', path);
}

/** The folder of the nearest manifest of that language above a file, or else the root. */
export function findProject({ manifests }: WorkspaceLayout, path: string, language?: string): string {
  for (let folder = parentFolder(path); folder !== ''; folder = parentFolder(folder)) {
    if (manifests.get(folder)?.some((manifest) => !language || manifestLanguage(manifest) === language)) return folder;
  }
  return '';
}

/** The tests that answer for a project: its own, or with none, those of the nearest project around it that has some. */
export function findSuite(
  layout: WorkspaceLayout,
  project: string,
  language: string,
): { project: string; tests: string[] } {
  const within = (layout.tests.get(language) ?? []).filter((test) => isUnder(test, project));
  const own = within.filter((test) => findProject(layout, test, language) === project);
  if (own.length > 0 || within.length > 0 || project === '') return { project, tests: own.length > 0 ? own : within };
  return findSuite(layout, findProject(layout, project, language), language);
}

export function importsFile(source: string, path: string): boolean {
  const { name, dir } = posix.parse(path);
  const module = (/^(index|mod|__init__)$/.test(name) && posix.basename(dir)) || name;
  const named = new RegExp(`(?<![\\w-])${module.replace(/[^\w]/g, '\\$&')}(?![\\w-])`);
  return (source.match(/^.{0,300}\b(import|require|require_relative|from|use)\b.*$/gm) ?? []).some((line) =>
    named.test(line),
  );
}

/** How many folders two paths share, leaving out those that only part sources from tests. */
function countSharedFolders(one: string, other: string): number {
  const others = parentFolder(other).split('/');
  return parentFolder(one)
    .split('/')
    .filter((name) => others.includes(name) && !/^(src|lib|tests?|)$/.test(name)).length;
}

/** Node's runner counts a file that declares no test as one that passed. */
export function declaresTests({ isWhole, read }: WorkspaceLayout, test: string): boolean {
  if (!isWhole || sourceLanguage(test) !== 'javascript') return true;
  return /^(?!\s*(\/\/|\*)).*\b(it|test)(\.\w+)*\s*[(`]/m.test(read(test));
}

/** The tests that plainly belong to a file: those of its package in Go, those that bear its name, or those that import it. */
export function findOwnTests(layout: WorkspaceLayout, path: string, suite: string[]): string[] {
  if (suite.includes(path)) return [path];
  if (path.endsWith('.go')) return suite.filter((test) => parentFolder(test) === parentFolder(path));
  const subject = subjectName(path);
  const named = suite.filter((test) => subjectName(test) === subject && declaresTests(layout, test));
  const closest = Math.max(0, ...named.map((test) => countSharedFolders(test, path)));
  if (named.length > 0) return named.filter((test) => countSharedFolders(test, path) === closest);
  return suite.length > MAX_SEARCHED_TESTS
    ? []
    : suite.filter((test) => importsFile(layout.read(test), path) && declaresTests(layout, test));
}

function matchesTarget(target: string, test: string, { directory, formats }: TestSelection): boolean {
  // Cargo's operands are parts of the names of tests, and no paths.
  if (formats.includes('cargo test')) return false;
  const path = posix.join(directory, target).replace(/\/$|^\.$/, '');
  if (test.endsWith('.go')) {
    return target.endsWith('...') ? isUnder(test, parentFolder(path)) : parentFolder(test) === path;
  }
  if (isUnder(test, path) || (/[*?{]/.test(path) && picomatch.isMatch(test, [path, `${path}/**`]))) return true;
  if (test.endsWith('.py')) return isUnder(test.slice(0, -3), posix.join(directory, target.replaceAll('.', '/')));
  return (
    formats.some((format) => MATCHES_BY_SUBSTRING.includes(format)) && test.slice(directory.length).includes(target)
  );
}

/** `-Dtest=CalcTest`, `--tests '*.CalcTest'` and `cargo test --test api` run a whole file. Any other filter may not. */
function namesWholeFile(filter: string, test: string): boolean {
  const { name } = posix.parse(test);
  const isByClass = /\.(java|kt|scala|groovy|cs|fs|php|rs)$/.test(test);
  return isByClass && filter.split(',').some((each) => each.split(/[.*~=]/).findLast(Boolean) === name);
}

function isMember(layout: WorkspaceLayout, project: string, member: string, directory: string): boolean {
  const wanted = member.replace(/^\.\/|^:|\.\.\.$|\/$/g, '').replaceAll(':', '/');
  if (posix.join(directory, wanted) === project || posix.basename(project) === wanted) return true;
  const texts = (layout.manifests.get(project) ?? []).map(layout.read);
  return texts.some((text) =>
    /^\s*"?name"?\s*[:=]\s*"([^"]+)"|^\{\s*"name":\s*"([^"]+)"/m.exec(text)?.slice(1).includes(wanted),
  );
}

export function readPackageScript(manifest: string, name: string): string | undefined {
  const scripts = parseObject(manifest)?.scripts;
  return isObject(scripts) && typeof scripts[name] === 'string' ? scripts[name] : undefined;
}

/** A package manager that goes through all packages passes over those that lack the script. */
function lacksScript(layout: WorkspaceLayout, { task }: TestSelection, project: string): boolean {
  if (!layout.isWhole || !task || !PACKAGE_MANAGERS.includes(task.program)) return false;
  return readPackageScript(layout.read(posix.join(project, 'package.json')), task.name) === undefined;
}

/** Whether a command that starts in one project goes on to the tests of another. */
export function reachesProject(
  layout: WorkspaceLayout,
  selection: TestSelection,
  project: string,
  language?: string,
): boolean {
  const { directory, members, recursive, task, targets } = selection;
  if (members.length > 0) return members.some((member) => isMember(layout, project, member, directory));
  if (!isUnder(project, directory) || project === directory) return isUnder(directory, project);
  if (recursive) return !lacksScript(layout, selection, project);
  if (language === 'java') return true;
  // A Go module and a Rust package keep to themselves. A Cargo workspace with no package of its own runs its members.
  if (language === 'rust') return !/^\[package\]/m.test(layout.read(posix.join(directory, 'Cargo.toml')));
  return language !== 'go' && (task === undefined || targets.length > 0);
}

/** Whether a runner plainly does not look at a test file, whatever its settings are. */
export function overlooksTest(selection: TestSelection, test: string): boolean {
  const { task, targets, formats } = selection;
  if (task) return false;
  if (targets.length > 0) return !targets.some((target) => matchesTarget(target, test, selection));
  return formats[0] === 'node' && !FOUND_BY_NODE.test(test);
}

export function runsTest(layout: WorkspaceLayout, selection: TestSelection, test: string, language: string): boolean {
  const { directory, targets, filters, languages, formats } = selection;
  if (languages.length > 0 && !languages.includes(language)) return false;
  if (!reachesProject(layout, selection, findProject(layout, test, language), language)) return false;
  if (!filters.every((filter) => namesWholeFile(filter, test))) return false;
  if (targets.length > 0) return targets.some((target) => matchesTarget(target, test, selection));
  if (overlooksTest(selection, test)) return false;
  // A browser test runner leaves the unit tests alone.
  if (formats.includes('playwright')) return isUnder(test, directory) && /playwright/.test(layout.read(test));
  if (test.endsWith('.go') && !selection.task) return parentFolder(test) === directory;
  return selection.members.length > 0 || isUnder(test, directory);
}
