// Gemini's contents as hub messages.

import { type Block, type Message, toTextBlock } from '../../core/hub.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { digest } from '../../lib/hash.ts';
import type { JsonObject } from '../../lib/json.ts';
import { createHistoryBuilder, type HistoryBuilder } from '../history-builder.ts';
import { readInlineMedia, readMediaUrl } from '../media.ts';
import { each, nonEmpty, object, oneOf, optional, string } from '../validate.ts';

/** Its REST API takes every field in snake case too, null for an unset one, and one item in place of a list. */
export function toCamelCase(value: unknown, path: string): JsonObject {
  const fields = Object.entries(object(value, path)).filter(([, field]) => field !== null);
  return Object.fromEntries(
    fields.map(([name, field]) => [name.replace(/_([a-z])/g, (_, letter) => letter.toUpperCase()), field]),
  );
}

export function toList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value === undefined || value === null ? [] : [value];
}

function readMedia({ inlineData, fileData }: JsonObject, path: string): Block | undefined {
  if (inlineData) {
    const { mimeType, data } = toCamelCase(inlineData, `${path}.inlineData`);
    const base64 = string(data, `${path}.inlineData.data`).replaceAll('-', '+').replaceAll('_', '/');
    return readInlineMedia(string(mimeType, `${path}.inlineData.mimeType`), base64);
  }
  if (!fileData) return undefined;
  const { mimeType, fileUri } = toCamelCase(fileData, `${path}.fileData`);
  const uri = string(fileUri, `${path}.fileData.fileUri`);
  // A file that was uploaded to Google cannot be read by anyone else.
  if (!/^https?:\/\/(?!generativelanguage\.googleapis\.com\/)/.test(uri)) return undefined;
  if (mimeType === 'application/pdf') return readMediaUrl(uri, 'document');
  return typeof mimeType === 'string' && mimeType.startsWith('image/') ? readMediaUrl(uri, 'image') : undefined;
}

/** By convention a response has just `output` or just `error`. Anything else is shown whole. */
function toResponseText(response: JsonObject): string {
  const [only, ...others] = Object.entries(response);
  const plain = only && others.length === 0 && ['output', 'error'].includes(only[0]) && typeof only[1] === 'string';
  return plain ? String(only[1]) : writeJson(response);
}

export function readContents(
  { systemInstruction, contents }: JsonObject,
  cannotTranslate: (what: string) => void,
): Pick<HistoryBuilder, 'system'> & { messages: Message[]; lostMedia: boolean } {
  const history = createHistoryBuilder();
  /** Ids are optional. A response without one answers the earliest open call of its name. */
  let open = new Map<string, Set<string>>();
  const callIds = new Set<string>();
  let callCount = 0;
  let lostMedia = false;

  function readContent(part: JsonObject, path: string, fromTool: boolean): Block[] {
    if (part.text !== undefined) return part.thought ? [] : [toTextBlock(string(part.text, `${path}.text`))];
    const media = readMedia(part, path);
    // A client cannot remove a tool's file from its history, so rejecting it would fail every later request.
    if (!media && fromTool && (part.inlineData || part.fileData)) {
      lostMedia = true;
      return [toTextBlock('[A file was left out here: only text, images and PDFs can be read.]')];
    }
    const empty = Object.keys(part).every((field) => field.startsWith('thought'));
    if (!media && !empty) cannotTranslate(`the part at \`${path}\``);
    return media ? [media] : [];
  }

  function readCall(value: unknown, path: string): Block {
    const call = object(value, path);
    const name = string(call.name, `${path}.name`);
    // Short, because a long id is taken to be unique across conversations.
    const id = optional(call.id, `${path}.id`, string) || `call_${digest(name, String(callCount)).slice(0, 12)}`;
    callCount++;
    callIds.add(id);
    open.set(name, (open.get(name) ?? new Set<string>()).add(id));
    return { type: 'tool_use', id, name, input: optional(call.args, `${path}.args`, object) ?? {} };
  }

  function readResponse(value: unknown, path: string): void {
    const answer = object(value, path);
    const waiting = open.get(string(answer.name, `${path}.name`));
    const given = optional(answer.id, `${path}.id`, string) ?? '';
    const id = callIds.has(given) ? given : (waiting?.values().next().value ?? given);
    waiting?.delete(id);
    const response = optional(answer.response, `${path}.response`, object) ?? {};
    const media = each(toList(answer.parts), `${path}.parts`, (part, at) =>
      readContent(toCamelCase(part, at), at, true),
    );
    history.result(id, [toTextBlock(toResponseText(response)), ...media.flat()], Boolean(response.error));
  }

  function readParts(content: JsonObject, path: string, fromModel = false): Block[] {
    const parts = each(toList(content.parts), `${path}.parts`, toCamelCase);
    const fromTool = !fromModel && parts.some((part) => part.functionResponse);
    return each(parts, `${path}.parts`, (part, at) => {
      if (part.functionCall && fromModel) return [readCall(part.functionCall, `${at}.functionCall`)];
      if (!part.functionResponse || fromModel) return readContent(part, at, fromTool);
      readResponse(part.functionResponse, `${at}.functionResponse`);
      return [];
    }).flat();
  }

  if (typeof systemInstruction === 'string') history.instruct([toTextBlock(systemInstruction)]);
  else if (systemInstruction)
    history.instruct(readParts(object(systemInstruction, 'systemInstruction'), 'systemInstruction'));

  each(nonEmpty(contents && toList(contents), 'contents'), 'contents', (content, path) => {
    const role = oneOf(content.role || 'user', `${path}.role`, ['user', 'model', 'function', 'tool']);
    if (role === 'model' && history.turns.at(-1)?.role !== 'assistant') open = new Map();
    const blocks = readParts(content, path, role === 'model');
    if (role === 'model') history.assistant(blocks);
    else if (blocks.length > 0 || history.turns.at(-1)?.role !== 'user') history.user(blocks);
  });
  return { system: history.system, messages: history.messages(), lostMedia };
}
