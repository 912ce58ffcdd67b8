import { toHubUsage } from '../../core/chat.ts';
import type { HubEvent, HubUsage, Message, StopInfo } from '../../core/hub.ts';
import type { Bill } from '../../core/record.ts';
import {
  createEmptyReply,
  isTokenCount,
  type StreamFrame,
  toBlockEvents,
  toClosingEvents,
  toRecordUsage,
} from '../../core/reply.ts';
import { parseJson, writeJson } from '../../lib/exact-json.ts';
import { newId } from '../../lib/hash.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';
import { inBandError, malformedResponse } from '../errors.ts';
import { createBlockWriter } from '../shared/block-writer.ts';
import { type AssembledToolCall, createCallWriter } from '../shared/call-writer.ts';
import { estimateClientUsage, withSomeInput } from '../shared/client-usage.ts';
import { signReasoning, toCarrierBlock } from '../shared/reasoning.ts';
import type { CallOptions, ReplyEnding, ReplyReader } from '../upstream.ts';
import { createUsageEstimator, isPlausible } from '../usage-estimate.ts';
import { toRefusal, toStopInfo } from './ending.ts';
import { type Chunk, isChunk, type Part } from './wire.ts';

interface GeminiReaderOptions {
  history: Message[];
  /** Maps the tool names that were sent to the client's. */
  originalNames: Map<string, string>;
  /** The client takes the last block for the answer, so no thinking block may follow the text. */
  needsTextLast: boolean;
  /** An answer with no text and no call is a proper one, as after a tool's result. */
  mayBeEmpty: boolean;
}

/** As in Chat, the prompt's count includes the cached tokens. But the answer's count leaves the thoughts out. */
function readUsage(counts: JsonObject | undefined): HubUsage | undefined {
  const count = (name: string) => (isTokenCount(counts?.[name]) ? counts[name] : 0);
  const prompt_tokens = count('promptTokenCount');
  const reasoning_tokens = count('thoughtsTokenCount');
  if (prompt_tokens === 0) return undefined;
  return toHubUsage({
    prompt_tokens,
    prompt_tokens_details: { cached_tokens: Math.min(count('cachedContentTokenCount'), prompt_tokens) },
    completion_tokens: count('candidatesTokenCount') + reasoning_tokens,
    completion_tokens_details: { reasoning_tokens },
  });
}

/** The numbers in a call's arguments must keep their digits. Usage is read as doubles. */
function parseChunk(data: string): Chunk {
  const chunk = parseObject(data);
  if (!chunk || !isChunk(chunk)) throw malformedResponse('contained an unreadable event');
  if (!data.includes('"functionCall"')) return chunk;
  return { ...chunk, candidates: (parseJson(data) as Chunk).candidates };
}

export function createGeminiReader(options: CallOptions, client: GeminiReaderOptions): ReplyReader {
  const provider = options.model.provider.name;
  const blocks = createBlockWriter(() => signReasoning({ provider, field: 'thought' }));
  const output = createUsageEstimator(options);
  /** Each comes whole. They are held until the reply has ended well, so that it can still fall back. */
  const calls: AssembledToolCall[] = [];
  let model: string | undefined;
  let usage: HubUsage | undefined;
  let finishReason: string | undefined;
  let blockReason: string | undefined;
  let textSignature: string | undefined;
  let hasText = false;
  let outputBytes = 0;

  function readPart({ text, thought, thoughtSignature, functionCall }: Part): HubEvent[] {
    const json = functionCall ? writeJson(functionCall.args ?? {}) : '';
    outputBytes += Buffer.byteLength(text ?? json);
    output.addOutput(text ?? json);
    if (functionCall) {
      calls.push({ id: functionCall.id ?? '', name: functionCall.name ?? '', json, signature: thoughtSignature });
      return [];
    }
    textSignature = thoughtSignature || textSignature;
    hasText ||= Boolean(text && !thought);
    return blocks.write(thought ? 'thinking' : 'text', text ?? '');
  }

  function read(data: string): StreamFrame[] {
    const chunk = parseChunk(data);
    const counted = readUsage(chunk.usageMetadata);
    if (counted && isPlausible(toRecordUsage(counted), options)) usage = counted;
    if (chunk.error) throw inBandError(chunk.error);
    const events: HubEvent[] = [];
    if (model === undefined) {
      model = chunk.modelVersion?.replace(/^models\//, '') || options.model.sentId;
      // Only the last count tells cached tokens from others, and some clients read the prompt's size here.
      const expected = { input_tokens: options.promptTokens, output_tokens: 0 };
      events.push({ type: 'message_start', message: { ...createEmptyReply(newId('msg'), model), usage: expected } });
    }
    const candidate = chunk.candidates?.[0];
    blockReason ||= chunk.promptFeedback?.blockReason;
    finishReason = candidate?.finishReason || finishReason;
    return [{ events: [...events, ...(candidate?.content?.parts ?? []).flatMap(readPart)] }];
  }

  function readEnding(): StopInfo {
    if (blockReason) return toRefusal(blockReason);
    if (!finishReason) throw malformedResponse('stopped before its end');
    const stop = toStopInfo(finishReason, calls.length > 0);
    if (stop.stop_reason === 'end_turn' && !hasText && !client.mayBeEmpty) throw malformedResponse('was empty');
    if (calls.some(({ name }) => !name)) throw malformedResponse('contained a tool call without a name');
    return stop;
  }

  /** The block that carries the text's signature, or that shows that hidden thoughts used up the output limit. */
  function writeLastThinking({ stop_reason }: StopInfo): HubEvent[] {
    const carriesSignature = textSignature && hasText && (calls.length > 0 || !client.needsTextLast);
    const ranOut = stop_reason === 'max_tokens' && blocks.nextIndex() === 0 && calls.length === 0;
    if (!carriesSignature && !ranOut) return [];
    return toBlockEvents(
      toCarrierBlock({ provider, field: 'textSignature', opaque: textSignature }),
      blocks.takeIndex(),
    );
  }

  function finish(): ReplyEnding {
    const stop = readEnding();
    const events = blocks.close();
    if (stop.stop_reason !== 'refusal') {
      const callWriter = createCallWriter({ ...client, provider, takeIndex: blocks.takeIndex });
      events.push(...writeLastThinking(stop), ...callWriter.writeWhole(calls));
    }
    const closing = toClosingEvents(stop, withSomeInput(usage ?? estimateClientUsage(options, outputBytes)));
    return { content: [{ events }], closing: [{ events: closing }], nextIndex: blocks.nextIndex() };
  }

  function bill(): Bill {
    const finished = Boolean(finishReason || blockReason);
    const reported = toRecordUsage(usage ?? {});
    // A stream's early events may count the prompt alone.
    const estimated = !usage || !finished || (reported.output === 0 && outputBytes > 0);
    return {
      charges: [{ model, usage: estimated ? output.estimate({ usage: reported, finished }) : reported }],
      estimated,
    };
  }

  return {
    read,
    readWhole: read,
    isHoldingCall: () => false,
    releasePartialCall: () => [],
    // A stream has no terminator, and the final count may follow the finish reason.
    ended: () => false,
    finish,
    bill,
  };
}
