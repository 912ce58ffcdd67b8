import { createHmac } from 'node:crypto';
import { ensure } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { fingerprint, hashText, newId } from '../tokens.ts';
import { type Incoming, isThinking } from './fields.ts';
import { findModel } from './models.ts';
import type { Entry } from './prompt.ts';

/** What a signature carries. It needs no memory, so it outlives the simulator that made it. */
interface Seal {
  id: string;
  model: string;
  text: string;
  /** The hash of everything before the block, other than thinking. */
  prefix: string;
  /** The id of the last thinking block that the model had read. */
  previous?: string;
  tokens: number;
}

export type Reads = (reader: string, author: string) => boolean;

/** Only the documented pairs: a model's own blocks, and those that every model reads. */
export const documentedReads: Reads = (reader, author) => reader === author || Boolean(findModel(author)?.openThinking);

export interface Replay {
  /** The prompt as the model sees it. */
  entries: Entry[];
  read: number;
  dropped: { type: 'thinking_dropped'; path: string; reason: string }[];
  /** Signs a block of the reply to this prompt. */
  sign(text: string, tokens: number): string;
}

const MAC_BYTES = 32;
const mac = (payload: Buffer) => createHmac('sha256', 'simulated signing key').update(payload).digest();

function sealed(seal: Seal): string {
  const payload = Buffer.from(JSON.stringify(seal));
  return Buffer.concat([mac(payload), payload]).toString('base64');
}

function unseal({ block, path }: Entry, latest: boolean): Seal {
  const bytes = Buffer.from(block.signature ?? block.data, 'base64');
  const payload = bytes.subarray(MAC_BYTES);
  const invalid = `${path}: Invalid \`${block.type === 'thinking' ? 'signature' : 'data'}\` in \`${block.type}\` block`;
  ensure(mac(payload).equals(bytes.subarray(0, MAC_BYTES)) && bytes.toString('base64') === block.signature, invalid);
  const seal: Seal = JSON.parse(payload.toString());
  const modified = `${path}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`;
  ensure(seal.text === fingerprint(block.thinking), latest ? modified : invalid);
  return seal;
}

/** Verifies the thinking in a prompt, and drops what the model may not use. */
export function replayThinking(prompt: Entry[], { body, model }: Incoming, reads: Reads): Replay {
  const dropsMismatches = body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block';
  const latestAssistant = `messages.${body.messages.findLastIndex((message: Json) => message.role === 'assistant')}.`;
  const entries: Entry[] = [];
  const dropped: Replay['dropped'] = [];
  const chain: Seal[] = [];
  const read: Seal[] = [];
  const hashes: string[] = [];
  const hashPrefix = () => hashText(hashes.join());
  // The signatures in test/store/released were made with this slower hash, and those files are never made again.
  const chainPrefix = () => hashes.reduce((prefix, hash) => fingerprint([prefix, hash]), '');

  for (const entry of prompt) {
    if (!isThinking(entry.block)) {
      hashes.push(entry.hash);
      entries.push(entry);
      continue;
    }
    const seal = unseal(entry, entry.path.startsWith(latestAssistant));
    // With nothing before it, the oldest blocks were left out, which is allowed. Otherwise the chain must be whole.
    const before = chain.findLast((earlier) => reads(seal.model, earlier.model));
    const hasSamePrefix = seal.prefix === hashPrefix() || seal.prefix === chainPrefix();
    const intact = hasSamePrefix && (!before || before.id === seal.previous);
    // A broken block is no link, so thinking made after it was dropped stays valid.
    if (intact) chain.push(seal);
    if (!reads(model.id, seal.model)) {
      dropped.push({ type: 'thinking_dropped', path: entry.path, reason: 'model_binding_mismatch' });
    } else if (model.checksPrefix && !intact) {
      ensure(
        dropsMismatches,
        `${entry.path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`,
      );
      dropped.push({ type: 'thinking_dropped', path: entry.path, reason: 'prefix_binding_mismatch' });
    } else {
      read.push(seal);
      entries.push({ ...entry, tokens: seal.tokens });
    }
  }

  const previous = read.at(-1)?.id;
  const sign = (text: string, tokens: number) =>
    sealed({ id: newId(''), model: model.id, text: fingerprint(text), prefix: hashPrefix(), previous, tokens });
  return { entries, read: read.length, dropped, sign };
}
