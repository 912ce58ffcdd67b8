// Gemini's Chat endpoint keeps a call's thought signature in `extra_content`.
import type { Signer } from '../gemini/signatures.ts';
import type { Json } from '../simulator-types.ts';

export function signFirstCall({ tool_calls: [first] = [] }: Json, signer: Signer): void {
  if (first) first.extra_content = { google: { thought_signature: signer.sign(first.function.name) } };
}

/** Returns how many real signatures the messages hold. */
export function checkSignedCalls(messages: Json[], signer: Signer): number {
  const turnStart = messages.findLastIndex(({ role }) => role === 'user');
  return messages.flatMap(({ tool_calls: calls = [] }, at) =>
    calls.filter(({ extra_content, function: { name } }: Json, index: number) => {
      const signature = extra_content?.google?.thought_signature;
      if (index === 0 && at > turnStart) signer.require(signature, name);
      return signer.check(signature, name);
    }),
  ).length;
}
