// The files that a command writes. A plain edit names its files, and anything else that may write stands for any file.
import { posix } from 'node:path';
import type { WorkspaceLocation } from '../../core/tool-effect.ts';
import { toWorkspacePath } from '../../core/workspace-paths.ts';
import { hasFlag } from './identify.ts';
import { matches, type Runners } from './runners.ts';
import { resolveShellPath, type ShellStep } from './steps.ts';
import { isKnown, listOperands, UNKNOWN } from './words.ts';

/** Files in the command's directory that it does not name. */
const UNNAMED_FILES = [`./${UNKNOWN}`];
const MAX_FILES = 200;
const PATCHED_FILE = /^(?:\*\*\* (?:(?:Add|Update|Delete) File|Move to): |\+\+\+ (?:b\/)?)([^\t\n]+)/gm;
const LOG_EXTENSION = /^(\.(log|txt|out|err|tap|xml|json))?$/;

function listPatched({ words, input }: ShellStep): string[] {
  const files = [...(input ?? words.join('\n')).matchAll(PATCHED_FILE)].map(([, file = '']) => file.trim());
  return files.length > 0 && !files.includes('/dev/null') ? files : UNNAMED_FILES;
}

function listGitEdits(runners: Runners, args: string[]): string[] {
  const [verb = '', ...operands] = listOperands(args, ['-C', '-c', '-s', '--source']);
  if (!verb || matches(runners.edits.unchangedByGit, args.slice(args.indexOf(verb)).join(' '))) return [];
  const namesFiles = ['rm', 'mv', 'restore'].includes(verb);
  const files = args.includes('--') ? args.slice(args.indexOf('--') + 1) : namesFiles ? operands : UNNAMED_FILES;
  return files.map((path) => resolveShellPath(listFlagValues(args, '-C')[0] ?? '.', path));
}

function listFlagValues(args: string[], flag: string): string[] {
  return args.filter((_, index) => args[index - 1] === flag);
}

function listEdits(runners: Runners, step: ShellStep): string[] {
  const [name = '', ...args] = step.words;
  if (args.includes('--dry-run') || args.includes('--help') || hasFlag(step, 'idle')) return [];
  if (step.job === 'edit' || (step.job && hasFlag(step, 'writes'))) {
    const named = step.args.flatMap(({ role, words }) => (role === 'operand' ? words : []));
    const isPaths = step.job !== 'test' && !step.runner?.tasks && step.args.every(({ role }) => role);
    const files = step.runner?.files ?? (isPaths ? named : []);
    return files.length > 0 ? files : UNNAMED_FILES;
  }
  if (name === 'git') return listGitEdits(runners, args);
  if (['rm', 'mv', 'unlink', 'tee'].includes(name)) return listOperands(args);
  if (['touch', 'truncate'].includes(name)) return listOperands(args, ['-s', '-d', '-t', '-r']);
  if (['cp', 'ln', 'rsync', 'install'].includes(name)) {
    return name !== 'rsync' && args.includes('-t') ? listFlagValues(args, '-t') : listOperands(args).slice(1).slice(-1);
  }
  if (['patch', 'apply_patch', 'applypatch'].includes(name)) {
    return listPatched(step).map((path) => resolveShellPath(listFlagValues(args, '-d')[0] ?? '.', path));
  }
  if (['sed', 'perl', 'ruby'].includes(name) && args.some((word) => /^(-[\dEalnprsuwz]*i|--in-place)/.test(word))) {
    const scripts = args.filter((word) => /^(-[a-zA-Z\d]{0,6}e|-f|--expression)$/.test(word));
    const files = listOperands(args, scripts).filter(Boolean);
    return scripts.length > 0 ? files : files.slice(1);
  }
  const text = `${step.words.join(' ')} ${step.input ?? ''}`;
  return !step.job && matches(runners.edits.mayWrite, text) ? UNNAMED_FILES : [];
}

/** Every path that a step writes, whether in the workspace or not. */
export function listWrittenPaths(runners: Runners, step: ShellStep): string[] {
  const named = listEdits(runners, step);
  const paths = named.length > MAX_FILES ? [...named.slice(0, MAX_FILES), ...UNNAMED_FILES] : named;
  return [...step.writes, ...paths.map((path) => resolveShellPath(step.cwd, path))];
}

/** The named files among the edits of the workspace, or undefined if none of the paths is one. */
export function selectWorkspaceEdits(paths: string[], logs: string[], site: WorkspaceLocation): string[] | undefined {
  const isLog = (path: string) => logs.includes(path) && LOG_EXTENSION.test(posix.extname(path));
  const edits = paths.flatMap((path) => (isLog(path) ? [] : (toWorkspacePath(path, site) ?? [])));
  if (edits.length === 0) return undefined;
  return [...new Set(edits.filter((file) => file !== '' && isKnown(file) && !/[*?]|\.\.\.$/.test(file)))];
}
