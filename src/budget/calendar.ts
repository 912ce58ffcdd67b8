import { DAY_MS } from '../lib/time.ts';
import { namedTimeZone } from '../lib/time-zone.ts';

export interface CalendarPeriod {
  /** `2026-12-25` for a day, `2026-12` for a month. */
  name: string;
  start: number;
  /** Exclusive. */
  end: number;
}

/** Days and months, which follow each other without gap or overlap. Instants are milliseconds since the epoch. */
export interface Calendar {
  zoneAt(at: number): string;
  day(at: number): CalendarPeriod;
  month(at: number): CalendarPeriod;
  /** When the zone's clocks first reach a reading, which is given as if it were UTC. */
  instantOf(reading: number): number;
  /** Such as `2026-12-26 00:00 Asia/Tokyo`. */
  describe(at: number): string;
}

/** Time zone look-ups are slow, and nearly every call falls in the same period as the one before. */
function cacheLastPeriod(periodAt: (at: number) => CalendarPeriod): (at: number) => CalendarPeriod {
  let last: CalendarPeriod | undefined;
  return (at) => {
    if (!last || at < last.start || at >= last.end) last = periodAt(at);
    return last;
  };
}

/** How far a zone's clocks are ahead of UTC at an instant. A format is costly, so it is the last resort. */
function createOffsetLookup(timeZone: string): (at: number) => number {
  if (timeZone === 'UTC') return () => 0;
  if (timeZone === namedTimeZone()) return (at) => -Math.trunc(new Date(at).getTimezoneOffset()) * 60_000;
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (at) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+\u2212-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

function createZoneClock(timeZone: string) {
  const offsetAt = createOffsetLookup(timeZone);
  const readingAt = (at: number) => at + offsetAt(at);
  return {
    timeZone,
    readingAt,
    // Around a change of the clocks a reading can come twice or never, so try the offsets on both sides of it.
    instantOf(reading: number): number {
      const candidates = [reading - offsetAt(reading - DAY_MS), reading - offsetAt(reading + DAY_MS)];
      return Math.min(...candidates.filter((at) => readingAt(at) >= reading));
    },
  };
}

/**
 * With `earlier`, another zone applies until one of its midnights. The day that starts then ends by the new zone's
 * clocks, so it is longer or shorter than usual, and no date comes twice.
 */
export function createCalendar(timeZone: string, earlier?: { zone: string; until: number }): Calendar {
  const after = createZoneClock(timeZone);
  const before = earlier ? createZoneClock(earlier.zone) : after;
  const changeAt = earlier?.until ?? -Infinity;
  const readingAtChange = earlier ? before.readingAt(changeAt) : -Infinity;
  const clocksAt = (at: number) => (at < changeAt ? before : after);

  function dateAt(at: number): Date {
    return new Date(at < changeAt ? before.readingAt(at) : Math.max(after.readingAt(at), readingAtChange));
  }

  function instantOf(reading: number): number {
    return reading <= readingAtChange ? before.instantOf(reading) : Math.max(after.instantOf(reading), changeAt);
  }

  return {
    zoneAt: (at) => clocksAt(at).timeZone,
    instantOf,
    day: cacheLastPeriod((at) => {
      const name = dateAt(at).toISOString().slice(0, 10);
      return { name, start: instantOf(Date.parse(name)), end: instantOf(Date.parse(name) + DAY_MS) };
    }),
    month: cacheLastPeriod((at) => {
      const date = dateAt(at);
      const first = (ahead: number) => instantOf(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + ahead));
      return { name: date.toISOString().slice(0, 7), start: first(0), end: first(1) };
    }),
    describe(at) {
      // A period's end is told in the zone that ends it.
      const { readingAt, timeZone: zone } = clocksAt(at - 1);
      return `${new Date(readingAt(at)).toISOString().slice(0, 16).replace('T', ' ')} ${zone}`;
    },
  };
}
