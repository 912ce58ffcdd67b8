// A Responses client's own request, changed as little as possible, so that its tools and items keep their form.
import { isThinking, listBlockTexts, type Message, toBlocks } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import type { Prompt } from '../../core/prompt.ts';
import type { ResponsesSource, SourceItem } from '../../core/responses.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import type { CallOptions } from '../upstream.ts';
import { withPlainAgentMessages } from './agent-messages.ts';
import { readOwnItem } from './carried.ts';
import { toEffortItems, toItems, toTextMessage } from './input.ts';

/** The client or tiergate made up the ids of these, so the provider would look for them in vain. */
const HAS_FOREIGN_ID = /^(message|additional_tools|(function_call|custom_tool_call)(_output)?|tool_search_\w+)$/;

const cleanItem = memoize((item: JsonObject): JsonObject => {
  const hasForeignId = HAS_FOREIGN_ID.test(String(item.type ?? 'message'));
  // OpenAI's SDK adds `parsed_arguments` to the calls that it returns, but the field is no part of the API.
  return withPlainAgentMessages(hasForeignId ? { ...item, id: undefined, parsed_arguments: undefined } : item);
});

const readPackedItem = memoize(readOwnItem);

/** Whether tiergate itself gives the item its meaning, so that the provider gets its hub message. */
function isTranslated({ item, packed }: SourceItem): boolean {
  if (item.type === 'compaction') return packed !== undefined;
  return item.type === 'agent_message' || item.type === 'compaction_trigger';
}

function patchItem({ item, packed }: SourceItem, message: Message | undefined, model: Model): JsonObject[] {
  switch (item.type) {
    case 'reasoning': {
      // The hub message has lost its thinking if the provider rejected that.
      const own = packed && toBlocks(message?.content).some(isThinking) && readPackedItem(packed, model);
      return own ? [own] : [];
    }
    // The reasoning item before it carries the provider's own copy.
    case 'web_search_call':
      return [];
    // The effort is routing's to set, and routing has read this one.
    case 'configuration_update':
      return item.text || item.tools ? [{ ...item, id: undefined, reasoning: undefined }] : [];
    default:
      return [cleanItem(item)];
  }
}

/** tiergate's dialect takes any kind of text part in any message, and OpenAI does not. */
const hasValidParts = memoize(({ role, content, output }: JsonObject): boolean => {
  const parts = role ? content : output;
  const wrongTypes = ['text', ...(role === 'assistant' ? ['input_text'] : ['output_text', 'refusal'])];
  return !Array.isArray(parts) || !parts.some((part) => wrongTypes.includes(part?.type));
});

/** Whether the provider would take the form of the client's messages, and its choice of a tool. */
export function isWellFormed({ body, input, toolNames, providerTools }: ResponsesSource): boolean {
  const hasTools = toolNames.length + providerTools.length > 0;
  const wantsTool = body.tool_choice === 'required' || isObject(body.tool_choice);
  return (hasTools || !wantsTool) && input.every(({ item }) => hasValidParts(item));
}

export function patchInput({ hub, contracts }: Prompt, { input }: ResponsesSource, options: CallOptions): JsonObject[] {
  const lastItemOfMessage = new Map(input.map((source) => [source.at, source]));
  const firstOfHistory = input.find(({ at }) => at !== undefined);
  return input.flatMap((source) => {
    const { at = -1 } = source;
    const message = hub.messages[at];
    if (!message) return patchItem(source, message, options.model);
    const items = source === firstOfHistory && contracts.system ? [toTextMessage('developer', contracts.system)] : [];
    if (isTranslated(source)) return [...items, ...toItems(message, options.model), ...toEffortItems(at, options)];
    items.push(...patchItem(source, message, options.model));
    if (lastItemOfMessage.get(at) !== source) return items;
    const added = message.role === 'user' ? listBlockTexts(message.content).filter((t) => contracts.added.has(t)) : [];
    return [...items, ...added.map((text) => toTextMessage('user', text)), ...toEffortItems(at, options)];
  });
}

export function patchFields({ body }: ResponsesSource): JsonObject {
  const { tool_choice: choice } = body;
  return {
    ...withPlainAgentMessages(body),
    tool_choice: isObject(choice) ? withPlainAgentMessages(choice) : choice,
    // tiergate stores responses and writes the client's stream itself. Codex's metadata holds paths of its machine.
    ...{ previous_response_id: undefined, stream_options: undefined, client_metadata: undefined },
  };
}
