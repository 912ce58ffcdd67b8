import type { Block, HubEvent, HubReply } from '../../core/hub.ts';
import { collectReply, endedNormally } from '../../core/reply.ts';
import type { RequestError } from '../../lib/errors.ts';
import { writeJson } from '../../lib/exact-json.ts';
import type { JsonObject } from '../../lib/json.ts';
import { type StreamWriter, sseFrame } from '../dialect.ts';
import { itemId, type ResponseContext, toOutput, toOutputItems, toResponsesUsage } from './items.ts';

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

  const frame = (name: string, fields: JsonObject) =>
    sseFrame(writeJson({ type: `response.${name}`, sequence_number: sequence++, ...fields }), `response.${name}`);
  /** The official SDK starts again from each state that it is sent, so that must include all the output so far. */
  function snapshotEvent(name: string): string {
    const open = sent === 'nothing' ? [] : toOutputItems(context, blocks, index).slice(0, 1);
    const output = [...finished, ...open.map((item) => ({ ...item, status: 'in_progress' }))];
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
    let text = addItem({ type: 'message', id, role: 'assistant', content: [] });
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

  /** The events of a finished item, apart from those that went out while it was written. */
  function remainingEvents(item: JsonObject): string {
    const [part] = (item.content ?? item.summary ?? []) as { type: string; text?: string; refusal?: string }[];
    const [field, stem] = CALL_STREAMS.get(item.type) ?? [];
    if (field) {
      const whole = item[field];
      return (
        addItem({ ...item, [field]: '' }) +
        itemEvent(`${stem}.delta`, item.id, { delta: whole }) +
        itemEvent(`${stem}.done`, item.id, { name: item.name, [field]: whole })
      );
    }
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

  function translate(event: HubEvent): string {
    if (event.type === 'message_stop') {
      const response = encodeResponse(context, reply);
      return finishItems((response.output as JsonObject[]).slice(index)) + frame(String(response.status), { response });
    }
    if (context.compacts) return '';
    if (event.type === 'content_block_delta') {
      const { delta } = event;
      const open = blocks[0]?.type;
      if (delta.type === 'text_delta' && open === 'text') return textDelta(delta.text);
      return delta.type === 'thinking_delta' && open === 'thinking' && delta.thinking
        ? summaryDelta(delta.thinking)
        : '';
    }
    const block = reply.content.at(-1);
    if (event.type === 'content_block_stop' && block?.type !== 'text')
      return finishItems(toOutputItems(context, blocks, index));
    if (event.type !== 'content_block_start' || !block) return '';
    const earlier =
      block.type === 'text' && blocks[0]?.type === 'text' ? '' : finishItems(toOutputItems(context, blocks, index));
    blocks.push(block);
    return earlier + (block.type === 'text' && block.text ? textDelta(block.text) : '');
  }

  return {
    event(event) {
      collected.add(event);
      return opening() + translate(event);
    },
    keepAlive: () => opening() || snapshotEvent('in_progress'),
    fail(error) {
      const failure = { status: 'failed', error: { code: toFailureCode(error), message: error.message } };
      return opening() + frame('failed', { response: { ...toResponseInProgress(context, reply.model), ...failure } });
    },
    // As an HTTP status, a budget stop would be retried, and a context overflow would not make the agent compact.
    mustStream: ({ status, detail }) => status === 402 || detail.code === 'context_length_exceeded',
  };
}
