import type { Answer } from '../simulator-server.ts';
import type { Json, Reply } from '../simulator-types.ts';
import { fragments, newId, type Output } from '../tokens.ts';
import type { Signer } from './signatures.ts';

/** Only whole calls are ever sent. One that does not parse is left out, and the finish reason says so. */
function parseCalls({ calls }: Output): Json[] {
  return calls.flatMap(({ id = newId('').slice(0, 8), name, json }) => {
    try {
      return [{ functionCall: { id, name, args: JSON.parse(json) } }];
    } catch {
      return [];
    }
  });
}

/** The signature is on the first call, or else on an empty text at the end. */
export function partsOf(output: Output, includeThoughts: boolean, signer: Signer): Json[] {
  const thoughts = includeThoughts ? fragments(output.thinking ?? '').map((text) => ({ text, thought: true })) : [];
  const said = [...thoughts, ...output.deltas.map((text) => ({ text }))];
  const [first, ...others] = parseCalls(output);
  if (first) return [...said, { ...first, thoughtSignature: signer.sign(first.functionCall.name) }, ...others];
  return output.deltas.length > 0 ? [...said, { text: '', thoughtSignature: signer.sign('') }] : said;
}

export function finishOf(output: Output, reply: Reply): string {
  if (reply.refuse) return 'SAFETY';
  if (output.truncated) return 'MAX_TOKENS';
  return reply.stop ?? (parseCalls(output).length < output.calls.length ? 'MALFORMED_FUNCTION_CALL' : 'STOP');
}

/** Google leaves out a count of zero. */
export function usageOf(prompt: number, cached: number, output: Output, given: Json): Json {
  const usage = {
    promptTokenCount: prompt,
    cachedContentTokenCount: given?.promptTokenCount === undefined ? cached : 0,
    candidatesTokenCount: output.tokens - output.thinkingTokens,
    thoughtsTokenCount: output.thinkingTokens,
    ...given,
  };
  const totalTokenCount = usage.promptTokenCount + usage.candidatesTokenCount + usage.thoughtsTokenCount;
  return Object.fromEntries(Object.entries({ ...usage, totalTokenCount }).filter(([, count]) => count !== 0));
}

interface Generation {
  modelVersion: string;
  parts: Json[];
  finishReason: string;
  /** The prompt itself was refused, so there is no candidate. */
  isBlocked: boolean;
  usageMetadata?: Json;
}

export function generationAnswer({ modelVersion, parts, finishReason, isBlocked, usageMetadata }: Generation): Answer {
  const head = { modelVersion, responseId: newId('') };
  if (isBlocked) {
    const blocked = { ...head, promptFeedback: { blockReason: 'PROHIBITED_CONTENT' }, usageMetadata };
    return { whole: blocked, events: [], ending: [blocked] };
  }
  const chunk = (some: Json[], usage: Json, reason?: string) => ({
    candidates: [
      { content: { role: 'model', parts: some.length > 0 ? some : undefined }, finishReason: reason, index: 0 },
    ],
    usageMetadata: usage,
    ...head,
  });
  const { promptTokenCount } = usageMetadata ?? {};
  const early = usageMetadata && { promptTokenCount, totalTokenCount: promptTokenCount };
  const closing = parts.at(-1)?.text === '' ? parts.slice(-1) : [];
  const streamed = parts.slice(0, parts.length - closing.length);
  return {
    whole: chunk(parts, usageMetadata, finishReason),
    events: streamed.map((part) => chunk([part], early)),
    ending: [chunk(closing.length > 0 || parts.length === 0 ? closing : [{ text: '' }], usageMetadata, finishReason)],
  };
}
