// Parses the values of arguments and flags.
import { MAX_USD } from '../config/schema.ts';
import { toNanos } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import { parseNumber } from '../lib/yaml/normalise.ts';

/** Dollars as typed on the command line. `example` is a correct command, for the error message. */
export function parseUsd(typed: string, example: string): number {
  const usd = parseNumber(typed.replace(/^\$/, '')) ?? 0;
  if (toNanos(usd) > 0 && usd <= MAX_USD) return usd;
  throw new UsageError(
    `The amount must be a plain number of US dollars, above 0 and at most ${MAX_USD}, as in \`${example}\`.`,
  );
}

export function parseChoice<T extends string>(given: string, allowed: readonly T[], what: string): T {
  const found = allowed.find((name) => name === given.trim().toLowerCase());
  if (!found) throw new UsageError(`"${given.slice(0, 40)}" is not ${what}. Use one of: ${allowed.join(', ')}.`);
  return found;
}
