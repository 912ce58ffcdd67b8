import { wantsUsageChunk } from '../../core/chat.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { DecodeContext, Dialect } from '../dialect.ts';
import { decodeGeminiRequest } from '../gemini/request.ts';
import { openAiErrorBody } from '../openai.ts';
import { responses } from '../responses/dialect.ts';
import { boolean, optional, string } from '../validate.ts';
import { listFreeformTools, withFreeformAsFunctions } from './freeform-tools.ts';
import { createChatStreamWriter, encodeChatReply } from './reply.ts';
import { decodeChatRequest } from './request.ts';

/** A body with Gemini's `contents` is accepted here too, and answered as a chat completion. */
function decodeContents(body: JsonObject): Promise<DecodedRequest> {
  const model = optional(body.model, 'model', string) ?? 'auto';
  return decodeGeminiRequest(body, model, optional(body.stream, 'stream', boolean) ?? false);
}

/** So is a Responses body. Neither it nor a body that we have rewritten can be passed on with its reply relayed. */
async function decodeBody(sent: JsonObject, freeform: string[], context: DecodeContext): Promise<DecodedRequest> {
  if (sent.contents && !sent.messages) return decodeContents(sent);
  const isResponses = sent.input !== undefined && !sent.messages;
  if (!isResponses && freeform.length === 0) return decodeChatRequest(sent);
  const body = freeform.length > 0 ? withFreeformAsFunctions(sent, freeform) : sent;
  const decoded = await (isResponses ? responses.decode(body, context) : decodeChatRequest(body));
  const { hub, stream, wantsJson, allowedTools, dropped, untranslatable } = decoded;
  return { hub, stream, wantsJson, allowedTools, dropped, untranslatable };
}

export const chat: Dialect = {
  name: 'chat',
  carriesThinking: false,
  errorBody: openAiErrorBody,
  async decode(body, context) {
    const freeform = listFreeformTools(body);
    const decoded = await decodeBody(body, freeform, context);
    return {
      ...decoded,
      streamWriter: (extra) => createChatStreamWriter(decoded.hub.model, wantsUsageChunk(body), extra, freeform),
      encode: (reply, extra) => encodeChatReply(reply, extra, freeform),
    };
  },
};
