// The two files that a user brings: one of tasks, and one of another harness's runs.
import { z } from 'zod';
import { refuseFlawedCheck } from '../evidence/gate.ts';
import { readTextFile } from '../lib/text-file.ts';
import { rejectJoinedLines } from '../lib/yaml/joined-lines.ts';
import type { KeyPath } from '../lib/yaml/normalise.ts';
import { parseYaml, toYamlError } from '../lib/yaml/parse.ts';

const text = z.string().trim().min(1);
// A command pasted from a web page has no-break spaces, which a shell does not take for spaces.
const command = text.overwrite((line) => line.replaceAll('\u00a0', ' ')).superRefine(refuseFlawedCheck);
const commands = z.union([z.array(command), command]).optional();
const isInnerPath = (path: string) => path.split('/').every((name) => !/^(\.{0,2}|\.git)$|[\\\0]/i.test(name));

const tasksSchema = z.strictObject({
  setup: commands,
  test: commands,
  tasks: z
    .array(
      z.strictObject({
        id: text.regex(/^\w[\w-]{0,63}$/, 'must be up to 64 letters, digits and hyphens.').optional(),
        commit: text.optional(),
        base: text.optional(),
        prompt: text.optional(),
        files: z
          .record(z.string(), z.string())
          .refine(
            (files) => Object.keys(files).every(isInnerPath),
            "must name paths from the repository's root, such as test/cart.test.js.",
          )
          .optional(),
        setup: commands,
        test: commands,
      }),
    )
    .min(1),
});

const runsSchema = z.strictObject({
  runs: z
    .array(
      z
        .strictObject({
          task: text,
          arm: text.toLowerCase(),
          patch: text.optional(),
          error: text.optional(),
          costUsd: z.number().min(0).optional(),
        })
        .refine(({ patch, error }) => patch ?? error, 'needs a `patch`, or an `error` if the run did not finish.'),
    )
    .min(1),
});

export type TaskEntry = z.infer<typeof tasksSchema>['tasks'][number];

function readUserFile<T>(file: string, schema: z.ZodType<T>) {
  const written = readTextFile(file);
  const value = parseYaml(written, schema, { file });
  rejectJoinedLines(written, { file }, ['setup', 'test']);
  return { ...value, mistake: (path: KeyPath, problem: string) => toYamlError(written, { file }, path, problem) };
}

export const readTaskFile = (file: string) => readUserFile(file, tasksSchema);
export const readRunsFile = (file: string) => readUserFile(file, runsSchema);
