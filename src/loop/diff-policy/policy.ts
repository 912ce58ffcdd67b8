// Reads the diff policy's patterns from policies/contract.yaml.
import { z } from 'zod';
import { shippedPath } from '../../lib/package.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { parseYaml } from '../../lib/yaml/parse.ts';
import { createPathMatcher, type PathMatcher } from './paths.ts';

const CODE_KINDS = [
  'case',
  'suite',
  'inline',
  'assertion',
  'shellAssertion',
  'failure',
  'repeats',
  'skip',
  'skipsBlock',
  'focus',
  'exit',
  'stop',
  'condition',
  'control',
  'handler',
  'import',
  'blindImport',
  'declaration',
  'helper',
  'hookName',
  'globalEffect',
  'tampering',
  'patch',
] as const;

export type CodeKind = (typeof CODE_KINDS)[number];

const splitWords = (text: string) => text.split(/\s+/).filter(Boolean);
const list = z.string().transform(splitWords);
const paths = list.transform((patterns) => createPathMatcher(patterns));
const pattern = z.string().transform((source) => new RegExp(source));

/** A table whose keys are path patterns, as a function that finds a path's value. */
function tableByPath<T>(value: z.ZodType<T>) {
  return z.record(z.string(), value).transform((table) => {
    const rows = Object.entries(table).map(([key, found]): [PathMatcher, T] => [
      createPathMatcher(splitWords(key)),
      found,
    ]);
    return (path: string) => rows.find(([fits]) => fits(path))?.[1];
  });
}

const schema = z.strictObject({
  tests: z.strictObject({
    named: list.transform((patterns) => createPathMatcher(patterns, { nocase: false })),
    placed: paths,
    unseen: paths,
    helpers: paths,
    support: paths,
  }),
  code: z.record(
    z.enum(CODE_KINDS),
    z.array(z.string()).transform((sources) => new RegExp(sources.join('|'))),
  ),
  gate: z.strictObject({
    files: paths,
    doubtful: paths,
    keys: tableByPath(list),
    lines: tableByPath(pattern),
    sources: paths,
    checkers: pattern,
    settingFlags: list,
    silencers: pattern,
  }),
  scanners: z.strictObject({
    files: paths,
    keys: tableByPath(list),
    silencers: z.string().transform((source) => new RegExp(source, 'i')),
  }),
  dependencies: z.strictObject({
    keys: tableByPath(list),
    lines: tableByPath(pattern),
    imports: tableByPath(pattern),
    opaque: paths,
  }),
  protected: z.record(z.string(), z.strictObject({ words: list.optional(), paths: paths.optional() })),
});

let cachedPolicy: z.output<typeof schema> | undefined;

export function getDiffPolicy(): z.output<typeof schema> {
  const file = shippedPath('policies', 'contract.yaml');
  cachedPolicy ??= schema.parse(parseYaml(readTextFile(file), z.unknown(), { file }));
  return cachedPolicy;
}
