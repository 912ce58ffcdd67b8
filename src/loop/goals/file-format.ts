// Reads and writes a goal's file. People edit it too, so an update changes only the values concerned.
import { isDeepStrictEqual } from 'node:util';
import { isMap, isNode, parseDocument, stringify } from 'yaml';
import { z } from 'zod';
import { refuseFlawedCheck } from '../../evidence/gate.ts';
import { foldName } from '../../lib/suggest.ts';
import { splitFrontMatter } from '../../lib/yaml/front-matter.ts';
import { rejectJoinedLines } from '../../lib/yaml/joined-lines.ts';
import { parseYaml } from '../../lib/yaml/parse.ts';

const FRONT_MATTER_HINTS = { starts: '`predicate: COMMAND`', body: 'the notes' };
/** A shell is given its command as one argument, and systems limit those. */
const MAX_PREDICATE_CHARS = 8000;
/** Characters that a terminal hides or acts on, and spaces that only look plain. */
const INVISIBLE = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

export const predicateSchema = z
  .string()
  .trim()
  .min(1, 'must not be empty.')
  .max(MAX_PREDICATE_CHARS, `is longer than ${MAX_PREDICATE_CHARS} characters. Put it in a script.`)
  .refine((command) => !command.includes('\0'), 'holds a NUL character. Take it out.')
  .superRefine(refuseFlawedCheck);

const isInstant = (text: string) => /^\d{4}-\d\d-\d\d/.test(text) && !Number.isNaN(Date.parse(text));

const schema = z.looseObject({
  predicate: predicateSchema,
  origin: z.union([z.string(), z.number(), z.null()]).default(null),
  status: z.enum(['satisfied', 'VIOLATED', 'retired', 'proposed']).default('satisfied'),
  lastPass: z.string().refine(isInstant, 'must be a date, such as 2026-12-31, or null.').nullable().default(null),
});

export interface GoalFields {
  predicate: string;
  origin: string | null;
  status: z.infer<typeof schema>['status'];
  /** In ISO form. */
  lastPass: string | null;
  notes: string;
}

export type GoalChanges = Partial<Pick<GoalFields, 'status' | 'lastPass'>>;

/** Returns the text as it is if all of it is visible on one line, and otherwise quoted, with escapes. */
export function escapeInvisible(text: string): string {
  if (text.search(INVISIBLE) < 0) return text;
  const escapeUnit = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(text).replace(INVISIBLE, (found) => found.split('').map(escapeUnit).join(''));
}

export function parseGoal(text: string, file: string): GoalFields {
  const { lines, close, yaml, source } = splitFrontMatter(text, file, FRONT_MATTER_HINTS);
  const { predicate, origin, status, lastPass } = parseYaml(yaml, schema, source);
  rejectJoinedLines(yaml, source, ['predicate']);
  return {
    predicate,
    origin: origin === null ? null : String(origin),
    status,
    lastPass: lastPass && new Date(lastPass).toISOString(),
    notes: lines
      .slice(close + 1)
      .join('\n')
      .trim(),
  };
}

export function formatGoal({ notes, ...fields }: GoalFields): string {
  const lines = Object.entries(fields).map(([key, value]) =>
    value === null || escapeInvisible(value) === value
      ? stringify({ [key]: value }, { lineWidth: 0 })
      : `${key}: ${escapeInvisible(value)}\n`,
  );
  return `---\n${lines.join('')}---\n${notes && `\n${notes}\n`}`;
}

/** Front matter with one value set. A key keeps its spelling, and its line keeps its comment. */
function withValue(yaml: string, key: string, value: string | null): string {
  const { contents } = parseDocument(yaml.replaceAll('\u00a0', ' '));
  if (!isMap(contents)) return yaml;
  const pair = contents.items.find((item) => foldName(String(item.key)) === foldName(key));
  if (pair && isNode(pair.value)) {
    const [before, after] = [yaml.slice(0, pair.value.range[0]), yaml.slice(pair.value.range[1])];
    return `${before}${before.endsWith(':') ? ' ' : ''}${value}${after.startsWith('#') ? ' ' : ''}${after}`;
  }
  const [start] = contents.range;
  if (contents.flow) return `${yaml.slice(0, start + 1)}${key}: ${value}, ${yaml.slice(start + 1)}`;
  return `${yaml}\n${yaml.slice(yaml.lastIndexOf('\n', start) + 1, start)}${key}: ${value}`;
}

export function withChanges(text: string, file: string, changes: GoalChanges): string {
  const { lines, open, close, mistakeAt } = splitFrontMatter(text, file, FRONT_MATTER_HINTS);
  let yaml = lines.slice(open + 1, close).join('\n');
  for (const [key, value] of Object.entries(changes)) yaml = withValue(yaml, key, value);
  const changed = [...lines.slice(0, open + 1), yaml, ...lines.slice(close)].join('\n');
  if (isDeepStrictEqual(parseGoal(changed, file), { ...parseGoal(text, file), ...changes })) return changed;
  throw mistakeAt(open, 'this front matter cannot be updated in place. Write it as plain `key: value` lines.');
}
