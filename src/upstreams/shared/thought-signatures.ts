// Gemini signs the first tool call of each step, in its own format and in Chat, and wants the signature back with it.
import type { Block } from '../../core/hub.ts';
import type { Provider } from '../../core/model.ts';
import { readOwnReasoning } from './reasoning.ts';

/** Google's value for a call that Gemini did not make, or whose signature is lost. */
const NO_SIGNATURE = 'skip_thought_signature_validator';

/** The signature of each call in one answer, in order. With `isRequired`, the first call always has one. */
export function listCallSignatures(answer: Block[], provider: Provider, isRequired: boolean): (string | undefined)[] {
  const signatures: (string | undefined)[] = [];
  let pending = isRequired ? NO_SIGNATURE : undefined;
  for (const block of answer) {
    const origin = readOwnReasoning(block, provider);
    if (origin?.field === 'callSignature') pending = origin.opaque ?? pending;
    if (block.type !== 'tool_use') continue;
    signatures.push(pending);
    pending = undefined;
  }
  return signatures;
}
