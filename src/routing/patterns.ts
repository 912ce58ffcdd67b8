// The two conditions of a rule that take a pattern: `text` and `workspace`. Neither can be made to backtrack.
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { globToRegExp } from '../lib/glob.ts';
import { memoizeByText } from '../lib/memoize-text.ts';

/** A letter or digit, except in scripts that put no space between a word and what follows it. */
const WORD_CHARACTER = '(?![\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{scx=Hang}\\p{scx=Thai}])[\\p{L}\\p{M}\\p{N}]';
const STARTS_IN_WORD = new RegExp(`^${WORD_CHARACTER}`, 'u');
const ENDS_IN_WORD = new RegExp(`${WORD_CHARACTER}$`, 'u');
/** The middle of a longer message is pasted material. */
const MAX_CHARS_PER_END = 10_000;

function fold(text: string): string {
  return text.normalize().toLowerCase().replaceAll('’', "'").replace(/\s+/g, ' ');
}

const foldMessage = memoizeByText(fold);

/** The two ends of a long message, folded for `hasPhrase`. */
function listSearchedParts(text: string): string[] {
  const isLong = text.length > 2 * MAX_CHARS_PER_END;
  return (isLong ? [text.slice(0, MAX_CHARS_PER_END), text.slice(-MAX_CHARS_PER_END)] : [text]).map(foldMessage);
}

/** Whole words in any letter case, also with a plural ending. A final `*` allows any ending. */
export function hasPhrase(text: string, phrase: string): boolean {
  const stem = fold(phrase).replace(/\*$/, '');
  const endings = /[sxzho]$/.test(stem) ? ['', 's', 'es'] : ['', 's'];
  return listSearchedParts(text).some((part) => {
    // A character takes up to two code units.
    const isWordStart = (at: number) => !ENDS_IN_WORD.test(part.slice(Math.max(0, at - 2), at));
    const isWordEnd = (at: number) => !STARTS_IN_WORD.test(part.slice(at, at + 2));
    for (let at = part.indexOf(stem); at >= 0; at = part.indexOf(stem, at + 1)) {
      if (STARTS_IN_WORD.test(stem) && !isWordStart(at)) continue;
      if (!ENDS_IN_WORD.test(phrase.slice(-2))) return true;
      const end = at + stem.length;
      if (endings.some((ending) => part.startsWith(ending, end) && isWordEnd(end + ending.length))) return true;
    }
    return false;
  });
}

/** Both separators count, since the agent may run on another system than the proxy. */
function splitPath(path: string): string[] {
  return path
    .normalize()
    .split(/[\\/]/)
    .filter((name) => name !== '');
}

const compileWorkspace = memoizeByText((pattern) =>
  splitPath(pattern).map((name) => (name === '**' ? name : globToRegExp(name))),
);

/** Whether the pattern matches the directory, or one that holds it. */
export function isInWorkspace(directory: string, pattern: string): boolean {
  const names = splitPath(directory);
  // In rising order, each depth down to which the pattern so far can match.
  let depths = [0];
  for (const part of compileWorkspace(pattern)) {
    const [least = 0] = depths;
    depths =
      part === '**'
        ? Array.from({ length: names.length - least + 1 }, (_, more) => least + more)
        : depths.filter((depth) => depth < names.length && part.test(names[depth] ?? '')).map((depth) => depth + 1);
    if (depths.length === 0) return false;
  }
  return true;
}

/** The pattern in full. If it goes through a link, the real path too, since that is what most agents state. */
export function resolveWorkspacePattern(written: string, folder: string, userHome: string): string[] {
  let pattern = written;
  if (/^~($|[\\/])/.test(written)) pattern = join(userHome, written.slice(1));
  else if (/^\.\.?($|[\\/])/.test(written)) pattern = join(folder, written);
  else if (!/^([a-z]:)?[\\/]/i.test(written)) return [`**/${written}`];

  const fixed = pattern.replace(/[^\\/]*[*?].*/s, '');
  // Looking at a UNC path would open a network connection.
  if (/^[\\/]{2}/.test(fixed) || !existsSync(fixed)) return [pattern];
  return [...new Set([pattern, join(realpathSync(fixed), pattern.slice(fixed.length))])];
}
