// Splits a Markdown file into the YAML between its "---" lines and the text below them.
import { UsageError } from '../errors.ts';

/** `starts` and `body` name, for messages, what the two parts hold. `open` and `close` index the "---" lines. */
export function splitFrontMatter(text: string, file: string, { starts, body }: { starts: string; body: string }) {
  const lines = text.split('\n');
  const mistakeAt = (index: number, problem: string) => new UsageError(`${file}, line ${index + 1}: ${problem}`);
  const open = lines.findIndex((line) => line.trim() !== '');
  if (lines[open]?.trim() !== '---') {
    throw mistakeAt(Math.max(open, 0), `there is no front matter. Start with ${starts} between "---" lines.`);
  }
  const close = lines.findIndex((line, index) => index > open && line.trimEnd() === '---');
  if (close < 0) throw mistakeAt(open, `the front matter never ends. Put a "---" line before ${body}.`);

  // Text pasted from a web page has no-break spaces, which YAML does not take for spaces.
  const yaml = lines
    .slice(open + 1, close)
    .join('\n')
    .replaceAll('\u00a0', ' ');
  return { lines, open, close, yaml, source: { file, firstLine: open + 2 }, mistakeAt };
}
