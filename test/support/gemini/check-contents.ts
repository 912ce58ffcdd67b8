import { ensure, isBase64, type Shape } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { checkName, checkShape } from './check-request.ts';
import type { Signer } from './signatures.ts';

const MEDIA_TYPES = /^(image\/(png|jpeg|webp|heic|heif)|application\/pdf|text\/plain)$/;
const PARTS: Record<string, Shape> = {
  user: { text: 'string?', inlineData: 'object?', functionResponse: 'object?' },
  model: { text: 'string?', functionCall: 'object?', thought: 'boolean?', thoughtSignature: 'string?' },
};
const ENDS_WITH_MODEL = 'Requests ending with a model turn are not supported.';

const listParts = (content: Json, kind: string): Json[] =>
  content?.parts.flatMap((part: Json) => part[kind] ?? []) ?? [];

/** The SDK's chat keeps each event of a stream as a content of its own, and the API takes them as one turn. */
function joinModelTurns(contents: Json[]): Json[] {
  const turns: Json[] = [];
  for (const { role, parts } of contents) {
    if (role === 'model' && turns.at(-1)?.role === role) turns.at(-1).parts.push(...parts);
    else turns.push({ role, parts: [...parts] });
  }
  return turns;
}

/** Returns how many real thought signatures the contents hold. */
export function checkContents(sent: Json[], signer: Signer): number {
  ensure(sent.length > 0, '* GenerateContentRequest.contents: contents is not specified');
  for (const [at, content] of sent.entries()) checkContent(content, `contents[${at}]`);
  const contents = joinModelTurns(sent);
  for (const at of contents.keys()) checkPairing(contents, at);
  ensure(contents.at(-1).role === 'user', ENDS_WITH_MODEL);

  // Only the current turn must be signed. It starts at the last thing that the user said.
  const turnStart = contents.findLastIndex(({ role, parts }) => role === 'user' && !parts[0].functionResponse);
  return contents.flatMap(({ parts }, at) => {
    const first = parts.find((part: Json) => part.functionCall);
    if (first && at > turnStart) signer.require(first.thoughtSignature, first.functionCall.name);
    return parts.filter((part: Json) => signer.check(part.thoughtSignature, part.functionCall?.name ?? ''));
  }).length;
}

function checkContent(content: Json, path: string): void {
  checkShape(content, path, { role: 'string', parts: 'array' });
  ensure(Object.hasOwn(PARTS, content.role), 'Please use a valid role: user, model.');
  ensure(content.parts.length > 0, `* GenerateContentRequest.${path}.parts: contents.parts must not be empty.`);
  for (const [index, part] of content.parts.entries()) checkPart(part, `${path}.parts[${index}]`, content.role);
}

function checkPart(part: Json, path: string, role: string): void {
  checkShape(part, path, PARTS[role]);
  const { text, inlineData, functionCall: call, functionResponse: response } = part;
  const hasText = role === 'model' ? text !== undefined : text;
  ensure(
    [hasText, inlineData, call, response].filter(Boolean).length === 1,
    `* GenerateContentRequest.${path}.data: required oneof field 'data' must have one initialized field`,
  );
  if (inlineData) checkMedia(inlineData, path);
  if (call) {
    checkShape(call, `${path}.function_call`, { id: 'string?', name: 'string', args: 'object?' });
    checkName(call.name, `${path}.function_call.name`);
  }
  if (!response) return;
  checkShape(response, `${path}.function_response`, {
    id: 'string?',
    name: 'string',
    response: 'object',
    parts: 'array?',
  });
  for (const inner of response.parts ?? []) {
    checkShape(inner, `${path}.function_response.parts`, { inlineData: 'object' });
    checkMedia(inner.inlineData, path);
  }
}

function checkMedia(media: Json, path: string): void {
  checkShape(media, `${path}.inline_data`, { mimeType: 'string', data: 'string' });
  ensure(MEDIA_TYPES.test(media.mimeType), `Unsupported MIME type: ${media.mimeType}`);
  ensure(isBase64(media.data), `Invalid value at '${path}.inline_data.data' (TYPE_BYTES), Base64 decoding failed.`);
}

function checkPairing(contents: Json[], at: number): void {
  const calls = listParts(contents[at - 1], 'functionCall');
  const responses = listParts(contents[at], 'functionResponse');
  ensure(
    listParts(contents[at], 'functionCall').length === 0 || contents[at - 1]?.role === 'user',
    'Please ensure that function call turn comes immediately after a user turn or after a function response turn.',
  );
  ensure(
    calls.length === responses.length,
    'Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.',
  );
  ensure(
    calls.every(({ id, name }, index) => responses[index].id === id && responses[index].name === name),
    'Each function response must have the id and the name of its function call.',
  );
  // Newer models take a part that follows the responses for the model's own.
  ensure(responses.length === 0 || contents[at].parts.at(-1).functionResponse, ENDS_WITH_MODEL);
}
