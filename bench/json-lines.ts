import { readFileSync } from 'node:fs';
import type { z } from 'zod';
import { getErrorMessage, UsageError } from '../src/lib/errors.ts';
import { parseObject } from '../src/lib/json.ts';
import { decodeText } from '../src/lib/text-file.ts';

function readText(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    throw new UsageError(`Cannot read ${file}: ${getErrorMessage(error)}`);
  }
}

/** One object a line. `what` names such an object in errors. */
export function readJsonLines<T>(file: string, schema: z.ZodType<T>, what: string): T[] {
  const help = `Write one ${what} a line, as bench/README.md describes.`;
  const items = readText(file)
    .split('\n')
    .flatMap((line, index) => {
      if (!line.trim()) return [];
      const object = parseObject(line.trim());
      if (!object) throw new UsageError(`${file}:${index + 1}: this line is not a JSON object. ${help}`);
      const { data, error } = schema.safeParse(object);
      if (!error) return [data];
      const [{ path, message }] = error.issues as [z.core.$ZodIssue];
      throw new UsageError(`${file}:${index + 1}: ${path.join('.')}: ${message}. ${help}`);
    });
  if (items.length === 0) throw new UsageError(`${file} is empty. ${help}`);
  return items;
}
