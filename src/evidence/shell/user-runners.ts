// A user's runners file. Its patterns are plain text with wildcards, so that none can make a hook slow.
import { z } from 'zod';
import { EVIDENCE_KINDS } from '../../core/work.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { parseYaml, toYamlError } from '../../lib/yaml/parse.ts';
import { identify } from './identify.ts';
import type { Runners } from './runners.ts';
import { readSteps } from './steps.ts';

const text = z.string().trim().min(1);
const line = text
  .refine((value) => !value.includes('\n'), 'is more than one line. Give one line of the output.')
  .refine((value) => /[^*\s]/.test(value), 'matches every line. Add words that the runner prints.')
  .refine(
    (value) => !/^\^|\\[dsw]|\.[*+]/.test(value),
    'looks like a regular expression. Write the line as it is printed, with * for any text and {n} for a number.',
  );

const schema = z.strictObject({
  runners: z
    .array(
      z.strictObject({
        command: text,
        kind: z.enum([...EVIDENCE_KINDS, 'edit', 'ignore']),
        pass: line.optional(),
        fail: line.optional(),
        none: line.optional(),
      }),
    )
    .nullish(),
});

function toPattern(written: string | undefined): string | undefined {
  if (written === undefined) return undefined;
  const [first, ...rest] = written.split('*').map((part) =>
    part
      .split('{n}')
      .map((literal) => literal.replace(/[\\^$.+?()[\]{}|]/g, '\\$&').replace(/\s+/g, '[ \\t]+'))
      .join('(?<!\\d)[1-9]\\d*(?!\\d)'),
  );
  const last = rest.pop();
  // A lookahead never gives back what it matched, so the stars cannot backtrack.
  const middle = rest.map((part, index) => `(?=(.*?${part}))(?:\\${index + 1})`).join('');
  return `^[ \\t]*${first}${middle}${last === undefined ? '' : `.*${last}`}$`;
}

export function withUserFile(known: Runners, file: string): Runners {
  const source = readTextFile(file);
  const formats = { ...known.formats };
  const entries = parseYaml(source, schema, { file }).runners ?? [];
  const runners = entries.map(({ command, kind, pass, fail, none }, index) => {
    const [step, ...others] = readSteps(known, command.replace(/\s+/g, ' '), undefined) ?? [];
    if (!step?.words.length || others.length > 0 || step.writes.length > 0) {
      const problem = 'is not one command. Give a program and its first arguments, with no pipe, && or redirection.';
      throw toYamlError(source, { file }, ['runners', index, 'command'], problem);
    }
    const commands = [identify({ ...known, runners: [] }, step.words).words.join(' ')];
    if (kind === 'ignore') return { commands };
    if (kind === 'edit') return { commands, kind, files: [] };
    if (!pass && !fail && !none) return { commands, kind, isOwn: true };
    const format = `${file}:${index}`;
    formats[format] = { kind, pass: toPattern(pass), fail: toPattern(fail), none: toPattern(none), survives: 'tail' };
    return { commands, kind, formats: [format], isOwn: true };
  });
  return { ...known, formats, runners: [...runners, ...known.runners] };
}
