import { type HubRequest, toTextBlock } from '../../core/hub.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import { toHubName } from '../../core/responses.ts';
import { RequestError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { mapInSlices } from '../../lib/slices.ts';
import { createHistoryBuilder } from '../history-builder.ts';
import { toHubToolChoice } from '../openai.ts';
import { boolean, count, each, listUntranslatedFields, number, object, oneOf, optional, string } from '../validate.ts';
import { type OutputConfiguration, readItem, updateConfiguration } from './history.ts';
import { createToolCollector, type ToolDeclaration } from './tools.ts';

const TRANSLATED = new Set([
  ...['model', 'input', 'instructions', 'tools', 'tool_choice', 'parallel_tool_calls', 'text', 'reasoning', 'stream'],
  ...['max_output_tokens', 'temperature', 'top_p', 'store', 'previous_response_id', 'include', 'metadata'],
  ...['client_metadata', 'prompt_cache_key', 'stream_options'],
]);

/** These need state or a job queue on the vendor's side. Ignoring one would lose the conversation or the prompt. */
const UNSUPPORTED = {
  conversation: 'Use `previous_response_id`, or send the whole history.',
  prompt: "Send the prompt's text as `instructions`.",
  background: 'Stream the response instead.',
};

function readToolChoice(choice: unknown): string | { name: string } | undefined {
  if (choice === undefined || choice === null) return undefined;
  if (typeof choice === 'string') return oneOf(choice, 'tool_choice', ['none', 'auto', 'required']);
  const { type, mode, name, namespace } = object(choice, 'tool_choice');
  if (type === 'allowed_tools') return readToolChoice(mode);
  if (optional(type, 'tool_choice.type', string)?.startsWith('web_search')) return { name: 'web_search' };
  return { name: toHubName(string(name, 'tool_choice.name'), optional(namespace, 'tool_choice.namespace', string)) };
}

/** A namespace stands for all its tools, and a hosted tool is named by its type. */
function readAllowedTools(choice: unknown, declared: Map<string, ToolDeclaration>): string[] | undefined {
  if (!isObject(choice) || choice.type !== 'allowed_tools') return undefined;
  const entries = optional(choice.tools, 'tool_choice.tools', (tools, path) =>
    each(tools, path, (tool, at) => ({
      type: string(tool.type, `${at}.type`),
      name: optional(tool.name, `${at}.name`, string),
      namespace: optional(tool.namespace, `${at}.namespace`, string),
    })),
  );
  if (!entries) return undefined;
  const groups = new Set(entries.flatMap(({ type, name }) => (type === 'namespace' && name ? [name] : [])));
  const grouped = [...declared].flatMap(([name, { namespace = '' }]) => (groups.has(namespace) ? [name] : []));
  const named = entries
    .filter(({ type }) => type !== 'namespace')
    .map(({ type, name, namespace }) =>
      type.startsWith('web_search') ? 'web_search' : toHubName(name ?? type, namespace),
    );
  return [...named, ...grouped];
}

/** `earlier` are the items that `previous_response_id` stands for. */
export async function decodeResponsesRequest(
  body: JsonObject,
  { earlier, input }: { earlier: JsonObject[]; input: JsonObject[] },
): Promise<DecodedRequest & { declared: Map<string, ToolDeclaration> }> {
  for (const [field, fix] of Object.entries(UNSUPPORTED)) {
    if (body[field])
      throw new RequestError(400, `\`${field}\` is not supported. ${fix}`, { code: 'unsupported_parameter' });
  }
  let untranslatable: string | undefined;
  const cannotTranslate = (what: string) => {
    untranslatable ??= what;
  };
  const history = createHistoryBuilder();
  const tools = createToolCollector(cannotTranslate);
  const instructions = optional(body.instructions, 'instructions', string);
  if (instructions) history.instruct([toTextBlock(instructions)]);
  tools.add(body.tools ?? [], 'tools');
  const configuration: OutputConfiguration = {};
  updateConfiguration(configuration, body, '');
  const context = { history, tools, configuration, cannotTranslate };
  const sources = [
    ...(await mapInSlices(earlier, (item) => readItem(item, 'previous_response_id', context))),
    ...(await mapInSlices(input, (item, index) => readItem(item, `input.${index}`, context))),
  ];

  const reasoning = optional(body.reasoning, 'reasoning', object) ?? {};
  const { effort, thinking } = configuration.reasoning ?? {};
  const showsThinking = reasoning.summary && reasoning.summary !== 'none';
  const { format, wantsJson } = configuration.output ?? {};
  const parallel = optional(body.parallel_tool_calls, 'parallel_tool_calls', boolean);
  const hasTools = tools.tools.length > 0;

  const hub: HubRequest = {
    model: optional(body.model, 'model', string) ?? 'auto',
    system: history.system.length > 0 ? history.system : undefined,
    messages: await history.messages(),
    tools: hasTools ? tools.tools : undefined,
    tool_choice: hasTools ? toHubToolChoice(readToolChoice(body.tool_choice), parallel) : undefined,
    max_tokens: optional(body.max_output_tokens, 'max_output_tokens', count),
    temperature: optional(body.temperature, 'temperature', number),
    top_p: optional(body.top_p, 'top_p', number),
    thinking: thinking ?? (showsThinking ? { type: 'adaptive', display: 'summarized' } : undefined),
    output_config: effort || format ? { effort, format } : undefined,
  };
  return {
    hub,
    stream: optional(body.stream, 'stream', boolean) ?? false,
    native: 'openai-responses',
    responses: {
      body,
      input: sources,
      toolNames: [...tools.declared.values()].map(({ name }) => name),
      providerTools: tools.providerTools,
    },
    wantsJson,
    allowedTools: readAllowedTools(body.tool_choice, tools.declared),
    dropped: [...listUntranslatedFields(body, TRANSLATED), ...tools.dropped],
    untranslatable,
    declared: tools.declared,
  };
}
