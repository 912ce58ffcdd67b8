// Fits text into a number of tokens. They are counted as the budget counts them, which overestimates.
import { countMaxTokens } from '../../lib/tokens/ceiling.ts';

const LINES_AROUND = 3;
const MAX_LINE_LENGTH = 240;

/** The first of `lines` that fit, with a line break after each. */
export function fitLines(lines: string[], tokens: number): string[] {
  let used = 0;
  const end = lines.findIndex((line) => {
    used += countMaxTokens(line) + 1;
    return used > tokens;
  });
  return end < 0 ? lines : lines.slice(0, end);
}

/** A list that says how many of its items did not fit. */
export function fitList(items: string[], tokens: number): string {
  if (fitLines(items, tokens).length === items.length) return items.join('\n');
  const rest = (count: number) => `and ${count} more`;
  const shown = fitLines(items, tokens - countMaxTokens(rest(items.length)));
  return [...shown, rest(items.length - shown.length)].join('\n');
}

/** The start of a text, up to the end of a word. */
export function fitText(text: string, tokens: number): string {
  if (countMaxTokens(text) <= tokens) return text;
  const mark = '[cut off]';
  let tokensLeft = tokens - countMaxTokens(mark);
  let end = 0;
  for (const [word] of text.matchAll(/\S{1,40}\s?|\s/gu)) {
    tokensLeft -= countMaxTokens(word);
    if (tokensLeft < 0) break;
    end += word.length;
  }
  return text.slice(0, end) + mark;
}

/** Numbered lines of a text. Those near the most `words` are preferred, and then those at the start. */
export function fitExcerpt(text: string, words: string[], tokens: number): string {
  const lines = text.split('\n');
  const numberLine = (index: number) => {
    const line = lines[index] ?? '';
    return `${index + 1} ${line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH).toWellFormed()}…` : line}`;
  };
  const hits = lines.map((line) => {
    const lower = line.toLowerCase();
    return words.filter((word) => lower.includes(word)).length;
  });
  const nearness = hits.map((_, at) => Math.max(...hits.slice(Math.max(0, at - LINES_AROUND), at + LINES_AROUND + 1)));
  // No line is less than a token, so no more of them can fit.
  const ranked = [...lines.keys()]
    .sort((a, b) => (nearness[b] ?? 0) - (nearness[a] ?? 0))
    .slice(0, Math.max(0, tokens));
  const chosen = ranked.slice(0, fitLines(ranked.map(numberLine), tokens).length);
  return chosen
    .sort((a, b) => a - b)
    .map(numberLine)
    .join('\n');
}
