// Tells the lines that a person wrote from those that they pasted. Pasted text has no reliable mark, so a line that
// may be either is left out.

const MAX_CHARS_PER_END = 2000;
/** Stands for what was left out. It is no prose, so it is never returned as a line. */
const OMITTED = '#';

const FENCED = /(`{3,8}|~{3,8})[\s\S]*?(?:\1|$)/g;
/** An element that opens a line, or what follows a rule such as `---`. Either runs to the end if it is not closed. */
const ENCLOSED =
  /^<([a-z][\w-]*)(?: [^<>\n]*)?>[\s\S]*?(?:<\/\1>|(?![\s\S]))|^([-=_*])\2\2+\r?$[\s\S]*?(?:^\2{3,}\r?$|(?![\s\S]))/gm;
const QUOTED = /`[^`\n]*`|"[^"]*"|“[^”]*”|«[^»]*»|(?<!\w)['‘](?:[^'’\n]|(?<=\w)['’](?=\w))*['’](?!\w)/g;
/** Prose begins with a letter. Code, logs, comments, lists and quoted mail are indented or begin with a sign. */
const PROSE_LINE = /^ ?[(@/]?\p{L}/u;
/** A line that announces pasted text. */
const INTRODUCES = new RegExp(
  [
    ':\\s*$',
    "\\b(?:below|the following|here(?:'s| is| are)|pasted|steps to reproduce)\\b",
    '^(?:please )?(?:summari[sz]e|translate|proofread|rephrase|reword|shorten)\\b',
    '\\b(?:this|these) (?:\\w+ )?(?:comment|thread|e-?mail|ticket|prompt|text|post|transcript|draft|note)s?\\b',
  ].join('|'),
);

function keepEnds(text: string): string {
  if (text.length <= 2 * MAX_CHARS_PER_END) return text;
  return `${text.slice(0, MAX_CHARS_PER_END)}${OMITTED}\n\n${OMITTED}${text.slice(-MAX_CHARS_PER_END)}`;
}

/** In lower case, each as its lines. */
function splitParagraphs(message: string): string[][] {
  const block = `\n\n${OMITTED}\n\n`;
  return keepEnds(message.replace(FENCED, block))
    .toLowerCase()
    .replace(ENCLOSED, block)
    .replace(QUOTED, OMITTED)
    .replaceAll('’', "'")
    .split(/\n[ \t\r]*\n/)
    .filter((paragraph) => paragraph.trim())
    .map((paragraph) =>
      paragraph
        .replace(/^[\r\n]+/, '')
        .trimEnd()
        .split('\n'),
    );
}

const introduces = (line: string) => INTRODUCES.test(line);

/** Once pasted text has been announced, it runs on unless code, a log or a list has ended and one line follows. */
function isOwnEnding(earlier: string[], ending: string[]): boolean {
  if (!earlier.some(introduces)) return true;
  const previous = earlier.at(-1) ?? '';
  const isSentence = PROSE_LINE.test(previous) && /[\p{L}.!?,]$/u.test(previous);
  return ending.length === 1 && !isSentence && !introduces(previous);
}

/** A person's own words are in the first and the last paragraph, outside quotes. They are returned in lower case. */
export function listOwnLines(message: string): string[] {
  const paragraphs = splitParagraphs(message);
  const ending = paragraphs.length > 1 ? (paragraphs.pop() ?? []) : [];
  return [paragraphs[0] ?? [], isOwnEnding(paragraphs.flat(), ending) ? ending : []].flatMap((lines) => {
    const last = lines.findIndex(introduces);
    return (last < 0 ? lines : lines.slice(0, last + 1)).filter((line) => PROSE_LINE.test(line));
  });
}
