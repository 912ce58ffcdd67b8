// Reports read sums instead of the records, so they stay quick and outlive pruning. A transaction only appends its
// tallies to `unsummed`. They are later added, many at a time, to two tables:
//   sums:      by kind, over spans of several lengths, so that any period is a few of them.
//   timeline:  by slot and tier, for each key and for everyone.

import { isOverhead, NO_USAGE, type RequestRecord } from '../core/record.ts';
import { DAY_MS } from '../lib/time.ts';
import { createRowWriter, type Sql, type SqlValue, type Transaction } from './engine.ts';
import type { SpendSums, Tally } from './store.ts';

/** Every time zone's midnight falls on a quarter of an hour, so whole slots add up to anyone's day. */
export const SLOT_MS = 15 * 60_000;
/** Longest first. Each divides the one before, and all are stored, so they never change. */
export const SPANS = [64 * DAY_MS, 8 * DAY_MS, DAY_MS, SLOT_MS];
/** The key under which the timeline has all requests. No client key can have this name. */
export const EVERYONE = '*';

export const KIND = 'key, tier, model, skill, workspace';
const COLUMN_BY_FIELD: Record<keyof SpendSums, string> = {
  cost: 'cost',
  subscriptionCost: 'subscription_cost',
  estimatedCost: 'estimated_cost',
  refusedCost: 'refused_cost',
  refusals: 'refusals',
  requests: 'requests',
  tierRequests: 'tier_requests',
  modelRequests: 'model_requests',
  input: 'input',
  output: 'output',
  cacheRead: 'cache_read',
  cacheWrite5m: 'cache_write_5m',
  cacheWrite1h: 'cache_write_1h',
};
const FIELDS = Object.keys(COLUMN_BY_FIELD) as (keyof SpendSums)[];
export const COLUMNS = Object.values(COLUMN_BY_FIELD).join(', ');
export const SUMMED = FIELDS.map((field) => `sum(${COLUMN_BY_FIELD[field]}) AS "${field}"`).join(', ');

const NO_ATTEMPT = { tier: null, model: '', outcome: '', cost: 0, estimated: false, usage: NO_USAGE };

export function toSlot(at: number, span = SLOT_MS): number {
  return Math.floor(at / span) * span;
}

/** Of overhead, only the cost is summed. Its tokens would distort the cache hit rate and the estimate for Fable alone. */
const UNCOUNTED = { refusals: 0, refusedCost: 0, requests: 0, tierRequests: 0, modelRequests: 0, ...NO_USAGE };

/** What each attempt adds to a report. A request with none still counts. */
export function toAttemptSums(record: RequestRecord): (SpendSums & Pick<Tally, 'tier' | 'model'>)[] {
  const attempts = record.attempts.length > 0 ? record.attempts : [NO_ATTEMPT];
  return attempts.map(({ tier, model, outcome, cost, estimated, usage }, index) => {
    const billed = record.subscription ? 0 : cost;
    const sums = {
      tier: tier ?? '',
      model,
      cost: billed,
      subscriptionCost: cost - billed,
      estimatedCost: estimated ? billed : 0,
      refusedCost: outcome === 'refused' ? billed : 0,
      refusals: Number(outcome === 'refused'),
      requests: Number(index === 0),
      tierRequests: Number(index === attempts.findIndex((other) => other.tier === tier)),
      modelRequests: Number(index === attempts.findIndex((other) => other.model === model)),
      ...usage,
    };
    return isOverhead(record) ? Object.assign(sums, UNCOUNTED) : sums;
  });
}

function toKind(sql: Sql, record: RequestRecord, { tier, model }: Pick<Tally, 'tier' | 'model'>) {
  const { key = '', skill, workspace } = record;
  return { key, tier, model: sql.name(model), skill: sql.name(skill ?? ''), workspace: sql.name(workspace ?? '') };
}

export function toTallies(sql: Sql, record: RequestRecord): Tally[] {
  return toAttemptSums(record).map((sums) => Object.assign(sums, toKind(sql, record, sums)));
}

const appendRows = createRowWriter(
  6 + FIELDS.length,
  (list) => `INSERT INTO unsummed (slot, ${KIND}, ${COLUMNS}) VALUES ${list}`,
);

/** The tallies of one transaction. Those of the same slot and kind share a row. */
function createTallyBuffer(sql: Sql) {
  const rows = new Map<string, { kind: SqlValue[]; amounts: number[] }>();
  return {
    add(kind: SqlValue[], sums: SpendSums, sign: number): void {
      const name = JSON.stringify(kind);
      const earlier = rows.get(name)?.amounts;
      rows.set(name, { kind, amounts: FIELDS.map((field, index) => (earlier?.[index] ?? 0) + sign * sums[field]) });
    },
    flush: () =>
      appendRows(
        sql,
        [...rows.values()].map(({ kind, amounts }) => kind.concat(amounts)),
      ),
  };
}

/** Adds a record to the sums, or with a sign of -1 takes it out again. */
export function countRecord(sql: Transaction, record: RequestRecord, sign: 1 | -1): void {
  for (const sums of toAttemptSums(record)) {
    const { key, tier, model, skill, workspace } = toKind(sql, record, sums);
    sql.buffer(createTallyBuffer).add([toSlot(record.at), key, tier, model, skill, workspace], sums, sign);
  }
}

/** Adds a batch of `unsummed` to a table. `selected` gives its key columns, and `grouped` those that vary. */
function buildRollUpQuery(table: string, columns: string, selected: string, grouped: string): string {
  const added = Object.values(COLUMN_BY_FIELD).map((column) => `${column} = ${table}.${column} + excluded.${column}`);
  return `INSERT INTO ${table} (${columns}, ${COLUMNS})
    SELECT ${selected}, ${SUMMED} FROM unsummed WHERE seq <= ? GROUP BY ${grouped}
    ON CONFLICT (${columns}) DO UPDATE SET ${added.join(', ')}`;
}

const ROLL_UP_QUERIES = [
  ...SPANS.map((span) => {
    const kind = `slot - slot % ${span}, ${KIND}`;
    return buildRollUpQuery('sums', `span, slot, ${KIND}`, `${span}, ${kind}`, kind);
  }),
  buildRollUpQuery('timeline', 'key, slot, tier', 'key, slot, tier', 'key, slot, tier'),
  buildRollUpQuery('timeline', 'key, slot, tier', `'${EVERYONE}', slot, tier`, 'slot, tier'),
];

/** Moves the oldest tallies into the sums, and returns how many. Call it under MONEY_LOCK. */
export async function rollUpTallies(sql: Sql, limit: number): Promise<number> {
  const [batch] = await sql.all<{ last: number | null }>(
    'SELECT max(seq) AS last FROM (SELECT seq FROM unsummed ORDER BY seq LIMIT ?) AS oldest',
    limit,
  );
  if (!batch?.last) return 0;
  for (const addition of ROLL_UP_QUERIES) await sql.run(addition, batch.last);
  return sql.run('DELETE FROM unsummed WHERE seq <= ?', batch.last);
}
