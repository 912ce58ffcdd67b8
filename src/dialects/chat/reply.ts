import type { ChatCall, ChatChunk, ChatDelta, ChatUsage } from '../../core/chat.ts';
import { type HubEvent, type HubReply, type HubUsage, joinTextBlocks, type StopInfo } from '../../core/hub.ts';
import { sumPromptTokens } from '../../core/record.ts';
import { describeRefusal, endedNormally, mergeUsage, stringifyToolArguments, toRecordUsage } from '../../core/reply.ts';
import { newId } from '../../lib/hash.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';
import {
  type ArgumentsWriter,
  createArgumentsWriter,
  createFreeformWriter,
  toFreeformText,
} from '../call-arguments.ts';
import { type StreamWriter, sseFrame } from '../dialect.ts';
import { openAiErrorBody } from '../openai.ts';

function toFinishReason({ stop_reason }: StopInfo, hasCalls: boolean): string {
  if (stop_reason === 'refusal') return 'content_filter';
  if (!endedNormally(stop_reason)) return 'length';
  return hasCalls ? 'tool_calls' : 'stop';
}

function toChatUsage(wire: HubUsage): ChatUsage {
  const usage = toRecordUsage(wire);
  return {
    prompt_tokens: sumPromptTokens(usage),
    completion_tokens: usage.output,
    total_tokens: sumPromptTokens(usage) + usage.output,
    prompt_tokens_details: {
      cached_tokens: usage.cacheRead,
      cache_write_tokens: usage.cacheWrite5m + usage.cacheWrite1h,
    },
    completion_tokens_details: { reasoning_tokens: wire.output_tokens_details?.thinking_tokens ?? 0 },
  };
}

function createEnvelope(object: string, model: string): JsonObject {
  return { id: newId('chatcmpl'), object, created: Math.floor(Date.now() / 1000), model };
}

/** The calls of the `freeform` tools have raw text as their arguments. */
export function encodeChatReply(reply: HubReply, extra?: JsonObject, freeform: string[] = []): unknown {
  const calls = reply.content.flatMap((block): ChatCall[] =>
    block.type === 'tool_use'
      ? [
          {
            id: block.id,
            type: 'function',
            function: {
              name: block.name,
              arguments: (freeform.includes(block.name) ? toFreeformText : stringifyToolArguments)(block.input),
            },
          },
        ]
      : [],
  );
  const reasoning = reply.content.map((block) => (block.type === 'thinking' ? block.thinking : '')).join('');
  const refused = reply.stop_reason === 'refusal';
  const message = {
    role: 'assistant',
    content: joinTextBlocks(reply.content, '') || (calls.length > 0 || refused ? null : ''),
    refusal: refused ? describeRefusal(reply) : null,
    reasoning_content: reasoning || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
  return {
    ...createEnvelope('chat.completion', reply.model),
    choices: [{ index: 0, message, logprobs: null, finish_reason: toFinishReason(reply, calls.length > 0) }],
    usage: toChatUsage(reply.usage),
    ...extra,
  };
}

function startsCall(event: HubEvent): boolean {
  return event.type === 'content_block_start' && event.content_block.type === 'tool_use';
}

export function createChatStreamWriter(
  askedModel: string,
  includeUsage: boolean,
  extra?: JsonObject,
  freeform: string[] = [],
): StreamWriter {
  const common: JsonObject = { ...createEnvelope('chat.completion.chunk', askedModel), ...extra };
  let usage: HubUsage = {};
  let stop: StopInfo = { stop_reason: null };
  let calls = 0;
  let openCall: (ArgumentsWriter & { blockIndex: number }) | undefined;

  let hasRole = false;

  /** The fields that every chunk has, as JSON without the closing brace, so that they are encoded only once. */
  let commonJson = '';
  function setCommonFields(fields: JsonObject): void {
    commonJson = JSON.stringify(Object.assign(common, fields)).slice(0, -1);
  }
  setCommonFields({});

  const frame = (delta: ChatDelta, finish?: string) =>
    `data: ${commonJson},"choices":[{"index":0,"delta":${JSON.stringify(delta)},"finish_reason":${finish ? `"${finish}"` : null}}]}\n\n`;
  /** Clients require the role, and the chunks relayed so far may have lacked it. */
  function chunk(delta: ChatDelta, finish?: string): string {
    if (hasRole) return frame(delta, finish);
    hasRole = true;
    return frame({ role: 'assistant', ...delta }, finish);
  }
  const callArguments = (text: string) =>
    text && chunk({ tool_calls: [{ index: calls - 1, function: { arguments: text } }] });

  function event(event: HubEvent): string {
    switch (event.type) {
      case 'message_start':
        setCommonFields({ model: event.message.model });
        usage = event.message.usage;
        return chunk({ content: '' });
      case 'content_block_start': {
        const block = event.content_block;
        if (block.type === 'text' && block.text) return chunk({ content: block.text });
        if (block.type !== 'tool_use') return '';
        const createWriter = freeform.includes(block.name) ? createFreeformWriter : createArgumentsWriter;
        openCall = { ...createWriter(block.input), blockIndex: event.index };
        const named = { name: block.name, arguments: '' };
        return chunk({ tool_calls: [{ index: calls++, id: block.id, type: 'function', function: named }] });
      }
      case 'content_block_delta': {
        const { delta } = event;
        if (delta.type === 'text_delta') return chunk({ content: delta.text });
        if (delta.type === 'thinking_delta' && delta.thinking) return chunk({ reasoning_content: delta.thinking });
        return delta.type === 'input_json_delta' && openCall ? callArguments(openCall.add(delta.partial_json)) : '';
      }
      case 'content_block_stop': {
        if (event.index !== openCall?.blockIndex) return '';
        const text = callArguments(openCall.end());
        openCall = undefined;
        return text;
      }
      case 'message_delta':
        stop = event.delta.stop_reason ? event.delta : stop;
        usage = mergeUsage(usage, event.usage);
        return '';
      case 'message_stop':
        return [
          stop.stop_reason === 'refusal' ? chunk({ refusal: describeRefusal(stop) }) : '',
          chunk({}, toFinishReason(stop, calls > 0)),
          includeUsage ? sseFrame(JSON.stringify({ ...common, choices: [], usage: toChatUsage(usage) })) : '',
          sseFrame('[DONE]'),
        ].join('');
      default:
        return '';
    }
  }

  return {
    event,
    relay({ events }, data) {
      const [first] = events;
      // Chunks that we write ourselves later on must belong to the same completion.
      if (first?.type === 'message_start') {
        const { id = common.id, model = common.model } = parseObject(data) ?? {};
        setCommonFields({ id, model });
      }
      hasRole ||= Boolean((parseObject(data) as ChatChunk | undefined)?.choices?.some(({ index }) => !index));
      // A call that starts in relayed chunks may end in ours.
      if (openCall || events.some(startsCall))
        events.filter(({ type }) => type.startsWith('content_block_')).forEach(event);
      return sseFrame(data);
    },
    keepAlive: () => frame({}),
    fail: (error) => sseFrame(JSON.stringify(openAiErrorBody(error))),
  };
}
