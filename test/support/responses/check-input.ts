import { ensure, firstRepeat, isBase64, type Shape } from '../checks.ts';
import { checkName, checkShape, invalidValue } from '../openai/host.ts';
import type { Json } from '../simulator-types.ts';
import { CodedRejection } from './encryption.ts';
import type { SimulatedModel } from './models.ts';

const CALL: Shape = { call_id: 'string', name: 'string', namespace: 'string?' };
const OUTPUT: Shape = { call_id: 'string', output: 'string|array', name: 'string?', namespace: 'string?' };
/** Each kind of item, with the prefix of its ids. */
const ITEMS: Record<string, [prefix: string, Shape]> = {
  message: ['msg', { role: 'string', content: 'string|array', phase: 'string|null?' }],
  reasoning: ['rs', { id: 'string', summary: 'array', encrypted_content: 'string|null?' }],
  function_call: ['fc', { ...CALL, arguments: 'string' }],
  function_call_output: ['fc', OUTPUT],
  custom_tool_call: ['ctc', { ...CALL, input: 'string' }],
  custom_tool_call_output: ['ctco', OUTPUT],
  tool_search_call: ['tsc', { call_id: 'string', execution: 'string', arguments: 'object' }],
  tool_search_output: ['tso', { call_id: 'string', execution: 'string', tools: 'array' }],
  apply_patch_call: ['apc', { call_id: 'string', operation: 'object' }],
  apply_patch_call_output: ['apco', { call_id: 'string', output: 'string?' }],
  web_search_call: ['ws', { id: 'string', action: 'object' }],
  image_generation_call: ['ig', { id: 'string', result: 'string|null' }],
  additional_tools: ['at', { role: 'string', tools: 'array' }],
  configuration_update: ['cnfu', { reasoning: 'object?', text: 'object?' }],
};
const INPUT_PARTS: Record<string, Shape> = {
  input_text: { text: 'string' },
  input_image: { image_url: 'string', detail: 'string?' },
  input_file: { filename: 'string?', file_data: 'string?', file_url: 'string?', file_id: 'string?' },
};
const OUTPUT_PARTS: Record<string, Shape> = {
  output_text: { text: 'string', annotations: 'array?', logprobs: 'array?', parsed: 'any?' },
  refusal: { refusal: 'string' },
};
const ROLES = ['user', 'assistant', 'system', 'developer'];
const PHASES = ['commentary', 'final_answer'];

function checkParts(content: Json, path: string, shapes: Record<string, Shape>): void {
  for (const [index, part] of (Array.isArray(content) ? content : []).entries()) {
    const at = `${path}[${index}]`;
    ensure(Object.hasOwn(shapes, part?.type), invalidValue(`${at}.type`, Object.keys(shapes)));
    checkShape(part, at, { type: 'string', ...shapes[part.type] });
    const url = part.image_url ?? part.file_data;
    const data = /^data:(?:image\/(?:png|jpeg|gif|webp)|application\/pdf);base64,(.*)$/s.exec(url ?? '')?.[1];
    ensure(!url || /^https?:/.test(url) || isBase64(data ?? ''), `Invalid '${at}': expected a base64 data URL.`);
  }
}

function checkItem(item: Json, at: string, model: SimulatedModel): void {
  const type = item?.type ?? 'message';
  const isKnown = Object.hasOwn(ITEMS, type) && (model.isCurrent || type !== 'additional_tools');
  ensure(isKnown, invalidValue(`${at}.type`, Object.keys(ITEMS)));
  const [prefix, shape] = ITEMS[type];
  checkShape(item, at, { type: 'string?', id: 'string|null?', status: 'string?', parsed_arguments: 'any?', ...shape });
  ensure(!item.id || item.id.startsWith(prefix), `Invalid '${at}.id': expected an ID that begins with '${prefix}'.`);
  if (type === 'message') {
    ensure(ROLES.includes(item.role), invalidValue(`${at}.role`, ROLES));
    ensure(
      !item.phase || (item.role === 'assistant' && PHASES.includes(item.phase)),
      invalidValue(`${at}.phase`, PHASES),
    );
    checkParts(item.content, `${at}.content`, item.role === 'assistant' ? OUTPUT_PARTS : INPUT_PARTS);
  }
  checkParts(item.output, `${at}.output`, INPUT_PARTS);
  if (item.name !== undefined) checkName(item.name, `${at}.name`);
  const { call_id: callId = 'none' } = item;
  ensure(callId.length > 0 && callId.length <= 64, `Invalid '${at}.call_id': expected 1 to 64 characters.`);
}

function checkReasoning({ id, encrypted_content }: Json, next: Json): void {
  const notStored = `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`;
  if (!encrypted_content) throw new CodedRejection('item_not_found', notStored, 404);
  const isFollowed = next?.role === 'assistant' || /^reasoning$|_call$/.test(next?.type);
  ensure(isFollowed, `Item '${id}' of type 'reasoning' was provided without its required following item.`);
}

function checkUpdate({ reasoning }: Json, next: Json, model: SimulatedModel): void {
  ensure(model.takesUpdates, "The 'configuration_update' item type is not supported with this model.");
  ensure(next?.type !== 'configuration_update', "Two 'configuration_update' items may not follow each other.");
  ensure(!reasoning || model.efforts.includes(reasoning.effort), invalidValue('reasoning.effort', model.efforts));
}

function checkCallsAreAnswered(input: Json[]): void {
  const open = new Map<string, string>();
  for (const { type, call_id: id } of input.filter(({ call_id }) => call_id)) {
    if (type.endsWith('_call')) open.set(id, type);
    else {
      ensure(
        open.get(id) === type.replace(/(_call)?_output$/, '_call'),
        `No tool call found for output with call_id ${id}.`,
      );
      open.delete(id);
    }
  }
  ensure(open.size === 0, `No tool output found for function call ${[...open.keys()][0]}.`);
}

export function checkInput(input: Json[], model: SimulatedModel): void {
  ensure(input.length > 0, "One of 'input' or 'previous_response_id' must be provided.");
  input.forEach((item, index) => {
    checkItem(item, `input[${index}]`, model);
    if (item.type === 'reasoning') checkReasoning(item, input[index + 1]);
    if (item.type === 'configuration_update') checkUpdate(item, input[index + 1], model);
  });
  const repeated = firstRepeat(input.flatMap(({ id }) => id ?? []));
  ensure(repeated === undefined, `Duplicate item found with id ${repeated}.`);
  checkCallsAreAnswered(input);
}
