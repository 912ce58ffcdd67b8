import type { Json } from '../simulator-types.ts';
import { fingerprint, MEDIA_TOKENS, sum, tokensIn } from '../tokens.ts';
import { blocksOf, isHostedTool, withInnerBlocks } from './fields.ts';

/** One block of the prompt, in the order in which the model reads it. */
export interface Entry {
  level: 'tools' | 'system' | 'messages';
  path: string;
  block: Json;
  /** Equal for blocks that differ only in key order, cache markers, or a string standing for one text block. */
  hash: string;
  tokens: number;
  /** The lifetime that its cache marker asks for. */
  ttl?: string;
}

/** A history is sent again at every step, and comparing a block is far quicker than hashing it. */
const measured = new Map<string, { block: Json; hash: string; tokens: number }>();
const MAX_MEASURED = 5_000;

function isSame(a: Json, b: Json): boolean {
  if (typeof a !== 'object' || typeof b !== 'object' || !a || !b) return a === b;
  const keys = Object.keys(a);
  const isSameShape = Array.isArray(a) === Array.isArray(b) && keys.length === Object.keys(b).length;
  return isSameShape && keys.every((key) => isSame(a[key], b[key]));
}

function measureBlock(role: string, path: string, block: Json): Pick<Entry, 'hash' | 'tokens'> {
  const key = `${role} ${path} ${block.id ?? block.tool_use_id ?? block.text?.length}`;
  const known = measured.get(key);
  if (known && isSame(known.block, block)) return known;
  if (measured.size >= MAX_MEASURED) measured.clear();
  const plain = essence(block);
  const fresh = { block, hash: fingerprint([role, plain]), tokens: countTokens(plain) };
  measured.set(key, fresh);
  return fresh;
}

export function readPrompt(body: Json): Entry[] {
  const entries: Entry[] = [];
  const add = (level: Entry['level'], role: string, path: string, block: Json) => {
    const marker = withInnerBlocks(block).findLast((part) => part.cache_control)?.cache_control;
    const { hash, tokens } = measureBlock(role, path, block);
    entries.push({ level, path, block, hash, tokens, ttl: marker && (marker.ttl ?? '5m') });
  };

  const tools: Json[] = body.tools ?? [];
  for (const tool of tools.filter((tool) => !isHostedTool(tool))) add('tools', 'tool', 'tools', tool);
  // Switching a hosted tool on or off leaves the other tools cached.
  for (const tool of tools.filter(isHostedTool)) add('system', 'tool', 'tools', tool);
  blocksOf(body.system).forEach((block, index) => {
    const attribution = index === 0 && block.text.startsWith('x-anthropic-billing-header:');
    if (!attribution) add('system', 'prompt', `system.${index}`, block);
  });
  body.messages.forEach(({ role, content, ...settings }: Json, index: number) => {
    const path = `messages.${index}`;
    if (Object.keys(settings).length > 0) add('messages', role, path, settings);
    for (const [at, block] of blocksOf(content).entries()) add('messages', role, `${path}.content.${at}`, block);
  });
  return entries;
}

export const totalTokens = (entries: Entry[]): number => sum(entries.map((entry) => entry.tokens));
export const countBlock = (block: Json): number => countTokens(essence(block));

function essence(block: Json): Json {
  const kept = Object.entries(block).filter(([field, value]) => field !== 'cache_control' && value !== null);
  const plain = Object.fromEntries(kept);
  if (block.type !== 'tool_result') return plain;
  return { ...plain, is_error: block.is_error ?? false, content: blocksOf(block.content).map(essence) };
}

function countTokens(block: Json): number {
  if (block.type === 'text') return tokensIn(block.text);
  if (block.type === 'tool_use') return tokensIn(block.name + JSON.stringify(block.input));
  if (block.type === 'tool_result') return 1 + sum(block.content.map(countTokens));
  if (['base64', 'url', 'file'].includes(block.source?.type)) return MEDIA_TOKENS;
  return tokensIn(JSON.stringify(block));
}
