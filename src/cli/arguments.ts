import { MAX_USD } from '../config/schema.ts';
import { toNanos } from '../core/money.ts';
import { UsageError } from '../lib/errors.ts';
import { parseNumber } from '../lib/yaml/normalise.ts';

/** Dollars as typed on the command line. `example` is a right command, for the complaint. */
export function parseUsd(typed: string, example: string): number {
  const usd = parseNumber(typed.replace(/^\$/, '')) ?? 0;
  if (toNanos(usd) > 0 && usd <= MAX_USD) return usd;
  throw new UsageError(
    `The amount must be a plain number of US dollars, above 0 and at most ${MAX_USD}, as in \`${example}\`.`,
  );
}
