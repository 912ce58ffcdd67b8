// Writes the shell command by which an agent calls tiergate, for sh, PowerShell or cmd.
import type { SelfCommand } from './install.ts';

export type ShellName = keyof typeof SHELLS;

const isPlain = (word: string) => /^[\w./:-]+$/.test(word);

/** The quotes are closed after a `$`, because some agents expand `$NAME` in their settings before any shell sees it. */
export function quoteForSh(word: string): string {
  return isPlain(word) ? word : `'${word.replace(/['$]/g, (char) => (char === '$' ? "$''" : "'\\''"))}'`;
}

const quoteForPowerShell = (word: string) => `'${word.replace(/['\u2018\u2019]/g, '$&$&')}'`;

const SHELLS = {
  sh: (variables: [string, string][], words: string[]) =>
    [...variables.map(([name, value]) => `${name}=${quoteForSh(value)}`), ...words.map(quoteForSh)].join(' '),
  powershell: (variables: [string, string][], words: string[]) =>
    [
      ...variables.map(([name, value]) => `$env:${name}=${quoteForPowerShell(value)};`),
      '&',
      ...words.map(quoteForPowerShell),
    ].join(' '),
  cmd: (variables: [string, string][], words: string[]) =>
    [
      ...variables.map((pair) => `set "${pair.join('=')}" &&`),
      ...words.map((word) => (isPlain(word) ? word : `"${word}"`)),
    ].join(' '),
};

export function formatSelfCommand(
  { program, flags, env }: SelfCommand,
  words: string[],
  onWindows: ShellName = 'sh',
): string {
  return SHELLS[process.platform === 'win32' ? onWindows : 'sh'](Object.entries(env), [...program, ...words, ...flags]);
}
