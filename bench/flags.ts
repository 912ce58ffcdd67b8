import { UsageError } from '../src/lib/errors.ts';

export function wholeNumber(flag: string, text: string, most: number): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new UsageError(`--${flag} takes a whole number from 1 to ${most}.`);
}
