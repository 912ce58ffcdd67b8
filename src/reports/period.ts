import type { Calendar } from '../budget/calendar.ts';
import { UsageError } from '../lib/errors.ts';
import { DAY_MS, HOUR_MS } from '../lib/time.ts';

const UNIT_MS: Record<string, number> = { m: 60_000, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };
const SPAN = /^(\d{1,6}(?:\.\d{1,6})?) ?([mhdw])$/;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(Z|[+-]\d\d:?\d\d)?)?$/i;

function parseInstant(text: string, calendar: Calendar): number {
  const [, date, time = '00:00', offset] = TIME.exec(text) ?? [];
  // Date.parse would read 30 February as a day in March.
  if (!date || new Date(date).getUTCDate() !== Number(date.slice(8))) return Number.NaN;
  const parsed = Date.parse(`${date}T${time}${offset ?? 'Z'}`);
  return offset || Number.isNaN(parsed) ? parsed : calendar.toInstant(parsed);
}

/** A span counts back from now. A date or time with no offset is in the calendar's zone. */
export function parseBound(bound: 'since' | 'until', text: string, calendar: Calendar, now: number): number {
  const [, count, unit = ''] = SPAN.exec(text.trim()) ?? [];
  const unitMs = UNIT_MS[unit];
  const at = unitMs ? now - Math.round(Number(count) * unitMs) : parseInstant(text.trim(), calendar);
  if (Number.isNaN(at)) {
    throw new UsageError(
      `Cannot report ${bound} ${JSON.stringify(text.slice(0, 60))}. Give a date (2026-12-01), a time ` +
        '(2026-12-01T09:00, with or without an offset) or a span (30m, 12h, 7d, 2w).',
    );
  }
  return Math.max(0, at);
}

/** The period that a report covers. A missing bound is the start or the end of today, and `until` is exclusive. */
export function parsePeriod(given: { since?: string; until?: string }, calendar: Calendar, now: number) {
  const today = calendar.day(now);
  const since = given.since === undefined ? today.start : parseBound('since', given.since, calendar, now);
  if (given.until === undefined) return { since, until: Math.max(since, today.end) };
  const until = parseBound('until', given.until, calendar, now);
  if (until > since) return { since, until };
  throw new UsageError(
    `The report would end at ${calendar.describe(until)}, which is not after its start at ` +
      `${calendar.describe(since)}. Give an earlier \`since\` or a later \`until\`.`,
  );
}
