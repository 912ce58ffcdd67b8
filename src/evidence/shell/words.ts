// The words of a command, as far as they can be known without running it.
import type { Word, WordPart } from 'unbash';
import { mayNameSecret } from '../../lib/secrets/commands.ts';

/** Stands before text whose value only the shell knows. No real argument can hold it. */
export const UNKNOWN = '\0';
const MAX_VALUE = 4096;

export interface ShellScope {
  /** As the commands so far have given it: absolute, or relative to the agent's directory. */
  cwd: string;
  variables: Map<string, string>;
  root?: string;
}

export function isKnown(word: string): boolean {
  return !word.includes(UNKNOWN);
}

function variable(name: string, written: string, { variables, cwd }: ShellScope): string {
  if (name === 'PWD') return cwd.startsWith('/') ? cwd : '.';
  const value = variables.get(name) ?? { HOME: '~', TMPDIR: '/tmp' }[name];
  return typeof value !== 'string' || value.length > MAX_VALUE || mayNameSecret(name) ? UNKNOWN + written : value;
}

function substitution(written: string, scope: ShellScope): string {
  const command = written.slice(written.startsWith('`') ? 1 : 2, -1).trim();
  if (command === 'pwd') return variable('PWD', written, scope);
  if (command === 'git rev-parse --show-toplevel' && scope.root) return scope.root;
  return command === 'mktemp' || command === 'mktemp -d' ? '/dev/null/scratch' : UNKNOWN + written;
}

function partValue(part: WordPart, scope: ShellScope): string {
  switch (part.type) {
    case 'Literal':
    case 'Glob':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value;
    case 'DoubleQuoted':
    case 'LocaleString':
      return part.parts.map((inner) => partValue(inner, scope)).join('');
    case 'SimpleExpansion':
      return variable(part.text.slice(1), part.text, scope);
    case 'ParameterExpansion':
      return part.operation || part.prefix || part.index
        ? UNKNOWN + part.text
        : variable(part.parameter, part.text, scope);
    case 'CommandExpansion':
      return substitution(part.text, scope);
    default:
      return UNKNOWN + part.text;
  }
}

export function wordValue(word: Word, scope: ShellScope): string {
  return word.parts?.map((part) => partValue(part, scope)).join('') ?? word.value;
}

/** A variable outside quotes is split at its spaces. */
export function expand(word: Word, scope: ShellScope): string[] {
  const value = wordValue(word, scope);
  const [only, second] = word.parts ?? [];
  const splits = !second && (only?.type === 'SimpleExpansion' || only?.type === 'ParameterExpansion');
  return splits && isKnown(value) ? value.split(/\s+/).filter(Boolean) : [value];
}

export function isFlag(word: string): boolean {
  return word.startsWith('-') && word !== '-';
}

/** The arguments that are neither flags nor the values of the `valued` ones. */
export function listOperands(args: string[], valued: string[] = []): string[] {
  return args.filter((word, index) => !isFlag(word) && !valued.includes(args[index - 1] ?? ''));
}
