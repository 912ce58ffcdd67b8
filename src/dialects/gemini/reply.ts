import type { Block, HubEvent, HubReply } from '../../core/hub.ts';
import { sumPromptTokens } from '../../core/record.ts';
import { collectReply, describeRefusal, endedNormally, toRecordUsage, toRefusalNotice } from '../../core/reply.ts';
import type { RequestError } from '../../lib/errors.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { type StreamWriter, sseFrame } from '../dialect.ts';

const STATUS_NAMES: Record<number, string> = {
  401: 'UNAUTHENTICATED',
  402: 'FAILED_PRECONDITION',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  500: 'INTERNAL',
  504: 'DEADLINE_EXCEEDED',
};

export function geminiErrorBody({ status: code, message }: RequestError): unknown {
  return { error: { code, message, status: STATUS_NAMES[code] ?? (code < 500 ? 'INVALID_ARGUMENT' : 'UNAVAILABLE') } };
}

function toGeminiParts(block: Block | undefined): JsonObject[] {
  if (block?.type === 'tool_use') return [{ functionCall: { id: block.id, name: block.name, args: block.input } }];
  if (block?.type === 'thinking' && block.thinking) return [{ text: block.thinking, thought: true }];
  return block?.type === 'text' && block.text ? [{ text: block.text }] : [];
}

function toChunk({ id, model }: HubReply, parts: JsonObject[], ending?: JsonObject): JsonObject {
  const candidate = { content: { role: 'model', parts }, index: 0, ...ending };
  return { candidates: [candidate], modelVersion: model || undefined, responseId: id || undefined };
}

function toGroundingMetadata({ content }: HubReply): JsonObject | undefined {
  const cited = content.flatMap((block) => (block.type === 'text' ? (block.citations ?? []) : [])).filter(isObject);
  const sources = new Map(cited.filter(({ url }) => url).map(({ url, title }) => [url, { web: { uri: url, title } }]));
  return sources.size > 0 ? { groundingChunks: [...sources.values()] } : undefined;
}

function toLastChunk(reply: HubReply, parts: JsonObject[]): JsonObject {
  const usage = toRecordUsage(reply.usage);
  const thoughts = Math.min(reply.usage.output_tokens_details?.thinking_tokens ?? 0, usage.output);
  const ending =
    reply.stop_reason === 'refusal'
      ? { finishReason: 'SAFETY', finishMessage: describeRefusal(reply) }
      : { finishReason: endedNormally(reply.stop_reason) ? 'STOP' : 'MAX_TOKENS' };
  return {
    ...toChunk(reply, parts, { ...ending, groundingMetadata: toGroundingMetadata(reply) }),
    usageMetadata: {
      promptTokenCount: sumPromptTokens(usage),
      cachedContentTokenCount: usage.cacheRead,
      candidatesTokenCount: usage.output - thoughts,
      thoughtsTokenCount: thoughts,
      totalTokenCount: sumPromptTokens(usage) + usage.output,
    },
  };
}

export function encodeGeminiReply(reply: HubReply): JsonObject {
  return toLastChunk(reply, reply.content.flatMap(toGeminiParts));
}

export function createGeminiStreamWriter(): StreamWriter {
  const collected = collectReply();
  const { reply } = collected;
  const send = (parts: JsonObject[]) => (parts.length > 0 ? sseFrame(writeJson(toChunk(reply, parts))) : '');

  function event(event: HubEvent): string {
    collected.add(event);
    const block = reply.content.at(-1);
    switch (event.type) {
      case 'content_block_start':
        return block?.type === 'text' ? send(toGeminiParts(block)) : '';
      case 'content_block_delta': {
        const { delta } = event;
        if (delta.type === 'text_delta' && delta.text) return send([{ text: delta.text }]);
        return delta.type === 'thinking_delta' && delta.thinking ? send([{ text: delta.thinking, thought: true }]) : '';
      }
      case 'content_block_stop':
        return block?.type === 'tool_use' ? send(toGeminiParts(block)) : '';
      case 'message_stop':
        // An agent retries a stream that ends with no text, and shows no `finishMessage`.
        return sseFrame(
          JSON.stringify(toLastChunk(reply, [{ text: reply.stop_reason === 'refusal' ? toRefusalNotice(reply) : '' }])),
        );
      default:
        return '';
    }
  }

  return {
    event,
    // Any chunk without a part would make Google's SDK drop the whole turn from its history.
    keepAlive: () => send([{ text: '' }]),
    fail: (error) => sseFrame(JSON.stringify(geminiErrorBody(error))),
  };
}
