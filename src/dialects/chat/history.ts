import type { Block, CacheMarker, Message, TextBlock } from '../../core/hub.ts';
import { parseToolArguments } from '../../core/reply.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { inheritCacheable, memoizeFinal } from '../../lib/memoize.ts';
import { forEachInSlices } from '../../lib/slices.ts';
import { createHistoryBuilder } from '../history-builder.ts';
import { readFileData, readMediaUrl } from '../media.ts';
import { each, list, nonEmpty, object, objectAt, oneOf, optional, string } from '../validate.ts';

const ROLES = ['system', 'developer', 'user', 'assistant', 'tool', 'function'] as const;

type ReportUntranslatable = (what: string) => void;

function readContent(content: unknown, path: string, cannotTranslate: ReportUntranslatable): Block[] {
  if (content === undefined || content === null || content === '') return [];
  if (typeof content === 'string') return [{ type: 'text', text: content }];
  return each(list(content, path, 'a string or a list of parts'), path, (part, partPath) => {
    const block = readPart(part, partPath);
    if (!block) cannotTranslate(`the content part at \`${partPath}\``);
    return block ? [withMarker(block, part)] : [];
  }).flat();
}

function readCall(call: JsonObject, path: string, cannotTranslate: ReportUntranslatable): Block {
  if (call.type === 'custom') cannotTranslate(`the custom tool call at \`${path}\``);
  const called = object(call.function ?? call.custom, `${path}.function`);
  const input = isObject(called.arguments)
    ? called.arguments
    : parseToolArguments(optional(called.arguments, `${path}.function.arguments`, string) ?? '');
  const id = optional(call.id, `${path}.id`, string) ?? '';
  return { type: 'tool_use', id, name: string(called.name, `${path}.function.name`), input };
}

const readMessage = memoizeFinal((message: JsonObject, index: number) => {
  const path = `messages.${index}`;
  const untranslatable: string[] = [];
  const cannotTranslate = (what: string) => untranslatable.push(what);
  const role = oneOf(message.role, `${path}.role`, ROLES);
  const parts = readContent(message.content, `${path}.content`, cannotTranslate);
  if (role === 'function' || message.function_call) cannotTranslate('`function_call` (use `tools` instead)');
  const toolCallId = role === 'tool' ? string(message.tool_call_id, `${path}.tool_call_id`) : '';
  const calls = each(role === 'assistant' ? (message.tool_calls ?? []) : [], `${path}.tool_calls`, (call, at) =>
    readCall(call, at, cannotTranslate),
  );
  const blocks = [...parts, ...calls];
  // A cache marker on the message applies to its last part.
  const content = blocks.map((block, at) => (at === blocks.length - 1 ? withMarker(block, message) : block));
  return { role, content: inheritCacheable(message, content), toolCallId, untranslatable };
});

/** Chat messages as hub messages. `cannotTranslate` is told of each thing that the hub form has no place for. */
export async function readHistory(
  value: unknown,
  cannotTranslate: ReportUntranslatable,
): Promise<{ system: TextBlock[]; messages: Message[]; sources: number[] }> {
  const history = createHistoryBuilder();
  const sources: number[] = [];
  await forEachInSlices(nonEmpty(value, 'messages'), (item, index) => {
    const { role, content, toolCallId, untranslatable } = readMessage(objectAt('messages', item, index), index);
    untranslatable.forEach(cannotTranslate);
    const before = history.turns.length;
    if (role === 'tool') history.result(toolCallId, content);
    else if (role === 'assistant') history.assistant(content);
    else if (role === 'user' || role === 'function') history.user(content);
    else history.instruct(content);
    const added = history.turns.length > before || role === 'tool' || role === 'assistant';
    if (added) sources[history.turns.length - 1] = index;
  });
  return { system: history.system, messages: await history.messages(), sources };
}

function readPart(part: JsonObject, path: string): Block | undefined {
  switch (string(part.type, `${path}.type`)) {
    case 'text':
      return { type: 'text', text: string(part.text, `${path}.text`) };
    case 'refusal':
      return { type: 'text', text: string(part.refusal, `${path}.refusal`) };
    case 'image_url': {
      const url = isObject(part.image_url) ? part.image_url.url : part.image_url;
      return readMediaUrl(string(url, `${path}.image_url.url`), 'image');
    }
    case 'file': {
      const file = object(part.file, `${path}.file`);
      const data = optional(file.file_data, `${path}.file.file_data`, string);
      return data ? readFileData(data, optional(file.filename, `${path}.file.filename`, string)) : undefined;
    }
    default:
      return undefined;
  }
}

/** Some Chat clients mark the cache for Claude themselves. */
export function withMarker<T extends object>(target: T, source: JsonObject): T {
  return isObject(source.cache_control)
    ? { ...target, cache_control: source.cache_control as unknown as CacheMarker }
    : target;
}
