// llama.cpp compiles every tool's schema into a grammar, and rejects the whole request if one of them does not compile.
// What is sent takes every value that the client's schema takes.
import type { JsonObject } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { mapSubschemas } from '../shared/json-schema.ts';
import { toTypedSchema } from './typed-schema.ts';

const LENGTHS = ['minLength', 'maxLength', 'minItems', 'maxItems'];
/** Its grammar spells a length out, and from about 2,000 repetitions it is dropped for all of the tools. */
const MAX_LENGTH = 1000;

function simplify(schema: JsonObject): JsonObject {
  const { items, description, ...rest } = mapSubschemas(schema, simplify);
  const isTooLong = (keyword: string) => !(typeof rest[keyword] === 'number' && rest[keyword] <= MAX_LENGTH);
  // It reads few regular expressions, and none without both anchors. The model is still told of each constraint.
  const moved = ['pattern', ...LENGTHS.filter(isTooLong)].filter((keyword) => keyword in rest);
  const notes = moved.map((keyword) => `(${keyword}: ${String(rest[keyword])})`);
  for (const keyword of moved) delete rest[keyword];
  return {
    ...rest,
    items: typeof items === 'boolean' ? undefined : items,
    description: notes.length > 0 ? [description ?? [], notes].flat().join(' ') : description,
  };
}

export const toGrammarSchema = memoize((root: JsonObject): JsonObject => simplify(toTypedSchema(root)));
