import { DAY_MS } from '../lib/time.ts';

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
  /** The first instant at which the zone's wall clock shows `wallTime`, which is given as if it were UTC. */
  toInstant(wallTime: number): number;
  /** Such as `2026-12-26 00:00 Asia/Tokyo`. */
  describe(at: number): string;
}

/** Time zone look-ups are slow, and nearly every call falls in the same period as the one before. */
function cacheLastPeriod(findPeriod: (at: number) => CalendarPeriod): (at: number) => CalendarPeriod {
  let last: CalendarPeriod | undefined;
  return (at) => {
    if (!last || at < last.start || at >= last.end) last = findPeriod(at);
    return last;
  };
}

/** How far a zone's clocks are ahead of UTC at an instant. */
function createOffsetLookup(timeZone: string): (at: number) => number {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  return (at) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+\u2212-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
    return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  };
}

function createZoneClock(timeZone: string) {
  const getOffset = createOffsetLookup(timeZone);
  const toWallTime = (at: number) => at + getOffset(at);
  return {
    timeZone,
    toWallTime,
    // Around a daylight-saving change a wall time can occur twice or never, so try the offsets on both sides.
    toInstant(wallTime: number): number {
      const candidates = [wallTime - getOffset(wallTime - DAY_MS), wallTime - getOffset(wallTime + DAY_MS)];
      return Math.min(...candidates.filter((at) => toWallTime(at) >= wallTime));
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
  const wallTimeAtChange = earlier ? before.toWallTime(changeAt) : -Infinity;
  const getClock = (at: number) => (at < changeAt ? before : after);

  function getWallDate(at: number): Date {
    return new Date(at < changeAt ? before.toWallTime(at) : Math.max(after.toWallTime(at), wallTimeAtChange));
  }

  function toInstant(wallTime: number): number {
    return wallTime <= wallTimeAtChange ? before.toInstant(wallTime) : Math.max(after.toInstant(wallTime), changeAt);
  }

  return {
    zoneAt: (at) => getClock(at).timeZone,
    toInstant,
    day: cacheLastPeriod((at) => {
      const name = getWallDate(at).toISOString().slice(0, 10);
      return { name, start: toInstant(Date.parse(name)), end: toInstant(Date.parse(name) + DAY_MS) };
    }),
    month: cacheLastPeriod((at) => {
      const date = getWallDate(at);
      const first = (ahead: number) => toInstant(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + ahead));
      return { name: date.toISOString().slice(0, 7), start: first(0), end: first(1) };
    }),
    describe(at) {
      // The end of a period is shown in the zone that applied during that period.
      const { toWallTime, timeZone: zone } = getClock(at - 1);
      return `${new Date(toWallTime(at)).toISOString().slice(0, 16).replace('T', ' ')} ${zone}`;
    },
  };
}
