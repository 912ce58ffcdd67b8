// A prefix hash identifies a place in a conversation: it is a rolling hash of the history up to a message. It covers
// only what clients keep stable, which is the person's words, the answers' text and the ids of tool calls. Stored
// memory is keyed by these hashes, so those that a release made must still be found.

import { type Block, joinTextBlocks, type Message, toBlocks, UNIQUE_ID_LENGTH } from '../core/hub.ts';
import { digest } from '../lib/hash.ts';
import { memoize } from '../lib/memoize.ts';
import { forEachInSlices } from '../lib/slices.ts';
import { hasUnlistedContext, parseUserMessage, readHumanText } from '../transcript/user-message.ts';

export interface PrefixHash {
  hash: string;
  index: number;
  role: 'user' | 'assistant';
}

/** What identifies an answer, both as we send it and as any client sends it back. */
export function fingerprintAnswer(content: string | Block[]): string {
  const ids = toBlocks(content).flatMap((block) => (block.type === 'tool_use' ? [block.id] : []));
  return ids.length > 0 ? ids.join('\n') : joinTextBlocks(content, '').replace(/\s+/g, '');
}

/** Shorter ids, such as `call_0`, come up again in other conversations. */
export function hasUniqueCall(content: string | Block[]): boolean {
  return toBlocks(content).some((block) => block.type === 'tool_use' && block.id.length >= UNIQUE_ID_LENGTH);
}

/** The index of the first message with a tool call whose id is random, or else Infinity. */
export function findUniqueCall(messages: Message[]): number {
  const index = messages.findIndex(({ role, content }) => role === 'assistant' && hasUniqueCall(content));
  return index < 0 ? Infinity : index;
}

export function extendPrefixHash(previous: string, role: PrefixHash['role'], fingerprint: string): string {
  return digest(previous, role, fingerprint);
}

function fingerprintUserMessage(message: Message, words = readHumanText(message)): string {
  const ids = toBlocks(message.content).flatMap((block) => (block.type === 'tool_result' ? [block.tool_use_id] : []));
  return [...ids.toSorted(), words].join('\n');
}

/** A message without words, such as the summary after a compaction, is known by its last text unless that is markup. */
function fingerprintWordlessMessage({ content }: Message): string {
  const last = toBlocks(content).findLast((block) => block.type === 'text');
  const text = last?.text.trim() ?? '';
  return text.startsWith('<') ? '' : text;
}

/** The agent's own notes come and go, so they are hashed only where they make up the user's whole turn. */
function createMessageHasher(readWords: (message: Message) => string) {
  return memoize((message: Message, previous: string, previousRole?: PrefixHash['role']): string | undefined => {
    if (message.role === 'assistant')
      return extendPrefixHash(previous, 'assistant', fingerprintAnswer(message.content));
    const fingerprint = fingerprintUserMessage(message, readWords(message));
    return fingerprint || previousRole !== 'user'
      ? extendPrefixHash(previous, 'user', fingerprint || fingerprintWordlessMessage(message))
      : undefined;
  });
}

const hashWords = createMessageHasher(readHumanText);
const hashUnlistedText = createMessageHasher((message) =>
  hasUnlistedContext(message) ? parseUserMessage(message).unlistedText : readHumanText(message),
);

async function chainHashes(
  messages: (Message | undefined)[],
  scope: string,
  hashMessage: typeof hashWords,
): Promise<PrefixHash[]> {
  const prefixes: PrefixHash[] = [];
  let hash = digest(scope);
  await forEachInSlices(messages, (message, index) => {
    if (!message || message.role === 'system') return;
    const next = hashMessage(message, hash, prefixes.at(-1)?.role);
    if (!next) return;
    hash = next;
    prefixes.push({ hash, index, role: message.role });
  });
  return prefixes;
}

/**
 * `formerPrefixes` are the hashes under which earlier releases stored this history, if those differ. They covered
 * unlisted context and results that come as text. `history` is the form in which the messages are read.
 */
export async function hashPrefixes(
  messages: Message[],
  history: Message[],
  scope: string,
): Promise<Record<'prefixes' | 'formerPrefixes', PrefixHash[]>> {
  if (history === messages && !messages.some(hasUnlistedContext)) {
    return { prefixes: await chainHashes(messages, scope, hashWords), formerPrefixes: [] };
  }
  const stable = messages.map((sent, index) => {
    // An answer is hashed as it was given, whatever calls are read from its text.
    if (sent.role !== 'user') return sent;
    const read = history[index] as Message;
    const precedesMore = messages[index + 1]?.role === 'user' && (read !== sent || hasUnlistedContext(sent));
    return precedesMore && !fingerprintUserMessage(read) ? undefined : read;
  });
  return {
    prefixes: await chainHashes(stable, scope, hashWords),
    formerPrefixes: await chainHashes(messages, scope, hashUnlistedText),
  };
}

/**
 * The hashes that the newest user message had when it held only its first texts. Agents add new words to a message
 * that got no answer.
 */
export function hashEarlierForms(message: Message | undefined, previous: string): string[] {
  const blocks = toBlocks(message?.content);
  return [1, 2, 3, 4]
    .filter((dropped) => dropped < blocks.length && blocks.at(-dropped)?.type === 'text')
    .map((dropped) => fingerprintUserMessage({ ...message, role: 'user', content: blocks.slice(0, -dropped) }))
    .filter(Boolean)
    .map((fingerprint) => extendPrefixHash(previous, 'user', fingerprint));
}
