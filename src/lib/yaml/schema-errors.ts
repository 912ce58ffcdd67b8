import type { z } from 'zod';
import { suggest } from '../suggest.ts';

const KINDS: Record<string, string> = {
  string: 'text (put it in quotes if it looks like something else)',
  number: 'a plain number, such as 50, with no unit or separator',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list, such as [a, b]',
  object: 'a map of `key: value` lines',
  record: 'a map of `key: value` lines',
};

/** The message for a failed check whose schema has none. It never quotes the value, which may be a secret. */
export function describeProblem(issue: z.core.$ZodRawIssue): string | undefined {
  const missing = issue.input === undefined ? 'missing. It ' : '';
  switch (issue.code) {
    case 'invalid_type':
      return `${missing}must be ${KINDS[issue.expected] ?? issue.expected}.`;
    case 'invalid_value': {
      const choices = issue.values.map(String);
      const hint = typeof issue.input === 'string' ? suggest(issue.input, choices) : '';
      return hint ? `not a known value. ${hint}` : `${missing}must be one of: ${choices.join(', ')}.`;
    }
    case 'too_small':
      if (issue.origin === 'string' || issue.origin === 'array') {
        return issue.minimum === 1 ? 'must not be empty.' : undefined;
      }
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}.`;
    case 'too_big':
      if (issue.origin === 'string' || issue.origin === 'array') return undefined;
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}.`;
    case 'invalid_union': {
      const firsts = issue.errors.flatMap(([first]) => first ?? []);
      // The alternative whose type matches gives the most useful message.
      const [near, ...others] = firsts.filter(({ code, path }) => code !== 'invalid_type' || path.length > 0);
      if (near && others.length === 0) return near.message;
      const problems = new Set(firsts.map(({ message }) => message.replace(/\.$/, '')));
      return problems.size > 0 ? `${[...problems].join(', or ')}.` : undefined;
    }
    default:
      return undefined;
  }
}
