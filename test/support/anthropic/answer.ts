import type { Answer } from '../simulator-server.ts';
import type { Json, Reply } from '../simulator-types.ts';
import { fragments, newId, type Output } from '../tokens.ts';
import type { CacheUse } from './cache.ts';
import type { Replay } from './thinking.ts';

/** A content block: whole, and as a stream delivers it. */
export interface Piece {
  block: Json;
  start: Json;
  deltas: Json[];
}

export function piecesOf(output: Output, reply: Reply, body: Json, sign: Replay['sign']): Piece[] {
  const pieces: Piece[] = [];
  if (body.max_tokens === 0) return pieces;
  if (output.thinking !== undefined) {
    const thinking = body.thinking?.display === 'summarized' ? output.thinking : '';
    const signature = sign(thinking, output.thinkingTokens);
    pieces.push({
      block: { type: 'thinking', thinking, signature },
      start: { type: 'thinking', thinking: '', signature: '' },
      deltas: [
        ...fragments(thinking).map((part) => ({ type: 'thinking_delta', thinking: part })),
        { type: 'signature_delta', signature },
      ],
    });
  }
  for (const block of reply.blocks ?? []) {
    pieces.push(block.input ? callPiece(block, JSON.stringify(block.input)) : { block, start: block, deltas: [] });
  }
  if (output.deltas.length > 0) {
    pieces.push({
      block: { type: 'text', text: output.deltas.join('') },
      start: { type: 'text', text: '' },
      deltas: output.deltas.map((text) => ({ type: 'text_delta', text })),
    });
  }
  for (const { id = newId('toolu_'), name, json } of output.calls) {
    pieces.push(callPiece({ type: 'tool_use', id, name, input: parseOrEmpty(json) }, json));
  }
  return pieces;
}

function callPiece(block: Json, json: string): Piece {
  // The API opens with an empty fragment, and sends no other for a call without arguments.
  const parts = ['', ...(json === '{}' ? [] : fragments(json))];
  const deltas = parts.map((part) => ({ type: 'input_json_delta', partial_json: part }));
  return { block, start: { ...block, input: {} }, deltas };
}

function parseOrEmpty(json: string): Json {
  try {
    return JSON.parse(json);
  } catch {
    return {};
  }
}

export function usageOf(cache: CacheUse, output: Output, reply: Reply, body: Json): Json {
  const given = reply.usage ?? {};
  const scripted = Object.keys(given).some((field) => /^(input_tokens|cache_)/.test(field));
  const use = scripted ? { fresh: 0, read: 0, written5m: given.cache_creation_input_tokens ?? 0, written1h: 0 } : cache;
  const creation = given.cache_creation ?? {
    ephemeral_5m_input_tokens: use.written5m,
    ephemeral_1h_input_tokens: use.written1h,
  };
  const { ephemeral_5m_input_tokens: short = 0, ephemeral_1h_input_tokens: long = 0 } = creation;
  return {
    input_tokens: use.fresh,
    cache_creation_input_tokens: short + long,
    cache_read_input_tokens: use.read,
    service_tier: 'standard',
    ...(body.speed && { speed: body.speed }),
    ...(body.inference_geo && { inference_geo: body.inference_geo }),
    ...given,
    cache_creation: { ephemeral_5m_input_tokens: short, ephemeral_1h_input_tokens: long },
    output_tokens: Math.min(given.output_tokens ?? output.tokens, body.max_tokens),
  };
}

export function stopOf(output: Output, reply: Reply, body: Json): Json {
  const stop = (reason: string, details: Json = null) => ({
    stop_reason: reason,
    stop_sequence: reason === 'stop_sequence' ? (body.stop_sequences?.[0] ?? null) : null,
    stop_details: details,
  });
  if (reply.refuse === true) return stop('refusal');
  if (reply.refuse) return stop('refusal', { type: 'refusal', category: null, explanation: null, ...reply.refuse });
  if (output.truncated || body.max_tokens === 0 || reply.usage?.output_tokens > body.max_tokens)
    return stop('max_tokens');
  if (reply.stop) return stop(reply.stop);
  if (reply.partialCall) return stop('max_tokens');
  return stop(output.calls.length > 0 ? 'tool_use' : 'end_turn');
}

export function messageAnswer(head: Json, pieces: Piece[], stop: Json, usage: Json): Answer {
  const message = { id: newId('msg_'), type: 'message', role: 'assistant', ...head };
  const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens } = usage;
  const { server_tool_use, output_tokens_details, iterations, ...early } = usage;
  const opening = {
    ...message,
    content: [],
    stop_reason: null,
    stop_sequence: null,
    stop_details: null,
    usage: { ...early, output_tokens: Math.min(1, output_tokens) },
  };
  const content = pieces.flatMap(({ start, deltas }, index) => [
    { type: 'content_block_start', index, content_block: start },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ]);
  const counts = { input_tokens, cache_creation_input_tokens, cache_read_input_tokens, output_tokens };
  return {
    whole: { ...message, content: pieces.map((piece) => piece.block), ...stop, usage },
    events: [{ type: 'message_start', message: opening }, { type: 'ping' }, ...content.slice(0, -1)],
    ending: [
      ...content.slice(-1),
      { type: 'message_delta', delta: stop, usage: { ...counts, server_tool_use, output_tokens_details, iterations } },
      { type: 'message_stop' },
    ],
  };
}
