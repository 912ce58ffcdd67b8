// `encrypted_content` is a field that clients send back without reading, so it can carry what this dialect has no other
// place for: signed thinking, a hosted search's results, the summary of a compaction. It is packed, not encrypted.

import type { Block } from '../../core/hub.ts';
import { parseJson, writeJson } from '../../lib/exact-json.ts';
import { parseObject } from '../../lib/json.ts';
import { checkBlock } from '../messages/check.ts';

const PREFIX = 'tiergate.';

export function packBlock(block: Block): string {
  return PREFIX + Buffer.from(writeJson(block)).toString('base64url');
}

/** Undefined for another vendor's content, which only that vendor can read. */
export function unpackBlock(content: unknown, path: string): Block | undefined {
  if (typeof content !== 'string' || !content.startsWith(PREFIX)) return undefined;
  const block = parseObject(Buffer.from(content.slice(PREFIX.length), 'base64url').toString(), parseJson);
  if (block) checkBlock(block, path);
  return block as Block | undefined;
}
