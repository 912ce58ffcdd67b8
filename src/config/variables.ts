// Settings that arrive as text, from the environment or a flag.
import type { z } from 'zod';
import { UsageError } from '../lib/errors.ts';
import { normaliseToSchema } from '../lib/yaml/normalise.ts';
import { describeProblem } from '../lib/yaml/schema-errors.ts';

export type Env = Record<string, string | undefined>;

/** A value from a flag or a variable. `reject` throws an error that names the flag or the variable. */
export interface TextSetting {
  text: string;
  reject(problem: string): never;
}

export function toTextSetting(name: string, value: string | number | undefined): TextSetting | undefined {
  const text = value?.toString().trim();
  if (!text) return undefined;
  return {
    text,
    reject(problem) {
      throw new UsageError(`${name}: ${problem}`);
    },
  };
}

/** An empty variable counts as unset. */
export function readVariable(env: Env, name: string): TextSetting | undefined {
  return Object.hasOwn(env, name) ? toTextSetting(name, env[name]) : undefined;
}

export function readAliasedVariable(env: Env, suffix: string): TextSetting | undefined {
  return readVariable(env, `TIERGATE_${suffix}`) ?? readVariable(env, `FABLE_${suffix}`);
}

export function parseSetting<T>(value: TextSetting | undefined, schema: z.ZodType<T>): T | undefined {
  if (!value) return undefined;
  const normalised = normaliseToSchema(value.text, schema, (_, problem) => value.reject(problem));
  const result = schema.safeParse(normalised, { error: describeProblem });
  return result.success ? result.data : value.reject(result.error.issues[0]?.message ?? 'is not valid.');
}

export function parseSecret(value: TextSetting | undefined): string | undefined {
  if (value && /[^\x21-\x7e]/.test(value.text)) {
    value.reject('holds a space, a line break or a character that an HTTP header cannot carry. Copy the key again.');
  }
  return value?.text;
}
