// What the API adds to a call of its own accord, and bills: documents that it fetches, and the tools that it runs.
import type { Json, Reply } from '../simulator-types.ts';
import { sum } from '../tokens.ts';
import { messageBlocks } from './fields.ts';
import type { Model } from './models.ts';

/** The server's loop pauses the turn after this many rounds. */
const MAX_ROUNDS = 10;
const RUN_BY_SERVER = /^(web_search|web_fetch|code_execution|mcp_toolset|advisor)/;

/** The usage of a call whose model does all that `reply.additions` wants, as far as the request lets it. */
export function withAdditions(usage: Json, { additions }: Reply, body: Json, model: Model): Json {
  if (!additions) return usage;
  const { documentTokens = 0, uses = 0, resultTokens = 0 } = additions;
  const documents = messageBlocks(body).filter(
    ({ type, source }) => type === 'document' && ['url', 'file'].includes(source.type),
  );
  const tool = body.tools?.find(({ type }: Json) => RUN_BY_SERVER.test(type ?? ''));
  const rounds = tool ? Math.min(uses, tool.max_uses ?? uses, MAX_ROUNDS) : 0;

  const opening = usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens;
  const sizeAfter = (round: number) =>
    Math.min(opening + documents.length * documentTokens + round * resultTokens, model.context);
  const readings = Array.from({ length: rounds }, (_, round) => sizeAfter(round));
  const written = sizeAfter(rounds) - opening;
  const { cache_creation: creation } = usage;
  const total = {
    ...usage,
    cache_read_input_tokens: usage.cache_read_input_tokens + sum(readings),
    cache_creation_input_tokens: usage.cache_creation_input_tokens + written,
    cache_creation: { ...creation, ephemeral_5m_input_tokens: creation.ephemeral_5m_input_tokens + written },
    ...(tool?.type.startsWith('web_search') && { server_tool_use: { web_search_requests: rounds } }),
  };
  if (!tool?.type.startsWith('advisor')) return total;
  const advice = readings.map((prompt) => ({
    type: 'advisor_message',
    model: tool.model,
    input_tokens: prompt,
    output_tokens: Math.min(resultTokens, tool.max_tokens ?? resultTokens),
    cache_read_input_tokens: 0,
    cache_creation_input_tokens: 0,
    cache_creation: { ephemeral_5m_input_tokens: 0, ephemeral_1h_input_tokens: 0 },
  }));
  return { ...total, iterations: [...advice, { ...total, type: 'message' }] };
}
