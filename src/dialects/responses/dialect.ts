import { newId } from '../../lib/hash.ts';
import type { JsonObject } from '../../lib/json.ts';
import type { Dialect } from '../dialect.ts';
import { openAiErrorBody } from '../openai.ts';
import { each, nonEmpty, optional, string } from '../validate.ts';
import { type ResponseContext, toOutput } from './items.ts';
import { createResponsesStreamWriter, encodeResponse } from './reply.ts';
import { decodeResponsesRequest } from './request.ts';
import { loadEarlierItems, resolveReferences, toStoreEntries } from './stored.ts';

function readInputItems({ input, previous_response_id }: JsonObject): JsonObject[] {
  if (typeof input === 'string') return [{ role: 'user', content: input }];
  return each(previous_response_id ? (input ?? []) : nonEmpty(input, 'input'), 'input', (item) => item);
}

/** The tools and the instructions are not repeated: they would be sent back three times in every stream. */
function pickEchoedFields(body: JsonObject): JsonObject {
  const { model = 'auto', metadata = {}, previous_response_id = null, tool_choice = 'auto', store = true } = body;
  const { max_output_tokens = null, temperature = null, top_p = null, parallel_tool_calls = true } = body;
  return {
    created_at: Math.floor(Date.now() / 1000),
    ...{ model, metadata, previous_response_id, tool_choice, store },
    ...{ max_output_tokens, temperature, top_p, parallel_tool_calls, instructions: null, tools: [] },
  };
}

export const responses: Dialect = {
  name: 'responses',
  carriesThinking: true,
  budgetStopStatus: 400,
  errorBody: openAiErrorBody,
  async decode(body, { loadStored }) {
    const previous = optional(body.previous_response_id, 'previous_response_id', string);
    const input = await resolveReferences(readInputItems(body), loadStored);
    const { declared, ...decoded } = await decodeResponsesRequest(body, {
      earlier: await loadEarlierItems(previous, loadStored),
      input,
    });
    const compacts = input.at(-1)?.type === 'compaction_trigger';
    const context: ResponseContext = {
      id: newId('resp'),
      echo: pickEchoedFields(body),
      declared,
      stream: decoded.stream,
      compacts,
    };
    return {
      ...decoded,
      streamWriter: () => createResponsesStreamWriter(context),
      encode: (reply) => encodeResponse(context, reply),
      toStore: (reply) =>
        body.store === false ? [] : toStoreEntries(context.id, previous, input, toOutput(context, reply)),
    };
  },
};
