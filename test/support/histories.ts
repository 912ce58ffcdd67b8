// One description of a request, written out in each dialect.
import { SMALL, SONNET, type Proxy as Tiergate } from './proxy.ts';
import type { Json } from './simulator-types.ts';

export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
export const PDF = Buffer.from('%PDF-1.4\n1 0 obj<</Type/Page>>endobj\n%%EOF').toString('base64');
export const UPSTREAMS = [
  { model: SONNET, at: 'claude' },
  { model: SMALL, at: 'host' },
] as const;

/** Text, or a file in base64. */
export type Part = string | { type: string; data: string };
export type Item =
  | { role: 'user'; parts: Part[] }
  | { role: 'system'; text: string }
  | { role: 'assistant'; text?: string; thinking?: string; calls?: { id: string; name: string; json?: string }[] }
  | { role: 'result'; id: string; name?: string; parts: Part[]; failed?: boolean };

export const user = (...parts: Part[]): Item => ({ role: 'user', parts });
export const calling = (...ids: string[]): Item => ({
  role: 'assistant',
  calls: ids.map((id) => ({ id, name: 'read' })),
});
export const result = (id: string, ...parts: Part[]): Item => ({ role: 'result', id, parts });

const isImage = ({ type }) => type.startsWith('image/');
const dataUrl = ({ type, data }) => `data:${type};base64,${data}`;

function inputOf(json = '{}') {
  return json.endsWith('}') ? JSON.parse(json) : {};
}

/** One text alone goes as a string, where the dialect allows that. */
function content(parts: Part[], textType: string, file: (part: Json) => Json): Json {
  if (parts.length === 1 && typeof parts[0] === 'string') return parts[0];
  return parts.map((part) => (typeof part === 'string' ? { type: textType, text: part } : file(part)));
}

function asMessages(item: Item): Json[] {
  const blocks = (parts) =>
    content(parts, 'text', (file) => ({
      type: isImage(file) ? 'image' : 'document',
      source: { type: 'base64', media_type: file.type, data: file.data },
    }));
  if (item.role === 'user') return [{ role: 'user', content: blocks(item.parts) }];
  if (item.role === 'system') return [{ role: 'system', content: item.text }];
  if (item.role === 'result') {
    const block = { type: 'tool_result', tool_use_id: item.id, content: blocks(item.parts), is_error: item.failed };
    return [{ role: 'user', content: [block] }];
  }
  const said = [
    ...(item.thinking === undefined ? [] : [{ type: 'thinking', thinking: item.thinking, signature: '' }]),
    ...(item.text === undefined ? [] : [{ type: 'text', text: item.text }]),
    ...(item.calls ?? []).map(({ id, name, json }) => ({ type: 'tool_use', id, name, input: inputOf(json) })),
  ];
  return [{ role: 'assistant', content: said }];
}

function asChat(item: Item): Json[] {
  const parts = (sent) =>
    content(sent, 'text', (file) =>
      isImage(file)
        ? { type: 'image_url', image_url: { url: dataUrl(file) } }
        : { type: 'file', file: { filename: 'a.pdf', file_data: dataUrl(file) } },
    );
  if (item.role === 'user') return [{ role: 'user', content: parts(item.parts) }];
  if (item.role === 'system') return [{ role: 'system', content: item.text }];
  if (item.role === 'result') return [{ role: 'tool', tool_call_id: item.id, content: parts(item.parts) }];
  const calls = item.calls?.map(({ id, name, json = '{}' }) => ({
    id,
    type: 'function',
    function: { name, arguments: json },
  }));
  return [{ role: 'assistant', content: item.text ?? null, reasoning_content: item.thinking, tool_calls: calls }];
}

function asResponses(item: Item): Json[] {
  const parts = (sent) =>
    content(sent, 'input_text', (file) =>
      isImage(file)
        ? { type: 'input_image', image_url: dataUrl(file) }
        : { type: 'input_file', file_data: dataUrl(file) },
    );
  if (item.role === 'user') return [{ role: 'user', content: parts(item.parts) }];
  if (item.role === 'system') return [{ role: 'developer', content: item.text }];
  if (item.role === 'result') return [{ type: 'function_call_output', call_id: item.id, output: parts(item.parts) }];
  const summary = [{ type: 'summary_text', text: item.thinking }];
  return [
    ...(item.thinking === undefined ? [] : [{ type: 'reasoning', id: 'rs_1', summary, encrypted_content: 'gAAAA' }]),
    ...(item.text === undefined ? [] : [{ role: 'assistant', content: [{ type: 'output_text', text: item.text }] }]),
    ...(item.calls ?? []).map(({ id, name, json = '{}' }) => ({
      type: 'function_call',
      call_id: id,
      name,
      arguments: json,
    })),
  ];
}

function asGemini(item: Item): Json[] {
  const part = (sent) =>
    typeof sent === 'string' ? { text: sent } : { inlineData: { mimeType: sent.type, data: sent.data } };
  if (item.role === 'user') return [{ role: 'user', parts: item.parts.map(part) }];
  if (item.role === 'system') return [{ role: 'user', parts: [{ text: item.text }] }];
  if (item.role === 'result') {
    const response = {
      [item.failed ? 'error' : 'output']: item.parts.filter((sent) => typeof sent === 'string').join('\n'),
    };
    const parts = item.parts.filter((sent) => typeof sent !== 'string').map(part);
    return [
      { role: 'user', parts: [{ functionResponse: { id: item.id, name: item.name ?? 'read', response, parts } }] },
    ];
  }
  const parts = [
    ...(item.thinking === undefined ? [] : [{ text: item.thinking, thought: true, thoughtSignature: 'CiQB' }]),
    ...(item.text === undefined ? [] : [{ text: item.text }]),
    ...(item.calls ?? []).map(({ id, name, json }) => ({ functionCall: { id, name, args: inputOf(json) } })),
  ];
  return [{ role: 'model', parts }];
}

const WRITERS = { messages: asMessages, chat: asChat, responses: asResponses, gemini: asGemini };

export function historyIn({ name }: { name: string }, items: Item[]): Json[] {
  return items.flatMap(WRITERS[name]);
}

/** The fields that force a call: to the tool of that name, or with none, to any. */
export function forcing(wire: { name: string }, name?: string): Json {
  return {
    messages: { tool_choice: name === undefined ? { type: 'any' } : { type: 'tool', name } },
    chat: { tool_choice: name === undefined ? 'required' : { type: 'function', function: { name } } },
    responses: { tool_choice: name === undefined ? 'required' : { type: 'function', name } },
    gemini: {
      toolConfig: { functionCallingConfig: { mode: 'ANY', allowedFunctionNames: name === undefined ? [] : [name] } },
    },
  }[wire.name];
}

/** The body of the newest call to an upstream. */
export function sentTo(proxy: Tiergate, at: 'claude' | 'host'): Json {
  return proxy[at].calls.at(-1)?.body;
}
