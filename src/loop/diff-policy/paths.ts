// Path patterns, as forgiving as those of .gitignore.
import picomatch from 'picomatch';

export type PathMatcher = (path: string) => boolean;

/** These are replaced in a path before matching, because `*` and `**` do not match them. */
const LINE_BREAK = /[\n\r\u2028\u2029]/g;

function compilePattern(written: string, nocase: boolean): PathMatcher {
  const slashed = written.replaceAll('\\', '/').replace(/\/{2,}/g, '/');
  const inner = slashed.replace(/^(\.?\/)+|\/$/g, '');
  if (inner === '' || inner === '.') return () => true;
  const glob = slashed.replace(/\/$/, '').includes('/') ? inner : `**/${inner}`;
  // Brackets, as in app/(shop)/[id], may be a part of a name.
  const literal = glob.replace(/[()[\]]/g, '\\$&');
  const globs = [...new Set([glob, literal])].flatMap((one) => [one, `${one}/**`]);
  return picomatch(globs, { dot: true, nocase, nonegate: true, windows: false });
}

/**
 * A pattern with no slash matches at any depth, and one that matches a folder matches all in it.
 * The last pattern that matches decides, and one that starts with `!` makes an exception.
 */
export function createPathMatcher(patterns: string[], { nocase = true } = {}): PathMatcher {
  const tests = patterns
    .map((pattern) => pattern.trim().normalize())
    .filter((pattern) => pattern !== '' && pattern !== '!')
    .map((pattern) => ({ excepts: pattern.startsWith('!'), test: compilePattern(pattern.replace(/^!/, ''), nocase) }));
  return (path) => {
    const plain = path.normalize().replace(LINE_BREAK, ' ');
    return tests.findLast(({ test }) => test(plain))?.excepts === false;
  };
}

/** Escapes control characters, so that a path or a name fits in a one-line message. */
export function escapeControls(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\u2028\u2029]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}
