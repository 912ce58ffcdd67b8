import type { HubRequest } from '../../core/hub.ts';
import { RequestError } from '../../lib/errors.ts';
import type { JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { mapInSlices } from '../../lib/slices.ts';
import {
  count,
  each,
  list,
  nonEmpty,
  number,
  object,
  objectAt,
  oneOf,
  optional,
  string,
  strings,
} from '../validate.ts';

/** On this code, Anthropic's SDKs send the whole conversation again without a thread. */
export const THREAD_UNSUPPORTED = 'thread_unsupported_request';

/** Checks the fields that we read, and leaves the others to the upstream. A null counts as left out. */
export async function checkMessagesRequest(sent: JsonObject): Promise<HubRequest> {
  const body = Object.fromEntries(Object.entries(sent).filter(([, value]) => value !== null));
  if (body.thread !== undefined) {
    const why = 'tiergate needs the whole conversation to route it and to hold its cost';
    throw new RequestError(400, `\`thread\` is not supported: ${why}. Send all the messages, without \`thread\`.`, {
      code: THREAD_UNSUPPORTED,
    });
  }
  const messages: unknown[] = await mapInSlices(nonEmpty(body.messages, 'messages'), (item, index) =>
    checkMessage(objectAt('messages', item, index), index),
  );
  optional(body.system, 'system', checkContent);
  optional(body.tools, 'tools', (tools) => each(tools, 'tools', checkTool));
  optional(body.max_tokens, 'max_tokens', count);
  optional(body.temperature, 'temperature', number);
  optional(body.stop_sequences, 'stop_sequences', strings);
  optional(body.metadata, 'metadata', (value, path) =>
    optional(object(value, path).user_id, `${path}.user_id`, string),
  );
  for (const field of ['thinking', 'tool_choice']) {
    optional(body[field], field, (value) => string(object(value, field).type, `${field}.type`));
  }
  const format = optional(body.output_config, 'output_config', object)?.format;
  optional(format, 'output_config.format', (value, path) => object(object(value, path).schema, `${path}.schema`));
  return { ...body, messages, model: optional(body.model, 'model', string) ?? 'auto' } as HubRequest;
}

const checkMessage = memoize((sent: JsonObject, index: number) => {
  // A system message that only sets the effort may leave out its content.
  const message = sent.role === 'system' && sent.output_config && !sent.content ? { ...sent, content: [] } : sent;
  const path = `messages.${index}`;
  oneOf(message.role, `${path}.role`, ['user', 'assistant', 'system']);
  checkContent(message.content, `${path}.content`);
  optional(message.output_config, `${path}.output_config`, object);
  return message;
});

function checkContent(content: unknown, path: string): void {
  if (typeof content !== 'string') each(list(content, path, 'a string or a list of blocks'), path, checkBlock);
}

export function checkBlock(block: JsonObject, path: string): void {
  switch (string(block.type, `${path}.type`)) {
    case 'text':
      string(block.text, `${path}.text`);
      break;
    case 'thinking':
      string(block.thinking, `${path}.thinking`);
      optional(block.signature, `${path}.signature`, string);
      break;
    case 'tool_use':
      string(block.id, `${path}.id`);
      string(block.name, `${path}.name`);
      object(block.input, `${path}.input`);
      break;
    case 'tool_result':
      string(block.tool_use_id, `${path}.tool_use_id`);
      optional(block.content, `${path}.content`, checkContent);
      break;
    case 'image':
    case 'document':
      checkSource(object(block.source, `${path}.source`), `${path}.source`);
  }
}

function checkSource(source: JsonObject, path: string): void {
  const type = string(source.type, `${path}.type`);
  if (type === 'url') string(source.url, `${path}.url`);
  if (type === 'content') checkContent(source.content, `${path}.content`);
  if (type === 'base64') string(source.media_type, `${path}.media_type`);
  if (type === 'base64' || type === 'text') string(source.data, `${path}.data`);
}

function checkTool(tool: JsonObject, path: string): void {
  // Some of the provider's own tools have no name.
  if ((optional(tool.type, `${path}.type`, string) ?? 'custom') !== 'custom') return;
  string(tool.name, `${path}.name`);
  optional(tool.input_schema, `${path}.input_schema`, object);
}
