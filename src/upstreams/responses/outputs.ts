// Assembles the items of a reply from its events.
import { toHubName } from '../../core/responses.ts';
import { writeJson } from '../../lib/exact-json.ts';
import type { AssembledToolCall } from '../shared/call-writer.ts';
import { toClientNamespace } from './agent-messages.ts';
import type { OutputItem, ResponsesEvent } from './reply-shape.ts';

export interface Output {
  /** As it was last sent. It is whole only once it is done. */
  item: OutputItem;
  isDone: boolean;
  /** A message's text, a reasoning item's summary or a freeform call's input, as far as it has come. */
  text: string;
  /** The end of `text` that has not been passed on. */
  unwritten: string;
  refusal: string;
  /** Set if the item calls one of the client's tools. */
  call?: AssembledToolCall;
}

/** The hub form has a freeform call as a function call with one string. */
const FREEFORM_OPENING = '{"input":"';
const TEXT_DELTA = /^response\.(output_text|reasoning_summary_text|reasoning_text)\.delta$/;
const SUMMARY_SEPARATOR = '\n\n';

function escapeJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

function toCall({ type, call_id, name = '', namespace, execution }: OutputItem): AssembledToolCall | undefined {
  const id = call_id ?? '';
  if (type === 'tool_search_call') return execution === 'client' ? { id, name: 'tool_search', json: '' } : undefined;
  if (type !== 'function_call' && type !== 'custom_tool_call') return undefined;
  const json = type === 'custom_tool_call' ? FREEFORM_OPENING : '';
  return { id, name: toHubName(name, toClientNamespace(namespace)), json };
}

function addText(output: Output, text: string): void {
  output.text += text;
  output.unwritten += text;
}

function readWholeArguments({ item, text, call }: Output): string {
  const { type, input = text, arguments: given } = item;
  if (type !== 'custom_tool_call') return typeof given === 'object' ? writeJson(given) : String(given ?? call?.json);
  // What was streamed is extended and not written anew, because a character that was split is escaped differently.
  return input.startsWith(text) ? `${call?.json}${escapeJson(input.slice(text.length))}"}` : writeJson({ input });
}

/** The finished item is the authority, since a provider need not send deltas. */
function complete(output: Output, item: OutputItem): void {
  if (output.isDone) return;
  Object.assign(output, { item, isDone: true });
  if (output.call) {
    // A freeform input that was cut off must not be closed, or it would pass for whole.
    const json = item.status === 'incomplete' ? output.call.json : readWholeArguments(output);
    Object.assign(output.call, toCall(item), { json });
    return;
  }
  if (item.type !== 'message' && item.type !== 'reasoning') return;
  const parts = (item.summary?.length ? item.summary : item.content) ?? [];
  const whole = parts.map(({ text = '' }) => text).join(item.summary?.length ? SUMMARY_SEPARATOR : '');
  if (whole.startsWith(output.text)) addText(output, whole.slice(output.text.length));
  output.refusal ||= parts.map(({ refusal = '' }) => refusal).join('');
}

export function createOutputAssembler() {
  const outputs: Output[] = [];
  const byKey = new Map<number | string | undefined, Output>();

  function start(item: OutputItem, key: number | string | undefined): Output {
    const output = { item, isDone: false, text: '', unwritten: '', refusal: '', call: toCall(item) };
    outputs.push(output);
    byKey.set(key, output);
    return output;
  }

  function add({ type = '', item, item_id, output_index, summary_index, delta = '' }: ResponsesEvent): void {
    // Some providers leave out the index, and others give an item a new id in every event.
    const key = output_index ?? item_id ?? item?.id;
    const known = byKey.get(key);
    if (item && type === 'response.output_item.added') start(item, key);
    else if (item && type === 'response.output_item.done') complete(known ?? start(item, key), item);
    const output = known ?? outputs.at(-1);
    if (!output || output.isDone) return;
    if (TEXT_DELTA.test(type)) addText(output, delta);
    else if (type === 'response.reasoning_summary_part.added' && summary_index) addText(output, SUMMARY_SEPARATOR);
    else if (type === 'response.refusal.delta') output.refusal += delta;
    else if (output.call && type === 'response.function_call_arguments.delta') output.call.json += delta;
    else if (output.call && type === 'response.custom_tool_call_input.delta') {
      output.text += delta;
      output.call.json += escapeJson(delta);
    }
  }

  /** Takes the items of the final response, for a provider that did not finish each in an event. */
  function addFinal(items: OutputItem[]): void {
    for (const [index, item] of items.entries()) {
      const output = outputs[index] ?? start(item, index);
      if (output.item.type === item.type) complete(output, item);
    }
  }

  return { outputs, add, addFinal };
}
