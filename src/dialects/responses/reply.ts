import type { Block, HubEvent, HubReply } from '../../core/hub.ts';
import { collectReply, endedNormally, toRefusalNotice } from '../../core/reply.ts';
import { RequestError } from '../../lib/errors.ts';
import { writeJson } from '../../lib/exact-json.ts';
import type { JsonObject } from '../../lib/json.ts';
import { createArgumentsWriter, createFreeformReader, type FragmentReader } from '../call-arguments.ts';
import { type StreamWriter, sseFrame } from '../dialect.ts';
import { continuesMessage, itemId, type ResponseContext, toOutput, toOutputItems, toResponsesUsage } from './items.ts';

function toResponseInProgress({ id, echo }: ResponseContext, model?: string): JsonObject {
  const blank = { status: 'in_progress', error: null, incomplete_details: null, output: [], usage: null };
  return { id, object: 'response', ...echo, model: model || echo.model, ...blank };
}

export function encodeResponse(context: ResponseContext, reply: HubReply): JsonObject {
  const output = toOutput(context, reply);
  const response = { ...toResponseInProgress(context, reply.model), output, usage: toResponsesUsage(reply.usage) };
  const refused = reply.stop_reason === 'refusal';
  if (context.compacts && output.length === 0) {
    return { ...response, status: 'failed', error: { code: 'server_error', message: 'The model wrote no summary.' } };
  }
  if (refused ? context.stream : endedNormally(reply.stop_reason)) return { ...response, status: 'completed' };
  const reason = refused ? 'content_filter' : 'max_output_tokens';
  return { ...response, status: 'incomplete', incomplete_details: { reason } };
}

/** Agents retry a failed response unless its code says that a retry cannot help. */
function toFailureCode({ status, detail }: RequestError): string {
  if (detail.code === 'context_length_exceeded') return detail.code;
  if (status === 429) return 'rate_limit_exceeded';
  return status < 500 && status !== 408 ? 'invalid_prompt' : 'server_error';
}

/** For each kind of item whose content is streamed: the field, and the stem of its events. */
const CALL_STREAMS = new Map<unknown, [field: string, stem: string]>([
  ['function_call', ['arguments', 'function_call_arguments']],
  ['custom_tool_call', ['input', 'custom_tool_call_input']],
]);

/** A call whose content is streamed, with the text that the client has of it. */
interface StreamedCall {
  item: JsonObject;
  field: string;
  stem: string;
  read: FragmentReader;
  text: string;
}

function openCall(item: JsonObject | undefined): StreamedCall | undefined {
  const [field, stem] = CALL_STREAMS.get(item?.type) ?? [];
  if (!item || !field || !stem) return undefined;
  const read = item.type === 'function_call' ? createArgumentsWriter().add : createFreeformReader();
  return { item, field, stem, read, text: '' };
}

export function createResponsesStreamWriter(context: ResponseContext): StreamWriter {
  const collected = collectReply();
  const { reply } = collected;
  const finished: JsonObject[] = [];
  let sequence = 0;
  /** The index of the item that is being written. */
  let index = 0;
  /** The blocks of that item, and how much of it the client has. */
  let blocks: Block[] = [];
  let sent: 'nothing' | 'item' | 'part' = 'nothing';
  let call: StreamedCall | undefined;

  const frame = (name: string, fields: JsonObject) =>
    sseFrame(writeJson({ type: `response.${name}`, sequence_number: sequence++, ...fields }), `response.${name}`);
  /** The official SDK starts again from each state that it is sent, so that must include all the output so far. */
  function snapshotEvent(name: string): string {
    const open = sent === 'nothing' ? [] : toOutputItems(context, blocks, index).slice(0, 1);
    const soFar = call && { [call.field]: call.text };
    const output = [...finished, ...open.map((item) => ({ ...item, ...soFar, status: 'in_progress' }))];
    return frame(name, { response: { ...toResponseInProgress(context, reply.model), output } });
  }
  const opening = () => (sequence === 0 ? snapshotEvent('created') + snapshotEvent('in_progress') : '');
  const itemEvent = (name: string, id: unknown, fields: JsonObject) =>
    frame(name, { item_id: id, output_index: index, ...fields });

  function addItem(item: JsonObject): string {
    if (sent !== 'nothing') return '';
    sent = 'item';
    return frame('output_item.added', { output_index: index, item: { ...item, status: 'in_progress' } });
  }

  function textDelta(delta: string, kind = 'output_text'): string {
    const id = itemId(context, 'msg', index);
    const phase = blocks[0]?.type === 'text' ? blocks[0].phase : undefined;
    let text = addItem({ type: 'message', id, role: 'assistant', phase, content: [] });
    const part = kind === 'refusal' ? { type: kind, refusal: '' } : { type: kind, text: '', annotations: [] };
    if (sent !== 'part') text += itemEvent('content_part.added', id, { content_index: 0, part });
    sent = 'part';
    return text + itemEvent(`${kind}.delta`, id, { content_index: 0, delta });
  }

  function summaryDelta(delta: string): string {
    const id = itemId(context, 'rs', index);
    let text = addItem({ type: 'reasoning', id, summary: [] });
    const part = { type: 'summary_text', text: '' };
    if (sent !== 'part') text += itemEvent('reasoning_summary_part.added', id, { summary_index: 0, part });
    sent = 'part';
    return text + itemEvent('reasoning_summary_text.delta', id, { summary_index: 0, delta });
  }

  function callDelta(open: StreamedCall, delta: string): string {
    open.text += delta;
    return addItem({ ...open.item, [open.field]: '' }) + itemEvent(`${open.stem}.delta`, open.item.id, { delta });
  }

  /** Arguments that were streamed keep the model's own spacing, so that the deltas add up to them. */
  function finishCall(open: StreamedCall, made: JsonObject): string {
    const { field, stem, text } = open;
    const whole = made.type === 'function_call' && text ? text : String(made[field]);
    const item: JsonObject = { ...made, [field]: whole };
    const rest = whole.startsWith(text) ? whole.slice(text.length) : '';
    const delta = rest || sent === 'nothing' ? callDelta(open, rest) : '';
    call = undefined;
    return delta + itemEvent(`${stem}.done`, item.id, { name: item.name, [field]: whole }) + finishItems([item]);
  }

  /** The events of a finished item, apart from those that went out while it was written. */
  function remainingEvents(item: JsonObject): string {
    const [part] = (item.content ?? item.summary ?? []) as { type: string; text?: string; refusal?: string }[];
    if (!part) return addItem(item);
    const { type, text, refusal } = part;
    if (type === 'summary_text') {
      return (
        (sent === 'part' ? '' : summaryDelta(text ?? '')) +
        itemEvent('reasoning_summary_text.done', item.id, { summary_index: 0, text }) +
        itemEvent('reasoning_summary_part.done', item.id, { summary_index: 0, part })
      );
    }
    return (
      (sent === 'part' ? '' : textDelta(text ?? refusal ?? '', type)) +
      itemEvent(`${type}.done`, item.id, { content_index: 0, text, refusal }) +
      itemEvent('content_part.done', item.id, { content_index: 0, part })
    );
  }

  function finishItems(items: JsonObject[]): string {
    blocks = [];
    return items
      .map((item) => {
        const text = remainingEvents(item) + frame('output_item.done', { output_index: index, item });
        finished.push(item);
        index++;
        sent = 'nothing';
        return text;
      })
      .join('');
  }

  function fail(error: RequestError): string {
    const failure = { status: 'failed', error: { code: toFailureCode(error), message: error.message } };
    return opening() + frame('failed', { response: { ...toResponseInProgress(context, reply.model), ...failure } });
  }

  /** Agents run a call once its item is done, whatever its status. So a partial call never is, and no item follows it. */
  function finishResponse(): string {
    if (call?.text && reply.stop_reason === 'refusal') return fail(new RequestError(400, toRefusalNotice(reply)));
    const response = encodeResponse(context, reply);
    const rest = finishItems((response.output as JsonObject[]).slice(index));
    return rest + frame(String(response.status), { response: { ...response, output: finished } });
  }

  function translate(event: HubEvent): string {
    if (event.type === 'message_stop') return finishResponse();
    if (context.compacts) return '';
    if (event.type === 'content_block_delta') {
      const { delta } = event;
      const open = blocks[0]?.type;
      if (delta.type === 'input_json_delta' && call) {
        const text = call.read(delta.partial_json);
        return text && callDelta(call, text);
      }
      if (delta.type === 'text_delta' && open === 'text') return textDelta(delta.text);
      return delta.type === 'thinking_delta' && open === 'thinking' && delta.thinking
        ? summaryDelta(delta.thinking)
        : '';
    }
    const block = reply.content.at(-1);
    if (event.type === 'content_block_stop' && block?.type !== 'text') {
      const items = toOutputItems(context, blocks, index);
      return call && items[0] ? finishCall(call, items[0]) : finishItems(items);
    }
    if (event.type !== 'content_block_start' || !block) return '';
    const earlier = continuesMessage(block, blocks) ? '' : finishItems(toOutputItems(context, blocks, index));
    blocks.push(block);
    if (block.type === 'tool_use') call = openCall(toOutputItems(context, blocks, index)[0]);
    return earlier + (block.type === 'text' && block.text ? textDelta(block.text) : '');
  }

  return {
    event(event) {
      collected.add(event);
      return opening() + translate(event);
    },
    keepAlive: () => opening() || snapshotEvent('in_progress'),
    fail,
    // As an HTTP status, a budget stop would be retried, and a context overflow would not make the agent compact.
    mustStream: ({ status, detail }) => status === 402 || detail.code === 'context_length_exceeded',
  };
}
