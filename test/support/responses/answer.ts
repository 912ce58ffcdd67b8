import type { Answer } from '../simulator-server.ts';
import type { Json } from '../simulator-types.ts';
import { fragments, newId, type Output } from '../tokens.ts';

/** An item, with the text of each of its deltas. */
export interface WrittenItem {
  item: Json;
  deltas?: string[];
}

const qualify = ({ namespace, name, type }: Json) => `${namespace}__${name ?? type}`;

/** A script names a tool in a namespace as `NAMESPACE__NAME`, and gives a freeform tool's text as `input.input`. */
export function callItem(
  { id = newId('call_'), name, json }: Output['calls'][number],
  tools: Json[],
  isWhole: boolean,
): WrittenItem {
  const tool = tools.find((offered) => (offered.name ?? offered.type) === name || qualify(offered) === name) ?? {
    name,
  };
  const common = { call_id: id, status: isWhole ? 'completed' : 'incomplete' };
  if (tool.type === 'tool_search') {
    return {
      item: {
        type: 'tool_search_call',
        id: newId('tsc_'),
        ...common,
        execution: 'client',
        arguments: JSON.parse(json),
      },
    };
  }
  const named = { ...common, name: tool.name, namespace: tool.namespace };
  if (tool.type !== 'custom') {
    return { item: { type: 'function_call', id: newId('fc_'), ...named, arguments: json }, deltas: fragments(json) };
  }
  const input = isWhole ? JSON.parse(json).input : json;
  return { item: { type: 'custom_tool_call', id: newId('ctc_'), ...named, input }, deltas: fragments(input) };
}

export function messageItem(deltas: string[], phase: string, isRefusal = false): WrittenItem {
  const text = deltas.join('');
  const part = isRefusal ? { type: 'refusal', refusal: text } : { type: 'output_text', text, annotations: [] };
  return {
    item: { type: 'message', id: newId('msg_'), role: 'assistant', status: 'completed', phase, content: [part] },
    deltas,
  };
}

/** The item as it is announced, and the events that fill it in. */
function fill({ item, deltas = [] }: WrittenItem): { blank: Json; events: [string, Json][] } {
  const stream = (stem: string, whole: Json, place: Json = {}): [string, Json][] => [
    ...deltas.map((delta): [string, Json] => [`${stem}.delta`, { ...place, delta }]),
    [`${stem}.done`, { ...place, ...whole }],
  ];
  const inPart = (kind: string, stem: string, part: Json, place: Json): [string, Json][] => {
    const field = part.type === 'refusal' ? 'refusal' : 'text';
    return [
      [`${kind}.added`, { ...place, part: { ...part, [field]: '' } }],
      ...stream(stem, { [field]: part[field] }, place),
      [`${kind}.done`, { ...place, part }],
    ];
  };
  switch (item.type) {
    case 'message':
      return {
        blank: { content: [] },
        events: inPart('content_part', item.content[0].type, item.content[0], { content_index: 0 }),
      };
    case 'reasoning':
      return {
        // The first copy of the encrypted content may be incomplete.
        blank: { summary: [], encrypted_content: item.encrypted_content.slice(0, 20) },
        events: item.summary.flatMap((part: Json) =>
          inPart('reasoning_summary_part', 'reasoning_summary_text', part, { summary_index: 0 }),
        ),
      };
    case 'function_call':
      return {
        blank: { arguments: '' },
        events: stream('function_call_arguments', { name: item.name, arguments: item.arguments }),
      };
    case 'custom_tool_call':
      return { blank: { input: '' }, events: stream('custom_tool_call_input', { input: item.input }) };
    default:
      return { blank: {}, events: [] };
  }
}

function eventsOf(written: WrittenItem, output_index: number): Json[] {
  const { item } = written;
  const { blank, events } = fill(written);
  const status = item.status && 'in_progress';
  return [
    { type: 'response.output_item.added', output_index, item: { ...item, ...blank, status } },
    ...events.map(([name, fields]) => ({ type: `response.${name}`, item_id: item.id, output_index, ...fields })),
    { type: 'response.output_item.done', output_index, item },
  ];
}

/** `ending` has the final response's status, and whatever goes with that. */
export function responseAnswer(model: string, written: WrittenItem[], ending: Json): Answer {
  const blank = {
    status: 'in_progress',
    error: null,
    incomplete_details: null,
    output: [],
    usage: null,
    service_tier: 'auto',
  };
  const started = {
    id: newId('resp_'),
    object: 'response',
    created_at: Math.floor(Date.now() / 1000),
    model,
    ...blank,
  };
  const whole = { ...started, output: written.map(({ item }) => item), ...ending };
  const all = [
    { type: 'response.created', response: started },
    { type: 'response.in_progress', response: started },
    ...written.flatMap(eventsOf),
    { type: `response.${whole.status}`, response: whole },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
  const contentEnd = Math.max(all.findLastIndex(({ type }) => type.endsWith('.delta')) + 1, 2);
  return { whole, events: all.slice(0, contentEnd), ending: all.slice(contentEnd) };
}
