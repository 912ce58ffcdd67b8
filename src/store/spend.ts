// Reads the sums that tallies.ts keeps.
import type { Sql, SqlValue } from './engine.ts';
import type { Spend, SpendFilter, TierSpend } from './store.ts';
import { COLUMNS, EVERYONE, KIND, SPANS, SUMMED, toSlot } from './tallies.ts';

/** A part of a table: its name with a condition, and the condition's values. */
type TableRange = [from: string, ...values: SqlValue[]];

/** Covers a period with the longest spans that fit in it. */
function coverPeriod(since: number, until: number, [span, ...shorter] = SPANS): TableRange[] {
  if (span === undefined || since >= until) return [];
  const from = toSlot(since + span - 1, span);
  const to = toSlot(until, span);
  if (from >= to) return coverPeriod(since, until, shorter);
  const whole: TableRange = ['sums WHERE span = ? AND slot >= ? AND slot < ?', span, from, to];
  return [...coverPeriod(since, from, shorter), whole, ...coverPeriod(to, until, shorter)];
}

function sumOver<Row>(sql: Sql, parts: TableRange[], selected: string, grouped: string): Promise<Row[]> {
  const rows = parts.map(([from]) => `SELECT ${selected}, ${COLUMNS} FROM ${from}`).join(' UNION ALL ');
  const values = parts.flatMap(([, ...values]) => values);
  return sql.all(`SELECT ${grouped}, ${SUMMED} FROM (${rows}) AS parts GROUP BY ${grouped}`, ...values);
}

/** `since` and `until` fall between slots. */
export async function readSpendInSlots(sql: Sql, { since, until, key }: SpendFilter): Promise<Spend> {
  if (key === EVERYONE) return { byKind: [], byTime: [] };
  const ofKey = ([from, ...values]: TableRange): TableRange =>
    key === undefined ? [from, ...values] : [`${from} AND key = ?`, ...values, sql.name(key)];
  const unsummed = ofKey(['unsummed WHERE slot >= ? AND slot < ?', since, until]);
  const timeline: TableRange = [
    'timeline WHERE key = ? AND slot >= ? AND slot < ?',
    sql.name(key ?? EVERYONE),
    since,
    until,
  ];
  return {
    byKind: await sumOver(sql, [...coverPeriod(since, until).map(ofKey), unsummed], KIND, KIND),
    byTime: await sumOver(sql, [timeline, unsummed], 'slot AS at', 'at'),
  };
}

export function readSpendByTier(sql: Sql, { since, until, key }: SpendFilter): Promise<TierSpend[]> {
  const part = 'SELECT slot AS at, tier, cost, subscription_cost AS "subscriptionCost" FROM';
  const period = 'slot >= ? AND slot < ?';
  const keys = key === undefined ? [] : [sql.name(key)];
  return sql.all(
    `${part} timeline WHERE ${period} AND key = ?
     UNION ALL ${part} unsummed WHERE ${period} ${key === undefined ? '' : 'AND key = ?'}`,
    ...[since, until, keys[0] ?? EVERYONE],
    ...[since, until, ...keys],
  );
}
