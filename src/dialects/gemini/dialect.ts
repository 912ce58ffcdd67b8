import { isObject } from '../../lib/json.ts';
import type { Dialect } from '../dialect.ts';
import { createGeminiStreamWriter, encodeGeminiReply, geminiErrorBody } from './reply.ts';
import { decodeGeminiRequest } from './request.ts';

/** `form` is how the reply is wanted. A stream that is not server-sent events is a JSON list, here of one item. */
export function gemini(model: string, form: 'whole' | 'events' | 'list' = 'whole'): Dialect {
  return {
    name: 'gemini',
    carriesThinking: false,
    needsWholeCalls: true,
    errorBody: geminiErrorBody,
    async decode(body) {
      // Token counting may wrap the request.
      const request = isObject(body.generateContentRequest) ? body.generateContentRequest : body;
      return {
        ...(await decodeGeminiRequest(request, model, form === 'events')),
        streamWriter: createGeminiStreamWriter,
        encode: (reply) => (form === 'list' ? [encodeGeminiReply(reply)] : encodeGeminiReply(reply)),
      };
    },
  };
}
