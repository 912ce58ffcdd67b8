// Splits a text at its outermost XML-like elements, whatever their names. The text need not be well formed.

export interface TextElement {
  name: string;
  /** The opening tag, with its attributes. */
  opening: string;
  content: string;
  /** The whole element, as it was written. */
  source: string;
}

export interface SplitText {
  elements: TextElement[];
  /** All that is outside them. */
  outside: string;
}

const NAME = '[A-Za-z][\\w.:-]{0,63}';
const FENCE_OR_OPENING = new RegExp(`^ {0,3}(\`\`\`|~~~)|<(${NAME})(?:\\s[^<>]{0,2000}|/)?>`, 'gm');
const TAG = new RegExp(`</?(${NAME})(?:\\s[^<>]{0,2000})?(?<!/)>`, 'g');
const LINE_END = /[ \t]*(?:\r?\n|$)/y;
const MORE_WORDS = /[ \t]*[,.?!:;]|[ \t]+[^\s<]/y;

/** Limits both the names and the elements that are kept, so that a text of nothing but tags takes little memory. */
const MAX_ELEMENTS = 10_000;

/** Where the tags of one name start, and how many of them have been passed. */
interface TagQueue {
  starts: number[];
  passed: number;
}

function indexTags(text: string): Map<string, TagQueue> {
  const queues = new Map<string, TagQueue>();
  for (const { 1: name = '', index } of text.matchAll(TAG)) {
    const queue = queues.get(name);
    if (queue) queue.starts.push(index);
    else if (queues.size < MAX_ELEMENTS) queues.set(name, { starts: [index], passed: 0 });
  }
  return queues;
}

/** An element may quote either of its own tags. No tag is passed twice, which keeps the work linear. */
function takeClosingTag(text: string, queue: TagQueue, from: number): { start: number; end: number } | undefined {
  let depth = 1;
  let last = -1;
  for (let start = queue.starts[queue.passed]; start !== undefined; start = queue.starts[++queue.passed]) {
    if (start < from) continue;
    const closes = text[start + 1] === '/';
    if (closes) last = start;
    else if (depth <= 0) break;
    depth += closes ? -1 : 1;
  }
  return last < 0 ? undefined : { start: last, end: text.indexOf('>', last) + 1 };
}

function matchesAt(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}

/**
 * An element in a code fence is a quotation, and so is one that a sentence goes on after. `isAlwaysApart` names those
 * that a sentence may follow, if they open their line. Those that `isKept` accepts stay in the outside text.
 */
export function splitElements(
  text: string,
  isAlwaysApart?: (name: string) => boolean,
  isKept?: (element: TextElement) => boolean,
): SplitText {
  if (!text.includes('<')) return { elements: [], outside: text.trim() };
  const queues = indexTags(text);
  const scanner = new RegExp(FENCE_OR_OPENING);
  const elements: TextElement[] = [];
  const outside: string[] = [];
  let position = 0;
  let fence: string | undefined;
  for (let match = scanner.exec(text); match && elements.length < MAX_ELEMENTS; match = scanner.exec(text)) {
    const { 0: opening, 1: mark, 2: name = '', index } = match;
    if (mark && (fence ?? mark) === mark) fence = fence ? undefined : mark;
    if (mark || fence) continue;
    const from = index + opening.length;
    const queue = queues.get(name);
    const closing = opening.endsWith('/>') ? { start: from, end: from } : queue && takeClosingTag(text, queue, from);
    if (!closing) continue;
    scanner.lastIndex = closing.end;
    const opensLine = /(?:^|\n)[ \t]*$/.test(text.slice(Math.max(position, index - 80), index));
    const isApart =
      matchesAt(LINE_END, text, from) ||
      !matchesAt(MORE_WORDS, text, closing.end) ||
      (opensLine && isAlwaysApart?.(name));
    if (!isApart) continue;
    const content = text.slice(from, closing.start).trim();
    const element = { name, opening, content, source: text.slice(index, closing.end) };
    if (isKept?.(element)) continue;
    outside.push(text.slice(position, index).trim());
    elements.push(element);
    position = closing.end;
  }
  outside.push(text.slice(position).trim());
  return { elements, outside: outside.filter(Boolean).join('\n') };
}
