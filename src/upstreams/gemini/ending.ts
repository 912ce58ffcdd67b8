// What Gemini's finish reasons and block reasons mean for a reply.
import type { StopInfo } from '../../core/hub.ts';
import { malformedResponse, UpstreamError } from '../errors.ts';

const REFUSED = /^((IMAGE_)?(SAFETY|RECITATION|PROHIBITED_CONTENT)|BLOCKLIST|SPII|LANGUAGE|ESCALATION|MODEL_ARMOR)$/;
/** The model went wrong, most often inside a tool call, and another try may not. */
const FAILED =
  /^(MALFORMED_(FUNCTION_CALL|RESPONSE)|UNEXPECTED_TOOL_CALL|TOO_MANY_TOOL_CALLS|MISSING_THOUGHT_SIGNATURE|OTHER)$/;

/** The category goes on record, so it is never the upstream's free text. */
export function toRefusal(reason: string): StopInfo {
  const category = REFUSED.test(reason) ? reason.toLowerCase() : null;
  return { stop_reason: 'refusal', stop_details: { type: 'refusal', category, explanation: null } };
}

/** Throws if the reason is a failure. An unknown one is treated as truncation. */
export function toStopInfo(finishReason: string, hasCalls: boolean): StopInfo {
  if (finishReason === 'STOP') return { stop_reason: hasCalls ? 'tool_use' : 'end_turn' };
  if (REFUSED.test(finishReason)) return toRefusal(finishReason);
  if (FAILED.test(finishReason)) throw malformedResponse(`ended with ${finishReason}`);
  if (finishReason === 'PUP_LIMITED_DISABLED') {
    const cause = 'Google has limited the account under its Prohibited Use Policy';
    throw new UpstreamError(403, `${cause}. Look at the account in Google AI Studio.`, cause);
  }
  return { stop_reason: 'max_tokens' };
}
