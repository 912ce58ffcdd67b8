// Stored responses, for clients that send `previous_response_id` or an `item_reference` instead of the history.
// Each contains only its own turn and the id of the one before, so a conversation is stored once.
import { countValues, createTooManyValuesError } from '../../core/count-values.ts';
import { RequestError } from '../../lib/errors.ts';
import { type JsonObject, MAX_VALUES } from '../../lib/json.ts';
import type { DecodeContext } from '../dialect.ts';
import { MAX_ITEMS } from '../validate.ts';

interface StoredResponse {
  previous?: string;
  items: JsonObject[];
}

export function toStoreEntries(
  id: string,
  previous: string | undefined,
  input: JsonObject[],
  output: JsonObject[],
): [string, unknown][] {
  const response: StoredResponse = { previous, items: [...input, ...output] };
  return [[`response:${id}`, response], ...output.map((item): [string, unknown] => [`item:${item.id}`, item])];
}

function notStoredError(field: string, code: string): RequestError {
  const cause = 'it was made with `store: false`, or elsewhere, or has expired';
  return new RequestError(
    400,
    `\`${field}\` names nothing that is stored here: ${cause}. Send the whole history instead.`,
    { code },
  );
}

/** All the items of a response and of those before it, oldest first. */
export async function loadEarlierItems(
  id: string | undefined,
  loadStored: DecodeContext['loadStored'],
): Promise<JsonObject[]> {
  const turns: JsonObject[][] = [];
  let count = 0;
  let values = 0;
  for (let at = id; at !== undefined; ) {
    const [stored] = await loadStored<StoredResponse>([`response:${at}`]);
    if (!stored) throw notStoredError('previous_response_id', 'previous_response_not_found');
    count += stored.items.length;
    if (count > MAX_ITEMS)
      throw new RequestError(400, `The conversation has over ${MAX_ITEMS} items. Start a new one.`);
    values += countValues(stored.items);
    if (values > MAX_VALUES) throw createTooManyValuesError('The stored conversation');
    turns.push(stored.items);
    at = stored.previous;
  }
  return turns.reverse().flat();
}

function isReference(item: JsonObject): boolean {
  const type = item.type ?? (item.role === undefined ? 'item_reference' : 'message');
  return type === 'item_reference' || (type === 'reasoning' && !item.encrypted_content && item.id !== undefined);
}

export async function resolveReferences(
  items: JsonObject[],
  loadStored: DecodeContext['loadStored'],
): Promise<JsonObject[]> {
  const references = [...new Set(items.filter(isReference).map((item) => `item:${item.id}`))];
  const found = new Map((await loadStored<JsonObject>(references)).map((item, index) => [references[index], item]));
  return items.map((item, index) => {
    if (!isReference(item)) return item;
    const key = `item:${item.id}`;
    const stored = found.get(key);
    // Each stored item can be referenced once. Otherwise a small request could expand to a huge one.
    found.delete(key);
    if (!stored && item.type !== 'reasoning') throw notStoredError(`input.${index}.id`, 'item_not_found');
    return stored ?? item;
  });
}
