import { wantsUsageChunk } from '../../core/chat.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { Dialect } from '../dialect.ts';
import { decodeGeminiRequest } from '../gemini/request.ts';
import { openAiErrorBody } from '../openai.ts';
import { boolean, optional, string } from '../validate.ts';
import { createChatStreamWriter, encodeChatReply } from './reply.ts';
import { decodeChatRequest } from './request.ts';

/** A body with Gemini's `contents` is accepted here too, and answered as a chat completion. */
function decodeContents(body: JsonObject): DecodedRequest {
  const model = optional(body.model, 'model', string) ?? 'auto';
  return decodeGeminiRequest(body, model, optional(body.stream, 'stream', boolean) ?? false);
}

export const chat: Dialect = {
  name: 'chat',
  carriesThinking: false,
  errorBody: openAiErrorBody,
  decode(body) {
    const decoded = body.contents && !body.messages ? decodeContents(body) : decodeChatRequest(body);
    return {
      ...decoded,
      streamWriter: (extra) => createChatStreamWriter(decoded.hub.model, wantsUsageChunk(body), extra),
      encode: encodeChatReply,
    };
  },
};
