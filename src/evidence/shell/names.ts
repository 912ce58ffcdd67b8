// What a check is called, and which suites it runs.
import { posix } from 'node:path';
import type { WorkspaceLocation } from '../../core/tool-effect.ts';
import type { Evidence } from '../../core/work.ts';
import { toWorkspacePath } from '../../core/workspace-paths.ts';
import { digest } from '../../lib/hash.ts';
import { scrubCommand } from '../../lib/secrets/commands.ts';
import { hasFlag, withAliases } from './identify.ts';
import type { Runners } from './runners.ts';
import type { ShellStep } from './steps.ts';
import { isFlag, isKnown, UNKNOWN } from './words.ts';

const MAX_NAME = 80;
const TEST_FOLDER = /^(tests?|specs?)$/;
/** Other code that is kept under the root. */
const OTHER_CHECKOUT = /(^|\/)(\.?worktrees|node_modules)\//;

/** Words as a short line that is safe to store. Long lines that differ still differ once shortened. */
export function formatName(words: string[], directory?: string): string {
  const line = scrubCommand(words.map((word) => word.replaceAll(UNKNOWN, '')));
  const name = `${line}${directory ? ` (in ${directory.replace(/\p{Cc}/gu, ' ')})` : ''}`;
  return name.length > MAX_NAME ? `${name.slice(0, MAX_NAME - 8).toWellFormed()}… ${digest(name).slice(0, 6)}` : name;
}

/** The paths and filters that it is given, each relative to its directory. */
function listTargets(step: ShellStep): string[] {
  return step.args.flatMap(({ role, words: [word = ''] }) =>
    role === 'operand' && word !== '.' && word !== step.runner?.whole && !/^\d+$/.test(word) ? [word] : [],
  );
}

export function toRelativePath(word: string, step: ShellStep, site: WorkspaceLocation): string {
  const [from, to] = [toWorkspacePath('.', site, step.cwd), toWorkspacePath(word, site, step.cwd)];
  if (word.startsWith('/') && to !== undefined && !to.startsWith('/'))
    return posix.relative(`/${from}`, `/${to}`) || '.';
  return word.startsWith('./') && !word.endsWith('...') && step.runner?.whole === undefined
    ? word.slice(2) || '.'
    : word;
}

export function checkName(runners: Runners, step: ShellStep, site: WorkspaceLocation): string {
  const kept = step.args
    .filter(({ role }) => role !== 'noise' && role !== 'mute' && role !== 'directory')
    .flatMap(({ role, words }) => (role === 'operand' ? words.map((word) => toRelativePath(word, step, site)) : words));
  if (kept.at(-1) === '--') kept.pop();
  const [program = '', ...rest] = step.words;
  const words = withAliases(runners, [program.endsWith('.sh') ? posix.normalize(program) : program, ...kept]);
  const packages = step.packages.flatMap((argument) => argument.words);
  return formatName([...words, ...(step.runner ? [] : rest), ...packages], toWorkspacePath('.', site, step.cwd));
}

/** Where it runs and all that it runs are in the workspace. */
export function isInside(step: ShellStep, site: WorkspaceLocation): boolean {
  const paths = step.args.flatMap(({ role, words: [word = ''] }) => {
    if (role === 'operand' || (!role && !isFlag(word))) return [word];
    return role ? [] : word.split('=').slice(1);
  });
  const script = step.words.slice(0, 1).filter((program) => program.endsWith('.sh'));
  if (OTHER_CHECKOUT.test(toWorkspacePath('.', site, step.cwd) ?? '')) return false;
  return (
    isKnown(step.cwd) && ['.', ...script, ...paths].every((path) => toWorkspacePath(path, site, step.cwd) !== undefined)
  );
}

/** The folders that hold all of the paths, outermost first. */
function commonFolders(paths: string[]): string[] {
  const [first = [], ...others] = paths.map((path) => posix.normalize(path).split('/').filter(Boolean).slice(0, 6));
  const differs = first.findIndex((part, index) => /[*?:]/.test(part) || others.some((path) => path[index] !== part));
  return first.slice(0, differs < 0 ? undefined : differs).map((_, index) => first.slice(0, index + 1).join('/'));
}

/** `body` is what a script was seen to run, and `shown` the runners whose passing summaries it printed. */
export function identifySuites(
  step: ShellStep,
  site: WorkspaceLocation,
  body: ShellStep[],
  shown: string[],
): Pick<Evidence, 'covers' | 'partOf'> {
  const directory = toWorkspacePath('.', site, step.cwd) ?? step.cwd;
  const key = (suite = '', within = '') => digest(directory, suite, within).slice(0, 10);
  const isPlain = step.args.every(({ role }) => role) && step.words.every(isKnown) && step.packages.length === 0;
  if (!step.suite || !isPlain) return {};

  const targets = listTargets(step).map((word) => toRelativePath(word, step, site));
  const folders = commonFolders(targets);
  // A whole run leaves other members of the workspace out, and so does not cover them.
  const scope = hasFlag(step, 'member', 'wide', 'several') ? '*' : '';
  const partOf = [key(step.suite, scope), ...folders.map((folder) => key(step.suite, scope + folder))];
  const lacksWhole = step.runner?.whole !== undefined && !step.words.includes(step.runner.whole);
  if (hasFlag(step, 'part', 'member') || lacksWhole) return { partOf };
  if (targets.length > 0) {
    const isTestFolder = targets.length === 1 && folders.length === 1 && TEST_FOLDER.test(folders[0] ?? '');
    return isTestFolder ? { covers: [key(step.suite, folders[0])], partOf } : { partOf };
  }

  const covers = [key(step.suite), key(step.suite, scope)];
  for (const suite of step.runner?.tasks && step.suite.endsWith(' test') ? shown : []) {
    const inner = body.find((candidate) => candidate.suite === suite);
    if (inner && (inner.cwd !== '.' || hasFlag(inner, 'part', 'member'))) continue;
    const paths = inner ? listTargets(inner) : [];
    covers.push(...(paths.length > 0 ? paths.map((path) => key(suite, commonFolders([path]).at(-1))) : [key(suite)]));
  }
  return { covers: [...new Set(covers)], partOf };
}
