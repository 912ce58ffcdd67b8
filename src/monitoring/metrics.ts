// The Prometheus metrics. Their names and labels are public: docs/reference/monitoring.md lists them.
import Counter from 'prom-client/lib/counter.js';
import Gauge from 'prom-client/lib/gauge.js';
import Histogram from 'prom-client/lib/histogram.js';
import Registry from 'prom-client/lib/registry.js';
import type { BudgetStatus } from '../budget/budget.ts';
import type { Catalogue } from '../core/config.ts';
import { toUsd } from '../core/money.ts';
import { getFinalTier, KEEP_WARM, type RequestRecord } from '../core/record.ts';
import { VERSION } from '../lib/package.ts';
import { getOverheadMs, type TimedAttempt, type Timeline } from './timeline.ts';

// Label values are bounded, whatever clients and upstreams send.
const NONE = 'none';
/** No key can have this name. */
const OTHER = '(other)';

/** The first `limit` plain names keep their own label value, and all later ones share one. */
export function createBoundedLabel(limit: number): (name?: string | null) => string {
  const seen = new Set<string>();
  return (name) => {
    if (!name) return NONE;
    if (seen.size < limit && /^[\w.-]{1,40}$/.test(name)) seen.add(name);
    return seen.has(name) ? name : OTHER;
  };
}

/** A client can name a model that is not listed: any at all in forwarding mode, and else a newer Claude. */
function toModelLabel({ models }: Catalogue, id: string): string {
  return models.has(id) ? id : OTHER;
}

/** A stage is the caller's own word. Any other skill on a record is one of the library's. */
function toSkillLabel({ stage, skill }: RequestRecord): string {
  return stage ? 'workflow' : (skill ?? NONE);
}

const MODEL_BUCKETS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640];
const OVERHEAD_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5];
const TOKEN_KINDS = [
  ['input', 'input'],
  ['output', 'output'],
  ['cacheRead', 'cache_read'],
  ['cacheWrite5m', 'cache_write_5m'],
  ['cacheWrite1h', 'cache_write_1h'],
] as const;

/** What is looked up for each scrape. */
export interface GaugeValues {
  /** Undefined when the store cannot be read. */
  budgets?: BudgetStatus[];
  /** Today's, by tier. Those calls never pass through a proxy, so no counter sees them. */
  subscriptionUsd?: Record<string, number>;
  inFlight: number;
  openBreakers: number;
}

export interface Metrics {
  contentType: string;
  count(ended: Timeline): void;
  exposition(present: GaugeValues): Promise<string>;
}

function createCounters(registry: InstanceType<typeof Registry>) {
  const registers = [registry];
  const counter = (name: string, help: string, ...labelNames: string[]) =>
    new Counter({ name: `tiergate_${name}_total`, help, labelNames, registers });
  const seconds = (name: string, help: string, buckets: number[], label: string) =>
    new Histogram({ name: `tiergate_${name}_seconds`, help, buckets, labelNames: [label], registers });
  return {
    requests: counter('requests', 'Requests that were routed.', 'dialect', 'rule', 'skill', 'tier', 'outcome'),
    turnedAway: counter('turned_away', 'Requests that ended in an error before any attempt.', 'status', 'code'),
    refreshes: counter('cache_refreshes', 'Calls that only keep a prompt cache warm.', 'tier', 'outcome'),
    attempts: counter('attempts', 'Calls to a model.', 'tier', 'model', 'outcome'),
    tokens: counter('tokens', 'Tokens used. The kinds do not overlap.', 'tier', 'model', 'kind'),
    cost: counter('cost_usd', 'What the attempts cost, in US dollars.', 'tier', 'model', 'estimated'),
    keyCost: counter('key_cost_usd', 'The same cost, by the name of the client key.', 'key'),
    refusals: counter('refusals', 'Attempts that a model refused.', 'tier', 'category'),
    fallbacks: counter('fallbacks', 'Fallbacks from one model to another.', 'reason', 'from', 'to'),
    duration: seconds('request_duration', "From a request's arrival to its end.", MODEL_BUCKETS, 'tier'),
    firstContent: seconds('first_content', 'From the arrival of a stream to its first content.', MODEL_BUCKETS, 'tier'),
    overhead: seconds(
      'overhead',
      'Time not spent waiting on an upstream, a budget or the client.',
      OVERHEAD_BUCKETS,
      'dialect',
    ),
  };
}

/** A registry of its own for each scrape, so that a cap which cannot be read is absent and never stale. */
function renderGauges({ budgets, subscriptionUsd = {}, inFlight, openBreakers }: GaugeValues): Promise<string> {
  const registry = new Registry();
  const registers = [registry];
  const gauge = (name: string, help: string, ...labelNames: string[]) =>
    new Gauge({ name, help, labelNames, registers });

  const limit = gauge('tiergate_budget_limit_usd', 'A cap, with what has been added to it today.', 'scope');
  const spent = gauge('tiergate_budget_spent_usd', 'What all instances have spent of a cap.', 'scope');
  const held = gauge('tiergate_budget_held_usd', 'What is held against a cap for attempts in flight.', 'scope');
  for (const { scope, limitUsd, spentUsd, heldUsd } of budgets ?? []) {
    limit.set({ scope }, limitUsd);
    spent.set({ scope }, spentUsd);
    held.set({ scope }, heldUsd);
  }
  const covered = gauge(
    'tiergate_subscription_usd',
    'What a subscription covered today: list prices, not billed.',
    'tier',
  );
  for (const [tier, usd] of Object.entries(subscriptionUsd)) covered.set({ tier }, usd);
  gauge('tiergate_store_up', 'Whether the store could be read.').set(budgets ? 1 : 0);
  gauge('tiergate_requests_in_flight', 'Requests for a model that are under way.').set(inFlight);
  gauge('tiergate_resting', 'Models and providers whose circuit breaker is open.').set(openBreakers);
  gauge('tiergate_build_info', 'Always 1.', 'version').set({ version: VERSION }, 1);

  const { user, system } = process.cpuUsage();
  new Counter({ name: 'process_cpu_seconds_total', help: 'User and system time.', registers }).inc(
    (user + system) / 1e6,
  );
  gauge('process_resident_memory_bytes', 'Resident memory.').set(process.memoryUsage.rss());
  gauge('process_start_time_seconds', 'When the process started, since the epoch.').set(performance.timeOrigin / 1000);
  return registry.metrics();
}

export function createMetrics(currentCatalogue: () => Catalogue): Metrics {
  const registry = new Registry();
  const counts = createCounters(registry);
  const [keyLabel, categoryLabel, codeLabel] = [
    createBoundedLabel(200),
    createBoundedLabel(20),
    createBoundedLabel(20),
  ];

  function countAttempt(attempt: TimedAttempt, key?: string): void {
    const { outcome, usage } = attempt;
    const tier = attempt.tier ?? NONE;
    const model = toModelLabel(currentCatalogue(), attempt.model);
    // An upstream's figures can be absurd, and a counter throws at infinity.
    const add = (counter: typeof counts.cost, labels: Record<string, string>, amount: number) =>
      Number.isFinite(amount) && counter.inc(labels, amount);
    counts.attempts.inc({ tier, model, outcome });
    for (const [field, kind] of TOKEN_KINDS) add(counts.tokens, { tier, model, kind }, usage[field]);
    add(counts.cost, { tier, model, estimated: String(attempt.estimated) }, toUsd(attempt.cost));
    add(counts.keyCost, { key: keyLabel(key) }, toUsd(attempt.cost));
    if (outcome === 'refused') counts.refusals.inc({ tier, category: categoryLabel(attempt.refusalCategory) });
  }

  function count(timeline: Timeline): void {
    const { record, turnedAway, endMs, firstContentMs } = timeline;
    for (const attempt of timeline.attempts) countAttempt(attempt, record?.key);
    for (const { reason, from = NONE, to = NONE } of timeline.fallbacks) counts.fallbacks.inc({ reason, from, to });
    if (turnedAway) counts.turnedAway.inc({ status: turnedAway.status, code: codeLabel(turnedAway.code) });
    if (turnedAway || !record) return;

    const { dialect, rule, outcome } = record;
    const tier = getFinalTier(record) ?? NONE;
    if (rule === KEEP_WARM) {
      counts.refreshes.inc({ tier, outcome });
      return;
    }
    counts.requests.inc({ dialect, rule, skill: toSkillLabel(record), tier, outcome });
    counts.duration.observe({ tier }, endMs / 1000);
    counts.overhead.observe({ dialect }, getOverheadMs(timeline) / 1000);
    // A reply's only content may be a tool call, which is kept back until the end.
    if (timeline.stream && (firstContentMs !== undefined || outcome === 'ok')) {
      counts.firstContent.observe({ tier }, (firstContentMs ?? endMs) / 1000);
    }
  }

  return {
    contentType: registry.contentType,
    count,
    exposition: async (present) => `${await registry.metrics()}\n${await renderGauges(present)}`,
  };
}
