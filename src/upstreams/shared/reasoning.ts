// Reasoning from any format but Messages becomes a thinking block, which every client sends back or has restored. We
// write its signature, which records the provider and the field, so that the reasoning goes back only to that provider,
// in the same field. The signature also carries any opaque data that the provider wants back.
import type { Block, ThinkingBlock } from '../../core/hub.ts';
import type { Provider } from '../../core/model.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';

const PREFIX = 'tiergate.';

export interface ReasoningOrigin {
  provider: string;
  /**
   * `content` means that it was in the text, between think tags. The next three are Gemini's: a summary of its thoughts,
   * and the thought signature of the next tool call or of the answer's text. The last two are from Responses: an output
   * item, and the phase of the next text.
   */
  field:
    | 'reasoning_content'
    | 'reasoning'
    | 'content'
    | 'thought'
    | 'callSignature'
    | 'textSignature'
    | 'item'
    | 'phase';
  /** Set if only the model that made it may have it back. */
  model?: string;
  details?: JsonObject[];
  opaque?: string;
}

export function signReasoning(origin: ReasoningOrigin): string {
  return PREFIX + Buffer.from(JSON.stringify(origin)).toString('base64url');
}

/** A thinking block with no text, which only carries a provider's data. */
export function toCarrierBlock(origin: ReasoningOrigin): ThinkingBlock {
  return { type: 'thinking', thinking: '', signature: signReasoning(origin) };
}

/** Undefined unless the block is reasoning that this provider made. */
export function readOwnReasoning(block: Block | undefined, provider: Provider): ReasoningOrigin | undefined {
  if (block?.type !== 'thinking' || !block.signature?.startsWith(PREFIX)) return undefined;
  const origin = parseObject(Buffer.from(block.signature.slice(PREFIX.length), 'base64url').toString());
  return origin?.provider === provider.name ? (origin as unknown as ReasoningOrigin) : undefined;
}

/** Whether the signature is missing or ours, so that a Messages upstream would reject it. */
export function isUnsigned({ signature }: ThinkingBlock): boolean {
  return !signature || signature.startsWith(PREFIX);
}
