// Finds the program behind a command's wrappers, and the runner that it is.
import { posix } from 'node:path';
import { globToRegExp } from '../../lib/glob.ts';
import {
  type CommandKind,
  type FlagRole,
  matches,
  type RunnerFlags,
  type RunnerSpec,
  type Runners,
  type WrapperSpec,
} from './runners.ts';
import { isFlag } from './words.ts';

/** A flag with its value, or an operand. A flag that the data does not list has no role. */
export interface ShellArgument {
  words: string[];
  role?: FlagRole | 'operand' | 'command';
  value?: string;
}

export interface ProgramInvocation {
  /** Without wrappers, and with the program's usual name. */
  words: string[];
  /** The directories that flags move to, in order. */
  moves: string[];
  /** Flags that choose the packages in which a wrapper runs it. */
  packages: ShellArgument[];
  runner?: RunnerSpec;
  /** The runner's commands that this is: the first, which stands for them all, or its task. */
  suite?: string;
  job?: CommandKind;
  args: ShellArgument[];
}

const MAX_WRAPPERS = 8;
const MAX_SHORT_FLAGS = 20;
/** The roles of the options that matter when a variable such as NODE_OPTIONS passes them. */
const PASSED_ROLES = ['idle', 'writes', 'doubtful'];
const ASSIGNMENT = /^[A-Za-z_]\w*=/;
const JOB_ORDER: CommandKind[] = ['test', 'mixed', 'build', 'lint', 'edit'];

const tables = new WeakMap<RunnerFlags, [FlagRole, RegExp][]>();

function compileFlags([role, list]: [string, string]): [FlagRole, RegExp] {
  const alternatives = list.replace(/\.|\*(?=\S)/g, '\\$&').replace(/\*(?= |$)/g, '[^=]*');
  return [role as FlagRole, RegExp(`^(${alternatives.replaceAll(' ', '|')})$`)];
}

function findRole(flags: RunnerFlags, written: string): FlagRole | undefined {
  if (!tables.has(flags)) tables.set(flags, Object.entries(flags).map(compileFlags));
  return tables.get(flags)?.find(([, listed]) => listed.test(written))?.[0];
}

function readFlag(word: string, next: string | undefined, layers: RunnerFlags[]): ShellArgument {
  const [name = '', ...rest] = word.split('=');
  const taken = rest.length === 0 && next && !isFlag(next) ? [next] : [];
  const value = rest.length > 0 ? rest.join('=') : taken[0];
  for (const flags of layers) {
    const valued = findRole(flags, `${name}=${value?.replace(/^\.\//, '')}`) ?? findRole(flags, `${name}=`);
    if (valued) return { role: valued, value, words: [word, ...taken] };
    const role = findRole(flags, name);
    if (role) return { role: role === 'idle' && rest[0] === 'false' ? 'noise' : role, words: [word] };
  }
  // Short flags run together, as in -xvs, -j4 and -Csrc.
  const [own = {}] = layers;
  const valued = findRole(own, `${word.slice(0, 2)}=`);
  if (valued) return { role: valued, value: word.slice(2), words: [word] };
  const roles = [...word.slice(1, MAX_SHORT_FLAGS).replace(/\d/g, '')].map((letter) => findRole(own, `-${letter}`));
  if (roles.includes(undefined)) return { words: [word] };
  return { role: roles.find((role) => role !== 'noise') ?? 'noise', words: [word] };
}

function* readArguments(words: string[], layers: RunnerFlags[]): Generator<ShellArgument> {
  for (let index = 0; index < words.length; ) {
    const word = words[index] ?? '';
    const argument: ShellArgument = isFlag(word)
      ? readFlag(word, words[index + 1], layers)
      : { role: 'operand', words: [word] };
    yield word === '--' ? { role: 'same', words: [word] } : argument;
    index += argument.words.length;
  }
}

function fits(pattern: string, word: string | undefined): boolean {
  return pattern === word || (word !== undefined && /[*?]/.test(pattern) && globToRegExp(pattern).test(word));
}

type CommandSpec = RunnerSpec | WrapperSpec;
const indexes = new WeakMap<CommandSpec[], { entry: CommandSpec; command: string; program: string; glob?: RegExp }[]>();

/** The commands in `entries` that start with this program, in order. */
function findCommands<T extends CommandSpec>(entries: T[], path = ''): { entry: T; command: string }[] {
  const index =
    indexes.get(entries) ??
    entries.flatMap((entry) =>
      entry.commands.map((command) => {
        const [program = ''] = command.split(' ');
        return { entry, command, program, glob: /[*?]/.test(program) ? globToRegExp(program) : undefined };
      }),
    );
  indexes.set(entries, index);
  const name = posix.basename(path);
  const found = index.filter(({ program, glob }) => program === name || program === path || glob?.test(name));
  return found.map(({ entry, command }) => ({ entry: entry as T, command }));
}

/** The arguments, with those that `command` names marked, if they are that command's. */
function matchCommand(
  command: string,
  words: string[],
  layers: RunnerFlags[],
  flagsFirst = false,
): ShellArgument[] | undefined {
  const wanted = command.split(' ').slice(1);
  const args = [...readArguments(words.slice(1), layers)];
  for (const pattern of wanted) {
    const found = args.find(({ role, words: [word] }) =>
      isFlag(pattern) ? word === pattern || (flagsFirst && role === 'operand') : role === 'operand',
    );
    if (!found || !fits(pattern, found.words[0])) return undefined;
    // What a wildcard stands for still tells one run from another.
    found.role = pattern === found.words[0] ? 'command' : undefined;
  }
  return args;
}

function programName(path: string): string {
  if (path.endsWith('.sh')) return path;
  const name = posix.basename(path.replaceAll('\\', '/')).replace(/\.(exe|cmd|bat|phar)$|(?<=.)@[^@]*$/, '');
  return path.includes('node_modules/') ? name.replace(/\.[cm]?js$/, '') : name.replace(/(?<=^python3)\.\d+$/, '');
}

export function withAliases({ aliases }: Runners, words: string[]): string[] {
  return [1, 2, 3].reduce((current, length) => {
    const written = current.slice(0, length).join(' ');
    const usual = Object.hasOwn(aliases, written) ? aliases[written] : undefined;
    return usual ? [...usual.split(' '), ...current.slice(length)] : current;
  }, words);
}

function identifyTask(
  runners: Runners,
  runner: RunnerSpec,
  args: ShellArgument[],
): Pick<ProgramInvocation, 'job' | 'suite'> | undefined {
  const named = args.filter(({ role, words: [word = ''] }) => role === 'operand' && !/^\d+$|=/.test(word));
  if (named.length === 0) return runner.kind && { job: runner.kind, suite: runner.commands[0] };
  const tasks = named.slice(0, runner.tasks === 'first' ? 1 : undefined).map((argument) => {
    const [name = ''] = argument.words;
    argument.role = 'command';
    return { name, job: runner.kinds?.[name] ?? runners.tasks.find(({ names }) => matches(names, name))?.kind };
  });
  const [task] = JOB_ORDER.flatMap((job) => tasks.filter((candidate) => candidate.job === job));
  return task && { job: task.job, suite: `${runner.commands[0]} ${task.name}` };
}

type RunnerMatch = Pick<ProgramInvocation, 'job' | 'suite' | 'args'> & { runner: RunnerSpec };

function findRunner(runners: Runners, words: string[]): RunnerMatch | undefined {
  for (const { entry: runner, command } of findCommands(runners.runners, words[0])) {
    const args = matchCommand(command, words, [runner.flags ?? {}, runners.flags], runner.flagsFirst);
    if (!args) continue;
    const suite = runner.kind === 'test' && runner.formats?.length === 1 ? runner.commands[0] : command;
    const found = runner.tasks ? identifyTask(runners, runner, args) : { job: runner.kind, suite };
    if (found) return { runner, args, ...found };
  }
  return undefined;
}

/** A wrapper's own arguments, and the command that follows them. */
function unwrap(runners: Runners, words: string[]): { own: ShellArgument[]; inner: string[] } | undefined {
  for (const { entry, command } of findCommands(runners.wrappers, words[0])) {
    const { flags = {}, skip = 0, next } = entry;
    const args = matchCommand(command, words, [flags, runners.flags], true) ?? [];
    const start = args.filter(({ role, words: [word = ''] }) => role === 'operand' && !ASSIGNMENT.test(word))[skip];
    if (!start || (next && !matches(next, start.words[0] ?? ''))) continue;
    const own = args.slice(0, args.indexOf(start));
    if (own.some(({ role }) => role === 'idle')) return undefined;
    return { own, inner: args.slice(own.length).flatMap((argument) => argument.words) };
  }
  return undefined;
}

/** What variables, each given as `NAME=value`, add to a runner's arguments. */
function readVariables(
  { variables, flags }: Runners,
  { runner, job }: RunnerMatch,
  assignments: string[],
): ShellArgument[] {
  const matching = (pattern: string) => assignments.filter((each) => matches(pattern, each));
  const options = matching(variables.options).flatMap((each) => each.match(/(?<=[= ])-[-D]\S+/g) ?? []);
  const roles = options.map((word) => readFlag(word, undefined, [runner.flags ?? {}, flags]).role);
  if (job === 'test' && matching(variables.writing).length > 0) roles.push('writes');
  const args = roles.flatMap((role) => (role && PASSED_ROLES.includes(role) ? { role, words: [] } : []));
  const names = matching(variables.narrowing).map((each) => each.slice(0, each.indexOf('=')));
  return job === 'test' && names.length > 0 ? [...args, { words: ['with', ...names] }] : args;
}

export function identify(runners: Runners, command: string[], assignments: string[] = []): ProgramInvocation {
  const outer: ShellArgument[] = [];
  let words = command;
  let found: RunnerMatch | undefined;
  for (let depth = 0; depth < MAX_WRAPPERS && words.length > 0; depth++) {
    words = withAliases(runners, [programName(words[0] ?? ''), ...words.slice(1)]);
    found = findRunner(runners, words);
    const wrapped = found ? undefined : unwrap(runners, words);
    if (!wrapped) break;
    outer.push(...wrapped.own);
    words = wrapped.inner;
  }
  const assigned = [...assignments, ...outer.flatMap(({ words: [word = ''] }) => (ASSIGNMENT.test(word) ? word : []))];
  const args = found ? [...found.args, ...readVariables(runners, found, assigned)] : [];
  return {
    ...found,
    words,
    args,
    moves: [...outer, ...args].flatMap(({ role, value }) => (role === 'directory' && value ? [value] : [])),
    packages: outer.filter(({ role }) => role === 'member' || role === 'several'),
  };
}

export function hasFlag({ args, packages }: ProgramInvocation, ...roles: FlagRole[]): boolean {
  return [...args, ...packages].some(({ role }) => roles.includes(role as FlagRole));
}
