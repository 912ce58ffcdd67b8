import { UsageError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { toPlainValue } from '../../lib/yaml/parse.ts';

export function parseYamlSettings(text: string, file: string): JsonObject {
  const value = toPlainValue(text, { file });
  if (isObject(value)) return value;
  throw new UsageError(`${file} does not hold \`key: value\` lines. Fix it and run again.`);
}
