// Gemini's contents as hub messages.

import { type Block, type Message, toTextBlock } from '../../core/hub.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { digest } from '../../lib/hash.ts';
import type { JsonObject } from '../../lib/json.ts';
import { inheritCacheable, memoize } from '../../lib/memoize.ts';
import { forEachInSlices } from '../../lib/slices.ts';
import { createHistoryBuilder, type HistoryBuilder } from '../history-builder.ts';
import { readInlineMedia, readMediaUrl } from '../media.ts';
import { each, nonEmpty, object, objectAt, oneOf, optional, string } from '../validate.ts';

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

/** What the hub form has no place for. */
interface Losses {
  untranslatable: string[];
  media: boolean;
}

/** An id that the client left out is ''. */
interface FunctionCall {
  id: string;
  name: string;
  input: JsonObject;
}

interface FunctionResponse {
  id: string;
  name: string;
  content: Block[];
  isError: boolean;
}

/** All that can be read from one content without the others. */
interface ReadContent {
  /** A call becomes a block once its id is known. */
  parts: (Block | { call: FunctionCall })[];
  responses: FunctionResponse[];
  losses: Losses;
}

function readPlainPart(part: JsonObject, path: string, fromTool: boolean, losses: Losses): Block[] {
  if (part.text !== undefined) return part.thought ? [] : [toTextBlock(string(part.text, `${path}.text`))];
  const media = readMedia(part, path);
  // A client cannot remove a tool's file from its history, so rejecting it would fail every later request.
  if (!media && fromTool && (part.inlineData || part.fileData)) {
    losses.media = true;
    return [toTextBlock('[A file was left out here: only text, images and PDFs can be read.]')];
  }
  const empty = Object.keys(part).every((field) => field.startsWith('thought'));
  if (!media && !empty) losses.untranslatable.push(`the part at \`${path}\``);
  return media ? [media] : [];
}

function readCall(value: unknown, path: string): FunctionCall {
  const call = object(value, path);
  return {
    name: string(call.name, `${path}.name`),
    id: optional(call.id, `${path}.id`, string) ?? '',
    input: optional(call.args, `${path}.args`, object) ?? {},
  };
}

function readResponse(value: unknown, path: string, losses: Losses): FunctionResponse {
  const answer = object(value, path);
  const name = string(answer.name, `${path}.name`);
  const id = optional(answer.id, `${path}.id`, string) ?? '';
  const response = optional(answer.response, `${path}.response`, object) ?? {};
  const media = each(toList(answer.parts), `${path}.parts`, (part, at) =>
    readPlainPart(toCamelCase(part, at), at, true, losses),
  );
  return {
    id,
    name,
    content: [toTextBlock(toResponseText(response)), ...media.flat()],
    isError: Boolean(response.error),
  };
}

const readContent = memoize((content: JsonObject, path: string, fromModel: boolean): ReadContent => {
  const read: ReadContent = { parts: [], responses: [], losses: { untranslatable: [], media: false } };
  const parts = each(toList(content.parts), `${path}.parts`, toCamelCase);
  const fromTool = !fromModel && parts.some((part) => part.functionResponse);
  each(parts, `${path}.parts`, (part, at) => {
    if (part.functionCall && fromModel) {
      read.parts.push({ call: readCall(part.functionCall, `${at}.functionCall`) });
    } else if (part.functionResponse && !fromModel) {
      const response = readResponse(part.functionResponse, `${at}.functionResponse`, read.losses);
      inheritCacheable(content, response.content);
      read.responses.push(response);
    } else read.parts.push(...readPlainPart(part, at, fromTool, read.losses));
  });
  return read;
});

/** `callsBefore` counts the calls in the history before this content. */
const toContentBlocks = memoize(({ parts }: ReadContent, callsBefore: number): Block[] => {
  let count = callsBefore;
  return parts.map((part) => {
    if ('type' in part) return part;
    const { id, name, input } = part.call;
    const number = count++;
    // Short, because a long id is taken to be unique across conversations.
    return { type: 'tool_use', id: id || `call_${digest(name, String(number)).slice(0, 12)}`, name, input };
  });
});

export async function readContents(
  { systemInstruction, contents }: JsonObject,
  cannotTranslate: (what: string) => void,
): Promise<Pick<HistoryBuilder, 'system'> & { messages: Message[]; lostMedia: boolean }> {
  const history = createHistoryBuilder();
  /** Ids are optional. A response without one answers the earliest open call of its name. */
  let open = new Map<string, Set<string>>();
  const callIds = new Set<string>();
  let callCount = 0;
  let lostMedia = false;

  function addResponse({ id: given, name, content, isError }: FunctionResponse): void {
    const waiting = open.get(name);
    const id = callIds.has(given) ? given : (waiting?.values().next().value ?? given);
    waiting?.delete(id);
    history.result(id, content, isError);
  }

  /** Adds the content's responses to the history, and returns its other parts. */
  function readParts(content: JsonObject, path: string, fromModel = false): Block[] {
    const read = readContent(content, path, fromModel);
    read.losses.untranslatable.forEach(cannotTranslate);
    lostMedia ||= read.losses.media;
    read.responses.forEach(addResponse);
    const blocks = toContentBlocks(read, callCount);
    for (const block of blocks) {
      if (block.type !== 'tool_use') continue;
      callCount++;
      callIds.add(block.id);
      open.set(block.name, (open.get(block.name) ?? new Set<string>()).add(block.id));
    }
    return blocks;
  }

  if (typeof systemInstruction === 'string') history.instruct([toTextBlock(systemInstruction)]);
  else if (systemInstruction)
    history.instruct(readParts(object(systemInstruction, 'systemInstruction'), 'systemInstruction'));

  await forEachInSlices(nonEmpty(contents && toList(contents), 'contents'), (item, index) => {
    const [content, path] = [objectAt('contents', item, index), `contents.${index}`];
    const role = oneOf(content.role || 'user', `${path}.role`, ['user', 'model', 'function', 'tool']);
    if (role === 'model' && history.turns.at(-1)?.role !== 'assistant') open = new Map();
    const blocks = readParts(content, path, role === 'model');
    if (role === 'model') history.assistant(blocks);
    else if (blocks.length > 0 || history.turns.at(-1)?.role !== 'user') history.user(blocks);
  });
  return { system: history.system, messages: await history.messages(), lostMedia };
}
