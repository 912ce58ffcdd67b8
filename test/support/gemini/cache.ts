import type { Prefix } from '../openai/cache.ts';
import type { Json } from '../simulator-types.ts';
import { fingerprint, MEDIA_TOKENS, sum, tokensIn } from '../tokens.ts';

const MIN_CACHEABLE = 4096;
const LIFETIME_MS = 300_000;

function tokensInPart({ text, inlineData, functionCall: call, functionResponse: response }: Json): number {
  if (inlineData) return MEDIA_TOKENS;
  if (call) return tokensIn(call.name + JSON.stringify(call.args ?? {}));
  return response
    ? tokensIn(JSON.stringify(response.response)) + sum((response.parts ?? []).map(tokensInPart))
    : tokensIn(text);
}

/** The prompt up to the end of the instructions and the tools, and up to the end of each part. */
export function prefixesOf({ model, systemInstruction, tools, contents }: Json): Prefix[] {
  let key = fingerprint([model, systemInstruction, tools]);
  let tokens = sum((systemInstruction?.parts ?? []).map(tokensInPart)) + (tools ? tokensIn(JSON.stringify(tools)) : 0);
  const prefixes = [{ key, tokens }];
  for (const { role, parts } of contents) {
    for (const part of parts) {
      key = fingerprint([key, role, part]);
      tokens += tokensInPart(part);
      prefixes.push({ key, tokens });
    }
  }
  return prefixes;
}

/** The implicit cache at its best. The real one promises no hit. Returns the tokens read, and remembers this prompt. */
export function passThroughCache(lastSent: Map<string, number>, prefixes: Prefix[], now: number): number {
  const hit = prefixes.findLast(({ key }) => (lastSent.get(key) ?? -Infinity) + LIFETIME_MS > now);
  for (const { key } of prefixes) lastSent.set(key, now);
  return hit && hit.tokens >= MIN_CACHEABLE ? hit.tokens : 0;
}
