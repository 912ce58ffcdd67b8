// Splits source code into tokens, closely enough that comments, quotes and layout make no difference.
import { posix } from 'node:path';
import { createTooLargeError } from '../changes.ts';

export type SourceLanguage = 'script' | 'python' | 'ruby' | 'shell' | 'go' | 'rust' | 'php' | 'braces';

export interface CodeToken {
  /** A string is in double quotes, however it was written. */
  text: string;
  line: number;
  column: number;
  spaced: boolean;
}

const MAX_TOKENS = 200_000;
const LANGUAGES: [RegExp, SourceLanguage][] = [
  [/^\.[cm]?[jt]sx?$/, 'script'],
  [/^\.py$/, 'python'],
  [/^\.(rb|exs)$/, 'ruby'],
  [/^\.(sh|bash|bats)$/, 'shell'],
  [/^\.go$/, 'go'],
  [/^\.rs$/, 'rust'],
  [/^\.php$/, 'php'],
];

// An unclosed string or comment ends with its line or its file, so that no text is scanned twice.
const toStringPattern = (mark: string, stop = '') =>
  String.raw`${mark}[^${mark}\\${stop}]*(?:\\[^][^${mark}\\${stop}]*)*${mark}?`;
const SLASHES = String.raw`//.*|/\*[^]*?(?:\*/|$)`;
const HASH = '#.*';
const TRIPLE = `"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)`;
const ONE_LINE = `${toStringPattern('"', '\\n')}|${toStringPattern("'", '\\n')}`;
const MANY_LINES = `${toStringPattern('"')}|${toStringPattern("'")}`;
const REGEX = String.raw`/(?<=[(,=:~!&|?] ?/)(?:[^/\\\n[]|\\.|\[(?:[^\]\\\n]|\\.){0,80}\]){1,400}/`;
const OTHER = String.raw`//go:build|\d[\w]*(?:\.\d+)?|[\p{L}_$][\p{L}\d_$]*|[=!]==?|[=-]>|[<>:]=|&&|\|\||::|\S`;

const SYNTAX: Record<SourceLanguage, { comment: string; string: string }> = {
  script: { comment: SLASHES, string: `${ONE_LINE}|${toStringPattern('`')}|${REGEX}` },
  python: { comment: String.raw`${HASH}|\\\n`, string: `${TRIPLE}|${ONE_LINE}` },
  ruby: {
    comment: String.raw`${HASH}|(?<!.)=begin[^]*?(?:\n=end|$)|(?<!.)__END__[^]*`,
    string: `${ONE_LINE}|${REGEX}`,
  },
  shell: { comment: String.raw`(?<!\S)${HASH}|\\\n`, string: MANY_LINES },
  go: { comment: `(?!//go:build)(?:${SLASHES})`, string: `${ONE_LINE}|\`[^\`]*\`?` },
  rust: { comment: SLASHES, string: String.raw`r#+"[^]*?(?:"#+|$)|${toStringPattern('"')}|'(?:\\.|[^'\\])'` },
  php: { comment: String.raw`${SLASHES}|#(?!\[).*|<\?php`, string: MANY_LINES },
  braces: { comment: SLASHES, string: `${TRIPLE}|${ONE_LINE}|${toStringPattern('`', '\\n')}` },
};

export function detectLanguage(path: string): SourceLanguage {
  return LANGUAGES.find(([extension]) => extension.test(posix.extname(path)))?.[1] ?? 'braces';
}

export function tokenize(source: string, language: SourceLanguage): CodeToken[] {
  const syntax = SYNTAX[language];
  const tokens: CodeToken[] = [];
  let line = 0;
  let lineStart = 0;
  for (const match of source.matchAll(new RegExp(`(${syntax.comment})|(${syntax.string})|\\n|${OTHER}`, 'gu'))) {
    if (tokens.length > MAX_TOKENS) throw createTooLargeError(`a file with tests has over ${MAX_TOKENS} tokens`);
    const [written, comment, string] = match;
    if (comment === undefined && written !== '\n') {
      const text = string === undefined ? written : `"${string.slice(1, -1).replace(/\\(['"`])/g, '$1')}"`;
      tokens.push({ text, line, column: match.index - lineStart, spaced: source[match.index - 1] === ' ' });
    }
    // A line that goes on after a string or a backslash is still the same line.
    if (written === '\n') {
      tokens.push({ text: '\n', line, column: 0, spaced: false });
      lineStart = match.index + 1;
    }
    if (written.includes('\n')) line += written.split('\n').length - 1;
  }
  return tokens;
}
