// A Chat upstream's reasoning becomes a thinking block. We write its signature, which records the provider and the
// field, so that the reasoning is sent back only to that provider, in the same field.
import type { ThinkingBlock } from '../../core/hub.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';

const PREFIX = 'tiergate.';

export interface ReasoningOrigin {
  provider: string;
  /** `content` means that it was in the text, between think tags. */
  field: 'reasoning_content' | 'reasoning' | 'content';
  details?: JsonObject[];
}

export function signReasoning(origin: ReasoningOrigin): string {
  return PREFIX + Buffer.from(JSON.stringify(origin)).toString('base64url');
}

export function readReasoningOrigin({ signature }: ThinkingBlock): ReasoningOrigin | undefined {
  if (!signature?.startsWith(PREFIX)) return undefined;
  return parseObject(Buffer.from(signature.slice(PREFIX.length), 'base64url').toString()) as
    | ReasoningOrigin
    | undefined;
}

/** Whether the signature is missing or ours, so that a Messages upstream would reject it. */
export function isUnsigned({ signature }: ThinkingBlock): boolean {
  return !signature || signature.startsWith(PREFIX);
}
