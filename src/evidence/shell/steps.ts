// Lays a shell command out as the simple commands in it, each with what the whole one's exit code says about it.
import { type Command, forEachChild, parse, type Redirection, type Statement, type SyntaxNode } from 'unbash';
import { joinPaths } from '../../core/workspace-paths.ts';
import { identify, type ProgramInvocation } from './identify.ts';
import type { Runners } from './runners.ts';
import { expand, isKnown, listOperands, type ShellScope, UNKNOWN, wordValue } from './words.ts';

/** A `suspect` is one of several that may have failed. The last of those has `failed-if-run`. */
export type StepStatus = 'passed' | 'failed' | 'failed-if-run' | 'suspect' | undefined;

export type OutputTarget =
  { to: 'screen' | 'nowhere' } | { to: 'file'; path: string; appends: boolean } | { to: 'pipe'; reader?: ShellStep };

interface StepContext {
  status: StepStatus;
  /** It is sure to have been reached. */
  sure: boolean;
  /** The steps that must have succeeded for it to start. */
  given: ShellStep[];
  stdout: OutputTarget;
  stderr: OutputTarget;
  background: boolean;
}

export interface ShellStep extends StepContext, ProgramInvocation {
  cwd: string;
  /** The files that it is redirected into. */
  writes: string[];
  /** Its here-document. */
  input?: string;
}

interface ScriptWalk {
  runners: Runners;
  steps: ShellStep[];
  /** Names that a function or alias has taken over. */
  shadowed: Set<string>;
  /** The script may have ended early with exit code 0. */
  mayHaveLeft: boolean;
  budget: number;
}

type ShellState = ShellScope & { pipefail: boolean; earlier: string[] };

const MAX_LENGTH = 2_000_000;
const MAX_PATH = 1024;
const MAX_VARIABLES = 200;
const MAX_WORDS = 2000;
/** Work is counted in words and nodes, and in blocks of nested script. */
const BUDGET = 20_000;
const MAX_GIVEN = 50;
const SHELLS = ['bash', 'sh', 'zsh', 'dash'];
const INFALLIBLE = ['cd', 'pushd', 'popd', 'export', 'set', 'unset', 'echo', 'printf', 'true', ':', 'sleep', 'pwd'];
const SCREEN: OutputTarget = { to: 'screen' };
const NOWHERE: OutputTarget = { to: 'nowhere' };

class Unreadable extends Error {}

function spend(walk: ScriptWalk, amount: number): void {
  walk.budget -= amount;
  if (walk.budget < 0) throw new RangeError('The command is too large to read.');
}

export function resolveShellPath(cwd: string, path: string): string {
  if (cwd.length + path.length > MAX_PATH) return UNKNOWN;
  return isKnown(cwd) || /^[/~]/.test(path) ? joinPaths(cwd, path) : cwd;
}

function subshell(shell: ShellState): ShellState {
  return { ...shell, variables: new Map(shell.variables), earlier: shell.earlier.slice(-10) };
}

function redirect(redirects: readonly Redirection[], outer: StepContext, shell: ShellState) {
  const setting = { ...outer };
  const writes: string[] = [];
  let input: string | undefined;
  for (const item of redirects) {
    if (item.type === 'HereDoc') input = item.body.text;
    const target = item.type === 'HereDoc' || !item.target ? '' : wordValue(item.target, shell);
    if (item.type === 'HereString') input = target;
    if (item.type !== 'Redirect' || !item.operator.includes('>')) continue;

    const streams: Record<string, OutputTarget> = { 1: setting.stdout, 2: setting.stderr, '-': NOWHERE };
    const copies = item.operator === '>&' && /^(\d+|-)$/.test(target);
    const path = resolveShellPath(shell.cwd, target);
    const file: OutputTarget = { to: 'file', path, appends: item.operator.endsWith('>>') };
    const outlet = copies ? (streams[target] ?? NOWHERE) : target === '/dev/null' ? NOWHERE : file;
    if (outlet === file && !target.startsWith(`${UNKNOWN}>(`)) writes.push(path);
    const descriptor = item.descriptor?.type === 'FileDescriptor' ? item.descriptor.value : 1;
    if (descriptor === 1) setting.stdout = outlet;
    if (descriptor === 2 || item.operator.startsWith('&')) setting.stderr = outlet;
  }
  return { setting, writes, input };
}

function runBuiltin(walk: ScriptWalk, [name, ...args]: string[], shell: ShellState): void {
  const [operand] = listOperands(args);
  if (name === 'popd' || (name === 'cd' && operand === '-')) {
    shell.cwd = shell.earlier.pop() ?? UNKNOWN;
  } else if (name === 'cd' || name === 'pushd') {
    shell.earlier.push(shell.cwd);
    shell.cwd = operand?.startsWith(UNKNOWN) ? UNKNOWN : resolveShellPath(shell.cwd, operand ?? '~');
  } else if (name === 'set' && args.includes('pipefail')) {
    shell.pipefail = !args.includes('+o');
  } else if (name === 'exit' || name === 'return') {
    walk.mayHaveLeft ||= !/^[1-9]\d?$/.test(operand ?? '');
  }
  walk.mayHaveLeft ||= name === 'exec' || name === 'trap' || (name === 'set' && args.includes('-n'));
}

/** The script that a shell or `eval` is given to run. */
function innerScript([name = '', ...args]: string[], input: string | undefined): string | undefined {
  if (name === 'eval') return args.join(' ');
  if (!SHELLS.includes(name) || args.some((word) => /^-[a-z]*n[a-z]*$/.test(word.slice(0, 9)))) return undefined;
  const flag = args.findIndex((word) => /^-[a-z]*c[a-z]*$/.test(word.slice(0, 9)));
  if (flag >= 0) return args[flag + 1];
  return listOperands(args, ['-o']).length === 0 ? input : undefined;
}

function visitCommand(walk: ScriptWalk, node: Command, outer: StepContext, shell: ShellState): ShellStep[] {
  forEachChild(node, (child) => visit(walk, child, { ...outer, status: undefined }, shell));
  const all = [...(node.name ? [node.name] : []), ...node.args].flatMap((word) =>
    word.type === 'Word' ? expand(word, shell) : [],
  );
  const words = all.length > MAX_WORDS ? [...all.slice(0, MAX_WORDS), UNKNOWN] : all;
  spend(walk, words.length);
  const { setting, writes, input } = redirect(node.redirects, outer, shell);
  for (const item of [...node.prefix, ...node.args]) {
    if (item.type !== 'Assignment' || (node.name && node.prefix.includes(item))) continue;
    if (words[0] === 'alias') walk.shadowed.add(item.name);
    if (shell.variables.size >= MAX_VARIABLES) shell.variables.clear();
    const isPlain = item.value.type === 'Word' && !item.append;
    shell.variables.set(item.name, isPlain ? wordValue(item.value, shell) : `${UNKNOWN}$${item.name}`);
  }

  const assignments = [
    ...node.prefix.flatMap((item) =>
      item.type === 'Assignment' ? `${item.name}=${item.value.type === 'Word' ? item.value.value : ''}` : [],
    ),
    ...[...shell.variables].map((entry) => entry.join('=')),
  ];
  const invocation = identify(walk.runners, walk.shadowed.has(words[0] ?? '') ? [UNKNOWN] : words, assignments);
  if (walk.mayHaveLeft) Object.assign(setting, { status: undefined, sure: false });
  const step: ShellStep = {
    ...setting,
    ...invocation,
    cwd: invocation.moves.reduce(resolveShellPath, shell.cwd),
    writes,
    input,
  };
  const script = innerScript(step.words, input);
  if (script === undefined) {
    walk.steps.push(step);
    runBuiltin(walk, words, shell);
    return [step];
  }

  const start = walk.steps.length;
  const inner = { ...subshell(shell), cwd: step.cwd, pipefail: step.words.includes('pipefail') };
  const deciding = visitScript(walk, script.replaceAll(UNKNOWN, ''), setting, inner);
  addWrites(walk, start, writes);
  return deciding;
}

/** A group's redirection belongs to the first check in it, whose log it is, or else to its first step. */
function addWrites(walk: ScriptWalk, start: number, writes: string[]): void {
  const steps = walk.steps.slice(start);
  (steps.find(({ job }) => job) ?? steps[0])?.writes.push(...writes);
}

function cannotFail(node: SyntaxNode): boolean {
  return node.type === 'Command' && (!node.name || INFALLIBLE.includes(node.name.value));
}

function visitChain(
  walk: ScriptWalk,
  node: Extract<SyntaxNode, { type: 'AndOr' }>,
  setting: StepContext,
  shell: ShellState,
): ShellStep[] {
  const lastOr = node.operators.lastIndexOf('||');
  const fallible = node.commands.filter((command) => !cannotFail(command));
  const statusAt = (command: SyntaxNode, index: number): StepStatus => {
    if (setting.status === 'passed') return lastOr < 0 || index > lastOr + 1 ? 'passed' : undefined;
    if (!setting.status || lastOr >= 0 || cannotFail(command)) return undefined;
    if (fallible.length === 1) return setting.status;
    return command === fallible.at(-1) && setting.status !== 'suspect' ? 'failed-if-run' : 'suspect';
  };
  let deciding: ShellStep[] = [];
  let { sure } = setting;
  node.commands.forEach((command, index) => {
    const afterOr = node.operators[index - 1] === '||';
    if (afterOr) deciding = [];
    const given = [...setting.given, ...deciding].slice(-MAX_GIVEN);
    sure &&= !afterOr;
    const steps = visit(walk, command, { ...setting, status: statusAt(command, index), sure, given }, shell);
    if (!afterOr) deciding.push(...steps);
    sure &&= cannotFail(command);
  });
  return deciding;
}

function visitPipeline(
  walk: ScriptWalk,
  node: Extract<SyntaxNode, { type: 'Pipeline' }>,
  outer: StepContext,
  shell: ShellState,
) {
  const negated = node.prefixes.some(({ type }) => type === 'Negation');
  const deciding: ShellStep[] = [];
  let pipe: Extract<OutputTarget, { to: 'pipe' }> | undefined;
  node.commands.forEach((command, index) => {
    const isLast = index === node.commands.length - 1;
    const next = isLast ? undefined : { to: 'pipe' as const };
    const told = !negated && (isLast || (shell.pipefail && outer.status === 'passed'));
    const stderr = next && node.operators[index] === '|&' ? next : outer.stderr;
    const setting = { ...outer, status: told ? outer.status : undefined, stdout: next ?? outer.stdout, stderr };
    const steps = visit(walk, command, setting, node.commands.length > 1 ? subshell(shell) : shell);
    if (pipe && command.type === 'Command') pipe.reader = steps[0];
    if (!negated && (isLast || shell.pipefail)) deciding.push(...steps);
    pipe = next;
  });
  return deciding;
}

function visitList(
  walk: ScriptWalk,
  statements: readonly Statement[],
  setting: StepContext,
  shell: ShellState,
): ShellStep[] {
  let deciding: ShellStep[] = [];
  for (const statement of statements) {
    const { command, background = false } = statement;
    const status = statement === statements.at(-1) && !background ? setting.status : undefined;
    const inner = { ...setting, status, background: setting.background || background };
    const steps = visit(walk, command, inner, background ? subshell(shell) : shell);
    deciding = background ? [] : steps;
  }
  return deciding;
}

/** Adds the node's steps, and returns those that must succeed for the node to succeed. */
function visit(walk: ScriptWalk, node: SyntaxNode, setting: StepContext, shell: ShellState): ShellStep[] {
  spend(walk, 1);
  switch (node.type) {
    case 'Command':
      return visitCommand(walk, node, setting, shell);
    case 'AndOr':
      return visitChain(walk, node, setting, shell);
    case 'Pipeline':
      return visitPipeline(walk, node, setting, shell);
    case 'CompoundList':
      return visitList(walk, node.commands, setting, shell);
    case 'BraceGroup':
      return visit(walk, node.body, setting, shell);
    case 'Subshell':
      return visit(walk, node.body, setting, subshell(shell));
    case 'Script':
      visitList(walk, node.commands, { ...setting, status: undefined, stdout: NOWHERE }, subshell(shell));
      return [];
    case 'Redirected': {
      const start = walk.steps.length;
      const redirected = redirect(node.redirects, setting, shell);
      const deciding = visit(walk, node.command, redirected.setting, shell);
      addWrites(walk, start, redirected.writes);
      return deciding;
    }
    case 'HereDocBody':
      return [];
    case 'Function':
      walk.shadowed.add(node.name.value);
      visit(walk, node.body, { ...setting, status: undefined, sure: false, stdout: NOWHERE }, subshell(shell));
      return [];
    default:
      if (node.type === 'For') shell.variables.delete(node.name.value);
      forEachChild(node, (child) => visit(walk, child, { ...setting, status: undefined, sure: false }, shell));
      return [];
  }
}

function visitScript(walk: ScriptWalk, source: string, setting: StepContext, shell: ShellState): ShellStep[] {
  spend(walk, (source.length / MAX_LENGTH) * (BUDGET / 2));
  if (source.length > MAX_LENGTH) spend(walk, BUDGET);
  const script = parse(source);
  if (script.errors?.length) throw new Unreadable();
  return visitList(walk, script.commands, setting, shell);
}

/** No steps for a command that does not parse, and undefined for one that is too large or deep to read. */
function parseSteps(runners: Runners, command: string, status: StepStatus, cwd: string, root?: string) {
  const walk: ScriptWalk = { runners, steps: [], shadowed: new Set(), mayHaveLeft: false, budget: BUDGET };
  const setting = { status, sure: true, given: [], stdout: SCREEN, stderr: SCREEN, background: false };
  try {
    visitScript(walk, command, setting, { cwd, root, variables: new Map(), pipefail: false, earlier: [] });
    return walk.steps;
  } catch (error) {
    return error instanceof RangeError ? undefined : [];
  }
}

/** The steps of a longer command are not kept, which bounds the memory that each entry takes. */
const MAX_KEPT_LENGTH = 200;
const MAX_KEPT_COMMANDS = 200;
/** A plain map that is emptied when full, since every hook would pay for loading an LRU cache. */
const keptSteps = new Map<string, { runners: Runners; steps?: ShellStep[] }>();

/** Agents run the same few commands again and again, so the steps are shared and must not be changed. */
export function readSteps(runners: Runners, command: string, status: StepStatus, cwd = '.', root?: string) {
  if (command.length > MAX_KEPT_LENGTH) return parseSteps(runners, command, status, cwd, root);
  const key = JSON.stringify([command, status, cwd, root]);
  const kept = keptSteps.get(key);
  if (kept?.runners === runners) return kept.steps;
  // A command that is a slice of some output would keep all of that alive.
  const steps = parseSteps(runners, structuredClone(command), status, cwd, root);
  if (keptSteps.size === MAX_KEPT_COMMANDS) keptSteps.clear();
  keptSteps.set(key, { runners, steps });
  return steps;
}
