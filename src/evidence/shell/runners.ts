// Which commands are checks, and how their output reads: policies/runners.json, after the user's own files.
import type { EvidenceKind } from '../../core/work.ts';

/** What a flag does to a run. */
export type FlagRole =
  /** It changes only how the run is shown, so it is left out of the check's name. */
  | 'noise'
  /** Noise that hides what a script ran. */
  | 'mute'
  /** The same tests run, or a part of them, or more than them, or those of one member of the workspace. */
  | 'same'
  | 'part'
  | 'wide'
  | 'member'
  /** Many packages run, each with a summary of its own. */
  | 'several'
  | 'directory'
  /** Nothing is checked or written. */
  | 'idle'
  /** Exit code 0 no longer shows that anything passed. */
  | 'doubtful'
  | 'writes';

/** Flags with spaces between them. `--a=` takes a value, `--a=b` has that value, and `--a*` is a prefix. */
export type RunnerFlags = Partial<Record<FlagRole, string>>;

/** A `mixed` task is a test if its output shows tests, and else a linter. */
export type CommandKind = EvidenceKind | 'mixed' | 'edit';

export interface RunnerSpec {
  /** A program, then its first operands and any flags that it must have. `*` and `?` are wildcards. */
  commands: string[];
  /** With neither this nor `tasks`, the command is known not to be a check. */
  kind?: CommandKind;
  /** Its first operand, or each of them, names a task, and the task's name gives the kind. */
  tasks?: 'first' | 'all';
  /** Tasks that mean something else here than elsewhere. */
  kinds?: Record<string, CommandKind>;
  /** Left out for a command that may start any runner. */
  formats?: string[];
  /** The language of its tests, where its formats do not tell it. */
  language?: string;
  flags?: RunnerFlags;
  /** Flags after the first operand are not the program's own. */
  flagsFirst?: boolean;
  /** The operand without which it runs only a part. */
  whole?: string;
  several?: boolean;
  /** The user has listed it, and so vouches that it runs the project's tests. */
  isOwn?: boolean;
  /** What a test run must show as well as exit code 0. */
  needs?: 'summary' | 'output';
  /** What an edit changes, where its operands do not say. */
  files?: string[];
}

export interface WrapperSpec {
  commands: string[];
  flags?: RunnerFlags;
  /** How many operands are its own. */
  skip?: number;
  /** A pattern for what it must run to be a wrapper. */
  next?: string;
}

/** Patterns over output that has no colours and no blank lines. */
export interface OutputFormat {
  kind: EvidenceKind;
  /** The language whose tests the runner runs, as src/evidence/file-kinds.ts names it. */
  language?: string;
  /** The tests that passed or failed are `count` less `uncounted`. A match stands for the sum of its groups, or else 1. */
  count?: string;
  uncounted?: string;
  /** Any program may print such a line, so it yields to a runner's own summary and exit code 0. */
  generic?: boolean;
  /** Something ran, and nothing failed. */
  pass?: string;
  fail?: string;
  /** Nothing ran, unless `pass` matches too. */
  none?: string;
  /** What `uncounted` matches are files that passed, whose tests may have run unseen. The tree then decides. */
  listsFiles?: boolean;
  /** No pass, even if `pass` matches. */
  never?: string;
  /** What a summary needs besides `pass`: always, and in output that has been cut. */
  end?: string;
  whole?: string;
  /** The cuts after which a summary still speaks for the whole run. */
  survives?: 'tail' | 'any';
}

export interface Runners {
  aliases: Record<string, string>;
  wrappers: WrapperSpec[];
  /** Those of every runner that does not say otherwise. */
  flags: RunnerFlags;
  /** The first whose pattern matches decides. */
  tasks: { names: string; kind?: CommandKind }[];
  runners: RunnerSpec[];
  formats: Record<string, OutputFormat>;
  /** Patterns for any runner's output, in any letter case. `absent` shows a command that could not start. */
  output: Record<'absent' | 'none' | 'never' | 'ominous' | 'truncated', string>;
  /** Programs that check nothing and cannot print a summary, and others that write only what their arguments name. */
  quiet: string[];
  plain: string[];
  /** What is left of a failure whose summary was cut off: on any line, or on the last. */
  failureSigns: Record<'anywhere' | 'atEnd', string>;
  /** Assignments that may leave tests out, that update snapshots, and that pass options. */
  variables: Record<'narrowing' | 'writing' | 'options', string>;
  /** Commands that may write files which they do not name, and git's arguments that write none. */
  edits: Record<'mayWrite' | 'unchangedByGit', string>;
}

const compiled = { '': new Map<string, RegExp>(), i: new Map<string, RegExp>() };
type PatternFlags = keyof typeof compiled;

function compile(pattern: string, flags: PatternFlags = ''): RegExp {
  let expression = compiled[flags].get(pattern);
  if (!expression) {
    expression = new RegExp(pattern, `gm${flags}`);
    compiled[flags].set(pattern, expression);
  }
  return expression;
}

export function matches(pattern: string | undefined, text: string, flags: PatternFlags = ''): boolean {
  return pattern !== undefined && text.search(compile(pattern, flags)) >= 0;
}

export function countMatches(pattern: string | undefined, text: string): number {
  return pattern === undefined ? 0 : (text.match(compile(pattern))?.length ?? 0);
}

export function sumMatches(pattern: string | undefined, text: string): number {
  const found = pattern === undefined ? [] : [...text.matchAll(compile(pattern))];
  const numbers = found.flatMap((match) => (match.length > 1 ? match.slice(1) : '1'));
  return numbers.reduce((sum, number) => sum + Number(number ?? 0), 0);
}
