// Follows the gate's commands through scripts and task files, to the files that they run and name.
import { posix } from 'node:path';
import { loadRunners } from '../../../evidence/shell/load.ts';
import type { Runners } from '../../../evidence/shell/runners.ts';
import { readSteps, type ShellStep } from '../../../evidence/shell/steps.ts';
import { isFlag, isKnown, listOperands, UNKNOWN } from '../../../evidence/shell/words.ts';
import { globToRegExp } from '../../../lib/glob.ts';
import { type CommitTree, createTooLargeError, SYMLINK_MODE } from '../changes.ts';
import { getDiffPolicy } from '../policy.ts';
import { parseSettingsFile, toTable } from '../settings-files.ts';
import { isSurelyTestFile } from '../test-changes/files.ts';
import { hasChecks, outlineTests } from '../test-changes/outline.ts';
import { parseRecipes } from './recipes.ts';

const MAX_SCRIPTS = 2000;
const INTERPRETERS = /^(node|tsx|ts-node|bun|deno|python|ruby|perl|php|(ba|z|da)?sh|source|\.|pwsh|lua|awk|go|java)$/;
const PACKAGE_MANAGERS = /^(npm|pnpm|yarn|bun|composer|deno|turbo|nx|lerna|run-[sp]|npm-run-all2?|concurrently)$/;
const MANAGER_FLAGS = ['--prefix', '-C', '--dir', '--cwd', '-w', '--workspace', '--filter', '-F'];
const INSTALL_SCRIPTS = ['install', 'prepare', 'post-install-cmd', 'pre-install-cmd', 'post-autoload-dump'];
const MANIFESTS: Record<string, string> = { composer: 'composer.json', deno: 'deno.json' };
const RECIPE_FILES: Record<string, string[]> = {
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile', 'Justfile', '.justfile'],
};
/** Task files that are programs, and so count as a whole. */
const TASK_FILES: Record<string, string[]> = {
  rake: ['Rakefile'],
  task: ['Taskfile.yml', 'Taskfile.yaml'],
  invoke: ['tasks.py'],
  gradle: ['gradlew'],
  mvn: ['mvnw'],
};
const IMPLIED_SUFFIXES = ['', '.js', '.mjs', '.cjs', '.ts', '.py', '.rb', '/index.js', '/__main__.py', '/main.go'];

export interface GateTrace {
  /** What the gate uses of each file: the id of its content, or the scripts in it that are run. */
  uses: Map<string, string[]>;
  /** Files that the gate may rely on, or may be checking. */
  names: Set<string>;
  /** The paths and patterns that test runners are given. */
  targets: string[];
}

interface GateWalk extends GateTrace {
  tree: CommitTree;
  runners: Runners;
  seen: Set<string>;
}

function recordUse(walk: GateWalk, path: string, part: string): void {
  const parts = walk.uses.get(path) ?? [];
  parts.push(part);
  walk.uses.set(path, parts);
}

function isFirstVisit({ seen }: GateWalk, ...key: string[]): boolean {
  if (seen.size > MAX_SCRIPTS) throw createTooLargeError(`the gate runs over ${MAX_SCRIPTS} scripts`);
  const id = key.join('\0');
  if (seen.has(id)) return false;
  seen.add(id);
  return true;
}

/** A path that starts with a variable is looked for in each of `folders`. */
function resolveFiles({ tree }: GateWalk, folders: string[], word: string): string[] {
  const path = isKnown(word) ? word : word.replace(/^.*(?:[)}]|\$\w+)\//s, '');
  return folders.flatMap((folder) => {
    const start = posix.join(isKnown(folder) ? folder : '.', path.replaceAll('\\', '/'));
    return IMPLIED_SUFFIXES.map((ending) => start + ending).find((name) => tree.entries.has(name)) ?? [];
  });
}

function recordWholeFile(walk: GateWalk, path: string): void {
  const entry = walk.tree.entries.get(path);
  if (entry) recordUse(walk, path, `${entry.mode} ${entry.id}`);
}

async function traceFile(walk: GateWalk, path: string, cwd: string): Promise<void> {
  if (!isFirstVisit(walk, path, cwd)) return;
  const entry = walk.tree.entries.get(path);
  const text = await walk.tree.read(entry);
  const folder = posix.dirname(path);
  if (entry?.mode === SYMLINK_MODE) {
    recordWholeFile(walk, path);
    for (const target of resolveFiles(walk, [folder], text)) await traceFile(walk, target, cwd);
    return;
  }
  const isShell = /\.(ba)?sh$/.test(path) || /^#!.*sh\b/.test(text) || (!text.startsWith('#!') && !posix.extname(path));
  const startsChecks = isShell && readSteps(walk.runners, text, undefined)?.some(({ job }) => job);
  // A test file that the gate runs by name may still gain cases. The rules for tests check it instead.
  if (isSurelyTestFile(path) && !startsChecks && hasChecks(outlineTests(path, text))) {
    walk.targets.push(path);
    return;
  }
  if (getDiffPolicy().gate.sources(path)) {
    walk.names.add(path);
    return;
  }
  recordWholeFile(walk, path);
  if (isShell) return traceScript(walk, text, cwd, folder);
  for (const [, quoted, module] of text.matchAll(/["']([\w./-]+)["']|^(?:from|import) ([\w.]+)/gm)) {
    const files = resolveFiles(walk, [folder, cwd], quoted ?? module?.replaceAll('.', '/') ?? '');
    for (const file of files.filter((one) => !getDiffPolicy().gate.sources(one) && !isSurelyTestFile(one)))
      walk.names.add(file);
  }
}

async function tracePackageScripts(walk: GateWalk, { words: [program = '', ...args], cwd }: ShellStep): Promise<void> {
  const file = MANIFESTS[program] ?? 'package.json';
  const ownArgs = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined);
  const operands = listOperands(ownArgs, MANAGER_FLAGS).map((word) => word.replace(/^(npm|pnpm|yarn):/, ''));
  const installs = /^(ci|i|install|)$/.test(operands[0] ?? '');
  const wanted = installs ? INSTALL_SCRIPTS : operands;
  const patterns = wanted.flatMap((name) => [name, `pre${name}`, `post${name}`]).map(globToRegExp);
  const coversWorkspaces =
    /^(turbo|nx|lerna)$/.test(program) ||
    ownArgs.some((word) => /^(-r|-ws?|-F|--recursive|--filter|(--)?workspaces?)(=|$)/.test(word));
  const findManifestAbove = (folder: string): string => {
    const path = posix.join(folder, file);
    return walk.tree.entries.has(path) || folder === posix.dirname(folder)
      ? path
      : findManifestAbove(posix.dirname(folder));
  };
  const moved = ownArgs.find((_, index) => MANAGER_FLAGS.slice(0, 4).includes(ownArgs[index - 1] ?? '')) ?? '.';
  const nearest = resolveFiles(walk, [posix.join(cwd, moved)], file)[0] ?? findManifestAbove(isKnown(cwd) ? cwd : '.');
  const manifests = coversWorkspaces
    ? [...walk.tree.entries.keys()].filter((path) => posix.basename(path) === file)
    : [nearest];
  for (const path of manifests) {
    const settings = parseSettingsFile(path, await walk.tree.read(walk.tree.entries.get(path))) ?? {};
    for (const [name, body] of Object.entries(toTable(settings.scripts ?? settings.tasks))) {
      if (!patterns.some((pattern) => pattern.test(name)) || !isFirstVisit(walk, path, name)) continue;
      recordUse(walk, path, JSON.stringify([name, body]));
      for (const command of [body].flat().map(String)) {
        await traceScript(
          walk,
          command.replace(/^@(?=php|composer)/, '').replace(/^@/, 'composer '),
          posix.dirname(path),
        );
      }
    }
  }
  if (program === 'concurrently') for (const command of operands) await traceScript(walk, command, cwd);
}

async function traceRecipes(walk: GateWalk, { words: [program = '', ...args], cwd, moves }: ShellStep): Promise<void> {
  const findFlagValue = (flags: RegExp) => args.find((_, index) => flags.test(args[index - 1] ?? ''));
  const folder = posix.join(cwd, (moves.length === 0 && findFlagValue(/^-C$/)) || '.');
  const chosen = findFlagValue(/^(-f|--file|--justfile)$/);
  const [path] = (chosen ? [chosen] : (RECIPE_FILES[program] ?? [])).flatMap((name) =>
    resolveFiles(walk, [folder], name),
  );
  const targets = listOperands(args, ['-f', '--file', '--justfile', '-C']).filter((word) => !/=|^\d+$/.test(word));
  if (!path || !isFirstVisit(walk, path, 'recipes', ...targets)) return;
  const read = (file: string) => walk.tree.read(walk.tree.entries.get(file));
  const files = [
    path,
    ...parseRecipes(await read(path), []).includes.flatMap((name) => resolveFiles(walk, [folder], name)),
  ];
  const texts: string[] = [];
  for (const file of files) texts.push(await read(file));
  const { used, commands } = parseRecipes(texts.join('\n'), targets);
  for (const file of files) {
    recordUse(walk, file, used.join('\n'));
    walk.names.add(file);
  }
  for (const command of commands) await traceScript(walk, command, folder);
}

/** A step holds only its program's base name, so the path is taken from the script's text. */
function findProgramFiles(walk: GateWalk, program: string, script: string, folders: string[]): string[] {
  if (program.includes('/') || program.endsWith('.sh')) return resolveFiles(walk, folders, program);
  const written =
    script.match(/"[^"\n]*"|'[^'\n]*'|[^\s;&|"']+/g)?.map((word) => word.replace(/^["']|["']$/g, '')) ?? [];
  return written.flatMap((word, index) => {
    if (written[index - 1] === '-m' && word === program) return resolveFiles(walk, folders, word.replaceAll('.', '/'));
    if (!word.endsWith(`/${program}`)) return [];
    return resolveFiles(walk, folders, /^\/|\$/.test(word) ? UNKNOWN + word.replace(/^\//, '') : word);
  });
}

async function traceStep(walk: GateWalk, step: ShellStep, script: string, home: string): Promise<void> {
  const { checkers, settingFlags } = getDiffPolicy().gate;
  const [program = '', ...rest] = step.words;
  const args = rest.flatMap((word) => (isFlag(word) ? word.split(/=(.*)/s, 2) : word));
  const isCertain = isKnown(step.cwd) && step.words.every(isKnown) && !/dirname|BASH_SOURCE/.test(script);
  const folders = isCertain ? [step.cwd] : [step.cwd, home, '.'];
  const cwd = isKnown(step.cwd) ? step.cwd : '.';
  const isChecker = checkers.test(step.words.join(' '));
  const checksItsArguments = isChecker || (step.runner !== undefined && !step.runner.tasks);

  for (const path of findProgramFiles(walk, program, script, folders)) await traceFile(walk, path, cwd);
  if (PACKAGE_MANAGERS.test(program) && !checksItsArguments) await tracePackageScripts(walk, step);
  if (Object.hasOwn(RECIPE_FILES, program)) return traceRecipes(walk, step);
  for (const name of Object.hasOwn(TASK_FILES, program) ? (TASK_FILES[program] ?? []) : [])
    recordWholeFile(walk, posix.join(cwd, name));

  // An interpreter runs its first file, even one that has a runner's name, such as run_tests.py.
  let runsNext =
    INTERPRETERS.test(program) &&
    !isChecker &&
    !args.some((word) => /^(--test|test|-m|vet|build|check|lint|fmt)$/.test(word));
  for (const [index, word] of args.entries()) {
    if (isFlag(word)) continue;
    const isSetting = settingFlags.includes(args[index - 1] ?? '') && !isChecker;
    if (step.job === 'test' && !isSetting) walk.targets.push(posix.join(cwd, word.replace(/\/\.\.\.$|::.*/, '')));
    for (const path of resolveFiles(walk, folders, word)) {
      const { keys, lines } = getDiffPolicy().dependencies;
      if (keys(path) ?? lines(path)) continue;
      if (isSetting || runsNext) await traceFile(walk, path, cwd);
      else if (/expected|golden|baseline/i.test(path) && !isSurelyTestFile(path)) recordWholeFile(walk, path);
      else if (!checksItsArguments && !isSurelyTestFile(path)) walk.names.add(path);
      runsNext &&= isSetting;
    }
  }
}

/** `home` is the folder of the file that the script is in. */
async function traceScript(walk: GateWalk, script: string, cwd: string, home = cwd): Promise<void> {
  const steps = readSteps(walk.runners, script, undefined, cwd, '.') ?? [];
  for (const step of steps) await traceStep(walk, step, script, home);
  // Steps leave out redirected input, and a script that does not parse has no steps, so the text is searched too.
  for (const [word] of script.matchAll(steps.length > 0 ? /(?<=< ?)[\w./-]+/g : /[\w./-]+/g)) {
    for (const path of resolveFiles(walk, [cwd], word)) walk.names.add(path);
  }
}

export async function traceGate(tree: CommitTree, commands: string[]): Promise<GateTrace> {
  const runners = await loadRunners([]);
  const walk: GateWalk = { tree, runners, seen: new Set(), uses: new Map(), names: new Set(), targets: [] };
  for (const command of commands) await traceScript(walk, command, '.');
  return walk;
}
