import { anyOf, ensure, firstRepeat, isBase64, type Shape } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { checkName, checkShape, invalidValue, type OpenAIOptions } from './host.ts';

const spoken = { content: 'string|array', name: 'string?' };
const ROLES: Record<string, Shape> = {
  system: spoken,
  developer: spoken,
  user: spoken,
  assistant: {
    content: 'string|array|null?',
    name: 'string?',
    refusal: 'string|null?',
    annotations: 'array?',
    tool_calls: 'array?',
  },
  tool: { content: 'string|array', tool_call_id: 'string' },
};
const REASONING_FIELDS = {
  reasoning_content: { reasoning_content: 'string|null?' },
  reasoning: { reasoning: 'string|null?' },
  openrouter: { reasoning: 'string|null?', reasoning_details: 'array?' },
};

export function checkMessages(body: Json, host: OpenAIOptions): void {
  ensure(body.messages.length > 0, "Invalid 'messages': empty array. Expected an array with minimum length 1.");
  const needsReasoning = host.reasoning === 'reasoning_content' && body.tools && body.thinking?.type !== 'disabled';
  let open = new Set<string>();
  const checkAnswered = () =>
    ensure(
      open.size === 0,
      `An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'. The following tool_call_ids did not have response messages: ${[...open].join(', ')}`,
    );

  body.messages.forEach((message: Json, index: number) => {
    const path = `messages[${index}]`;
    checkMessage(message, path, host);
    if (message.role === 'tool') {
      ensure(
        open.delete(message.tool_call_id),
        `Invalid '${path}': messages with role 'tool' must be a response to a preceding message with 'tool_calls'.`,
      );
      return;
    }
    checkAnswered();
    if (message.role !== 'assistant') return;
    open = new Set(checkCalls(message, path, host));
    ensure(
      !needsReasoning || typeof message.reasoning_content === 'string',
      `Invalid '${path}': the \`reasoning_content\` in the thinking mode must be passed back to the API.`,
    );
  });
  checkAnswered();
}

function checkMessage(message: Json, path: string, host: OpenAIOptions): void {
  const roles = Object.keys(ROLES);
  ensure(roles.includes(message?.role), invalidValue(`${path}.role`, roles));
  checkShape(message, path, {
    role: 'string',
    ...ROLES[message.role],
    ...(message.role === 'assistant' && host.reasoning && REASONING_FIELDS[host.reasoning]),
    ...anyOf(host.extraFields),
  });
  if (!Array.isArray(message.content)) return;
  ensure(message.content.length > 0, `Invalid '${path}.content': empty array.`);
  for (const [index, part] of message.content.entries())
    checkPart(part, `${path}.content[${index}]`, message.role, host);
}

function checkPart(part: Json, path: string, role: string, host: OpenAIOptions): void {
  const types = ['text'];
  if (role === 'assistant') types.push('refusal');
  if (role === 'user' && host.images !== false) types.push('image_url');
  if (role === 'user' && host.documents !== false) types.push('file');
  ensure(
    part?.type !== 'image_url' || role === 'user',
    `Invalid '${path}': image URLs are only allowed for messages with role 'user'.`,
  );
  ensure(types.includes(part?.type), invalidValue(`${path}.type`, types));
  const payload = ['text', 'refusal'].includes(part.type) ? 'string' : 'object';
  checkShape(part, path, { type: 'string', [part.type]: payload, ...anyOf(host.extraFields) });

  if (part.type === 'image_url') {
    checkShape(part.image_url, `${path}.image_url`, { url: 'string', detail: 'string?' });
    const { url } = part.image_url;
    ensure(
      /^https?:\/\//.test(url) || isDataUrl(url, /^data:image\/(png|jpeg|gif|webp);base64,/),
      `Invalid '${path}.image_url.url': expected a web address, or a base64 data URL of a PNG, JPEG, GIF or WebP image.`,
    );
  }
  if (part.type === 'file') {
    const fields: Shape = part.file.file_id ? { file_id: 'string' } : { file_data: 'string', filename: 'string' };
    checkShape(part.file, `${path}.file`, fields);
    ensure(
      part.file.file_id || isDataUrl(part.file.file_data, /^data:application\/pdf;base64,/),
      `Invalid '${path}.file.file_data': expected a base64 data URL of a PDF.`,
    );
  }
}

function isDataUrl(url: string, head: RegExp): boolean {
  return head.test(url) && isBase64(url.replace(head, ''));
}

/** Returns the ids of an assistant message's calls. */
function checkCalls(message: Json, parent: string, { signer }: OpenAIOptions): string[] {
  ensure(
    message.content != null || message.tool_calls || message.refusal,
    `Invalid '${parent}': an assistant message must have 'content' or 'tool_calls'.`,
  );
  ensure(message.tool_calls?.length !== 0, `Invalid '${parent}.tool_calls': empty array.`);
  const ids = (message.tool_calls ?? []).map((call: Json, index: number) => {
    const path = `${parent}.tool_calls[${index}]`;
    checkShape(call, path, {
      id: 'string',
      type: 'string',
      function: 'object',
      ...(signer && { extra_content: 'object?' }),
    });
    ensure(call.type === 'function', invalidValue(`${path}.type`, ['function']));
    ensure(call.id.length >= 1 && call.id.length <= 40, `Invalid '${path}.id': expected 1 to 40 characters.`);
    checkShape(call.function, `${path}.function`, { name: 'string', arguments: 'string' });
    checkName(call.function.name, `${path}.function.name`);
    return call.id;
  });
  ensure(!firstRepeat(ids), `Invalid '${parent}.tool_calls': the id '${firstRepeat(ids)}' is repeated.`);
  return ids;
}
