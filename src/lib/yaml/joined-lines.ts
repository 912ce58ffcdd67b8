// YAML joins the lines of a value unless it follows `|`. Two commands then become one, which takes the second for its
// arguments and may well pass.
import { isMap, isScalar, isSeq, parseDocument } from 'yaml';
import { foldName } from '../suggest.ts';
import { toYamlError, type YamlSource } from './parse.ts';

/** A line break with no sign, on either side, that the command goes on. */
const BARE_BREAK = /(?<![&|;\\\s])[ \t]*\n[ \t]*(?![&|;<>\s]|-\S)/;

/** Throws if a command under one of `keys` has lines that YAML would join, and that do not read as one command. */
export function rejectJoinedLines(text: string, source: YamlSource, keys: string[]): void {
  const { contents } = parseDocument(text);
  for (const pair of isMap(contents) ? contents.items : []) {
    const key = keys.find((name) => foldName(name) === foldName(String(pair.key)));
    for (const node of isSeq(pair.value) ? pair.value.items : [pair.value]) {
      if (!key || !isScalar(node) || node.type === 'BLOCK_LITERAL') continue;
      const written = text.slice(node.range[0], node.range[1]);
      const lines = node.type === 'BLOCK_FOLDED' ? written.replace(/.*\n/, '') : written;
      if (!BARE_BREAK.test(lines.trim())) continue;
      const fix = 'Write `|` after the colon to run each line, or put a single command on one line.';
      throw toYamlError(text, source, [key], `YAML would join these lines into one command. ${fix}`);
    }
  }
}
