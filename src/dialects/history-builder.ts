import { withoutAttribution } from '../core/attribution.ts';
import { type Block, joinTextBlocks, type Message, type TextBlock, toReminderBlock } from '../core/hub.ts';
import { inheritCacheable, memoize, memoizeByItems } from '../lib/memoize.ts';
import { mapInSlices } from '../lib/slices.ts';

/** Collects a dialect's separate items into the hub form's turns. */
export interface HistoryBuilder {
  system: TextBlock[];
  turns: { role: Message['role']; parts: Block[][] }[];
  /** A turn whose parts are all cacheable gives the same message object on every request. */
  messages(): Promise<Message[]>;
  /**
   * Instructions before the first turn become the system prompt. Later ones stay in place as reminders, so the cached
   * prefix does not change.
   */
  instruct(content: Block[]): void;
  user(content: Block[]): void;
  /** Text, thinking and calls that follow each other are one answer. */
  assistant(content: Block[]): void;
  /** Results that follow each other are one user message. */
  result(id: string, content: Block[], isError?: boolean): void;
}

const joinParts = memoizeByItems(
  (parts: Block[][], role: Message['role']): Message => ({ role, content: parts.flat() }),
);

const readInstructions = memoize((content: Block[]): TextBlock[] =>
  content
    .flatMap((block) => (block.type === 'text' ? [{ ...block, text: withoutAttribution(block.text) }] : []))
    .filter(({ text }) => text !== '')
    .map((block) => inheritCacheable(content, block)),
);

const toReminder = memoize((texts: TextBlock[]): Block[] => [toReminderBlock(joinTextBlocks(texts))]);

const toToolResult = memoize((content: Block[], id: string, isError?: boolean): Block[] => {
  const [only] = content;
  const plain = content.length <= 1 && (!only || only.type === 'text');
  const result: Block = { type: 'tool_result', tool_use_id: id, content: plain ? joinTextBlocks(content) : content };
  if (plain && only?.cache_control) result.cache_control = only.cache_control;
  if (isError) result.is_error = true;
  return [result];
});

export function createHistoryBuilder(): HistoryBuilder {
  const system: TextBlock[] = [];
  const turns: HistoryBuilder['turns'] = [];
  let open: { kind: string; parts: Block[][] } | undefined;

  function extend(kind: 'assistant' | 'results', blocks: Block[]): void {
    if (open?.kind !== kind) {
      open = { kind, parts: [] };
      turns.push({ role: kind === 'assistant' ? kind : 'user', parts: open.parts });
    }
    open.parts.push(blocks);
  }

  function user(content: Block[]): void {
    open = undefined;
    turns.push({ role: 'user', parts: [content] });
  }

  return {
    system,
    turns,
    messages: () => mapInSlices(turns, ({ role, parts }) => joinParts(parts, role)),
    user,
    instruct(content) {
      const texts = readInstructions(content);
      if (turns.length === 0) for (const block of texts) system.push(block);
      else if (texts.length > 0) user(toReminder(texts));
    },
    assistant: (content) => extend('assistant', content),
    result: (id, content, isError) => extend('results', toToolResult(content, id, isError)),
  };
}
