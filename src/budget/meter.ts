// Counts this process's own spend. The store cannot, since it adds up the spend of all processes that share it.
import { formatUsd, type Nanos, toUsd } from '../core/money.ts';
import { isOverhead, type RequestRecord } from '../core/record.ts';

export interface MeteredSpend {
  cost: Nanos;
  /** The part of the cost that is an estimate. */
  estimatedCost: Nanos;
  /** Requests that were sent to a model. */
  requests: number;
  /** A model with no tier is listed under its id. A request that fell back counts under each tier that it tried. */
  byTier: Map<string, { cost: Nanos; requests: number }>;
  /** A subscription covered the cost, which is at list prices. */
  subscription?: boolean;
  /** Why a cap last stopped an attempt or cut its answer short, if one has. */
  stopped?: string;
  /** Why the latest attempt failed, if it did. Side requests and overhead are left out. */
  failed?: string;
}

/** As in `about $0.42`. */
export function formatSpend(spent: MeteredSpend[]): string {
  const about = spent.some(({ estimatedCost }) => estimatedCost > 0) ? 'about ' : '';
  const covered = spent.some(({ subscription }) => subscription) ? ' at list prices, not billed' : '';
  return `${about}${formatUsd(toUsd(spent.reduce((sum, { cost }) => sum + cost, 0)))}${covered}`;
}

export function createMeter() {
  const total: MeteredSpend = { cost: 0, estimatedCost: 0, requests: 0, byTier: new Map() };
  return {
    /** Adds the record's last attempt. */
    count(record: RequestRecord): void {
      const { attempts } = record;
      const attempt = attempts.at(-1);
      if (!attempt) return;
      const earlier = attempts.slice(0, -1).filter(({ outcome }) => outcome !== 'blocked');
      const name = attempt.tier ?? attempt.model;
      const { cost = 0, requests = 0 } = total.byTier.get(name) ?? {};
      const counted = isOverhead(record) || earlier.some(({ tier, model }) => (tier ?? model) === name);
      total.byTier.set(name, { cost: cost + attempt.cost, requests: requests + (counted ? 0 : 1) });
      total.cost += attempt.cost;
      if (attempt.estimated) total.estimatedCost += attempt.cost;
      if (earlier.length === 0 && !isOverhead(record)) total.requests += 1;
      if (!isOverhead(record) && record.turn !== 'side') total.failed = attempt.error;
    },
    stop(message: string): void {
      total.stopped = message;
    },
    read: (): MeteredSpend => structuredClone(total),
  };
}
