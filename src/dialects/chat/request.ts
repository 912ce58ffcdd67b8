import type { ChatRequest } from '../../core/chat.ts';
import type { HubRequest, Tool } from '../../core/hub.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { readEffort, readFormat, toHubToolChoice } from '../openai.ts';
import { webSearchTool } from '../search.ts';
import {
  boolean,
  count,
  each,
  listUntranslatedFields,
  number,
  object,
  oneOf,
  optional,
  string,
  strings,
} from '../validate.ts';
import { readHistory, withMarker } from './history.ts';

const TRANSLATED = new Set([
  ...['model', 'messages', 'tools', 'tool_choice', 'parallel_tool_calls', 'response_format', 'reasoning_effort'],
  ...['max_tokens', 'max_completion_tokens', 'temperature', 'top_p', 'stop', 'n', 'stream', 'stream_options'],
  'web_search_options',
]);

export async function decodeChatRequest(body: JsonObject): Promise<DecodedRequest> {
  let untranslatable: string | undefined;
  const cannotTranslate = (what: string) => {
    untranslatable ??= what;
  };
  if ((optional(body.n, 'n', count) ?? 1) > 1) cannotTranslate('`n` above 1');
  if (body.functions) cannotTranslate('`functions` (use `tools` instead)');
  if (body.audio) cannotTranslate('audio output');

  const { system, messages, sources } = await readHistory(body.messages, cannotTranslate);
  const tools = each(body.tools ?? [], 'tools', (tool, path) => {
    if ((tool.type ?? 'function') === 'function') return [readTool(tool, path)];
    cannotTranslate(`the tool at \`${path}\`, which is not a function`);
    return [];
  }).flat();
  if (body.web_search_options) tools.push(webSearchTool());
  const parallel = optional(body.parallel_tool_calls, 'parallel_tool_calls', boolean);
  const { effort, thinking } = readEffort(body.reasoning_effort, 'reasoning_effort');
  const wanted = optional(body.response_format, 'response_format', object);
  const schema = optional(wanted?.json_schema, 'response_format.json_schema', object)?.schema;
  const { format, wantsJson } = readFormat(wanted?.type, schema, 'response_format');

  const hub: HubRequest = {
    model: optional(body.model, 'model', string) ?? 'auto',
    system: system.length > 0 ? system : undefined,
    messages,
    tools: tools.length > 0 ? tools : undefined,
    tool_choice: tools.length > 0 ? toHubToolChoice(readToolChoice(body.tool_choice), parallel) : undefined,
    max_tokens:
      optional(body.max_completion_tokens, 'max_completion_tokens', count) ??
      optional(body.max_tokens, 'max_tokens', count),
    temperature: optional(body.temperature, 'temperature', number),
    top_p: optional(body.top_p, 'top_p', number),
    stop_sequences: typeof body.stop === 'string' ? [body.stop] : optional(body.stop, 'stop', strings),
    thinking,
    output_config: effort || format ? { effort, format } : undefined,
  };
  return {
    hub,
    stream: optional(body.stream, 'stream', boolean) ?? false,
    native: 'openai-chat',
    chat: { body: body as ChatRequest, sources },
    wantsJson,
    allowedTools: readAllowedTools(body.tool_choice),
    dropped: listUntranslatedFields(body, TRANSLATED),
    untranslatable,
  };
}

const readTool = memoize((tool: JsonObject, path: string): Tool => {
  const declared = object(tool.function, `${path}.function`);
  const read: Tool = {
    name: string(declared.name, `${path}.function.name`),
    description: optional(declared.description, `${path}.function.description`, string),
    input_schema: optional(declared.parameters, `${path}.function.parameters`, object),
    strict: declared.strict === true || undefined,
  };
  return withMarker(read, tool);
});

function readAllowedTools(choice: unknown): string[] | undefined {
  const allowed = isObject(choice) && isObject(choice.allowed_tools) ? choice.allowed_tools.tools : undefined;
  return optional(allowed, 'tool_choice.allowed_tools.tools', (tools, path) =>
    each(tools, path, (tool, at) =>
      string(object(tool.function ?? tool.custom ?? tool, at).name, `${at}.function.name`),
    ),
  );
}

function readToolChoice(choice: unknown): string | { name: string } | undefined {
  if (choice === undefined || choice === null) return undefined;
  if (typeof choice === 'string') return oneOf(choice, 'tool_choice', ['none', 'auto', 'required']);
  const { function: named, custom, allowed_tools: allowed } = object(choice, 'tool_choice');
  if (allowed) return readToolChoice(object(allowed, 'tool_choice.allowed_tools').mode);
  return { name: string(object(named ?? custom, 'tool_choice.function').name, 'tool_choice.function.name') };
}
