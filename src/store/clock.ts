// The time that is used for expiry. A clock that wrongly jumps ahead looks just like a machine that was switched off,
// so a gap between two uses of the store counts only after the clock has run on from there for some days.
import { DAY_MS, HOUR_MS } from '../lib/time.ts';
import type { Sql } from './engine.ts';
import { readSharedValue, writeSharedValue } from './shared-values.ts';

/** A running process reads the clock every hour. */
const MAX_STEP_MS = 2 * HOUR_MS;
const CONFIRMATION_MS = 3 * DAY_MS;
/** A smaller step is not saved, so that most short commands write nothing. */
const MIN_STEP_MS = 60_000;

interface ClockHistory {
  /** The clock's last reading. */
  seen: number;
  /** The gaps that do not count yet, oldest first. */
  gaps: { from: number; to: number }[];
}

function isRecent(history: ClockHistory | undefined, now: number): boolean {
  return history !== undefined && Math.abs(now - history.seen) < MIN_STEP_MS;
}

function addReading({ seen, gaps }: ClockHistory, now: number): ClockHistory {
  const all = now - seen > MAX_STEP_MS ? [...gaps, { from: seen, to: now }] : gaps;
  // Only an earlier reading confirms a gap, so that a second jump cannot confirm the first.
  const unconfirmed = all.filter(({ to }) => Math.min(seen, now) - to < CONFIRMATION_MS);
  // If the clock has been set back, the part of each gap that is now in the future is removed.
  const past = unconfirmed.map(({ from, to }) => ({ from, to: Math.min(to, now) }));
  return { seen: now, gaps: past.filter(({ from, to }) => to - from > MAX_STEP_MS) };
}

/** For a store from before the readings were kept. Memory does not say when it was written, so it counts as long ago. */
async function findLastUse(sql: Sql): Promise<number | undefined> {
  const [row] = await sql.all<{ at: number | null }>(
    `SELECT max(at) AS at FROM (
       SELECT max(at) AS at FROM requests UNION ALL SELECT max(at) FROM work
       UNION ALL SELECT max(at) FROM journal WHERE at < ${Number.MAX_SAFE_INTEGER}
       UNION ALL SELECT 0 WHERE EXISTS (SELECT 1 FROM memory)
     ) AS uses`,
  );
  return row?.at ?? undefined;
}

export async function hasRecentReading(sql: Sql, now: number): Promise<boolean> {
  return isRecent(await readSharedValue<ClockHistory>(sql, 'clock'), now);
}

/** Records a reading of the clock, and returns the latest time that has certainly been reached. */
export async function confirmTime(sql: Sql, now: number): Promise<number> {
  const stored = await readSharedValue<ClockHistory>(sql, 'clock');
  const history = addReading(stored ?? { seen: (await findLastUse(sql)) ?? now, gaps: [] }, now);
  if (!isRecent(stored, now)) await writeSharedValue(sql, 'clock', history);
  return history.gaps[0]?.from ?? now;
}
