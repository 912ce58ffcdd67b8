// The prompt of one thread as its agent holds it: blocks whose filler gives them any size, each serialised once.

import { countBlock } from '../../test/support/anthropic/prompt.ts';
import type { Json } from '../../test/support/simulator-types.ts';
import { CHARS_PER_TOKEN, sum } from '../../test/support/tokens.ts';

const WORDS = 'const total = rows.reduce(add, 0); ';

export interface Block {
  /** Makes the block around its filler. */
  build(filler: string): Json;
  fillerTokens: number;
  /** The size of the whole block, as the simulator counts it. */
  tokens: number;
  value: Json;
  json: Buffer;
}

export interface History {
  system: Block[];
  messages: { role: 'user' | 'assistant'; blocks: Block[] }[];
}

/** Blocks with different tags share no cache. A block whose `build` ignores the filler has a fixed size. */
export function createBlock(build: Block['build'], tag = '', fillerTokens = 0): Block {
  const value = build(`${tag} `.padEnd(Math.max(0, fillerTokens) * CHARS_PER_TOKEN - 1, WORDS).concat('.'));
  const tokens = countBlock(value);
  return {
    build,
    fillerTokens: tokens - countBlock(build('')),
    tokens,
    value,
    json: Buffer.from(JSON.stringify(value)),
  };
}

export const countAll = (blocks: Block[]) => sum(blocks.map(({ tokens }) => tokens));
export const listBlocks = ({ system, messages }: History) => system.concat(...messages.map(({ blocks }) => blocks));

/** The longest run of whole blocks, from the start, that fits in `tokens`. */
export function takePrefix(history: History, tokens: number): Block[] {
  let total = 0;
  return listBlocks(history).filter((block) => {
    total += block.tokens;
    return total <= tokens;
  });
}

/** Gives new filler to all but the first `kept` blocks, and less of it if the history is `excess` tokens too long. */
export function rewriteAfter(history: History, kept: number, excess: number, tag: string): void {
  const tail = listBlocks(history).slice(kept);
  const filler = sum(tail.map(({ fillerTokens }) => fillerTokens));
  const scale = Math.max(0, 1 - Math.max(0, excess) / Math.max(1, filler));
  // An agent that breaks its prefix changes as little as it must: one block, unless it is making room.
  const changed = tail.filter(({ fillerTokens }) => fillerTokens > 0).slice(0, scale < 1 ? undefined : 1);
  for (const [index, block] of changed.entries()) {
    Object.assign(block, createBlock(block.build, `${tag}.${index}`, Math.floor(block.fillerTokens * scale)));
  }
}

const COMMA = Buffer.from(',');
const MARKED_BLOCK_END = Buffer.from(',"cache_control":{"type":"ephemeral"}}');
const MESSAGE_END = Buffer.from(']}');
const MESSAGE_STARTS = {
  user: Buffer.from('{"role":"user","content":['),
  assistant: Buffer.from('{"role":"assistant","content":['),
};

/** A Messages body with these other `fields`, and a five-minute cache marker on each of the `marked` blocks. */
export function serialise({ system, messages }: History, fields: Json, marked: (Block | undefined)[]): Buffer {
  const chunks: Buffer[] = [Buffer.from(`${JSON.stringify(fields).slice(0, -1)},"system":[`)];
  function addBlocks(blocks: Block[]): void {
    for (const [index, block] of blocks.entries()) {
      if (index > 0) chunks.push(COMMA);
      if (marked.includes(block)) chunks.push(block.json.subarray(0, -1), MARKED_BLOCK_END);
      else chunks.push(block.json);
    }
  }
  addBlocks(system);
  chunks.push(Buffer.from('],"messages":['));
  for (const [index, { role, blocks }] of messages.entries()) {
    if (index > 0) chunks.push(COMMA);
    chunks.push(MESSAGE_STARTS[role]);
    addBlocks(blocks);
    chunks.push(MESSAGE_END);
  }
  chunks.push(MESSAGE_END);
  return Buffer.concat(chunks);
}
