// How the person's turns ended, by tier, rule and week.
import type { Calendar } from '../budget/calendar.ts';
import { isTier, TIERS, type Tier } from '../core/model.ts';
import { toUsd } from '../core/money.ts';
import { INTENTS, type Intent } from '../core/turn.ts';
import { type Interval, ratioInterval, wilsonInterval } from '../lib/statistics.ts';
import { DAY_MS } from '../lib/time.ts';
import type { SpendFilter, Store, TurnGroup } from '../store/store.ts';
import { type ReportSources, requireKey } from './cost.ts';
import { sumSpend, toMonday } from './groups.ts';
import { parsePeriod } from './period.ts';

const DEFAULT_SINCE = '30d';
/** With fewer, an interval can be more than 40 points wide. */
const MIN_TURNS = 20;
/** A rule is suggested after this many overrides, if they are also most of the turns of their kind. */
const MIN_OVERRIDES = 5;

export interface TurnRate {
  count: number;
  of: number;
  /** The share and its 95% interval. Null when there are too few turns to tell. */
  estimate: ({ value: number } & Interval) | null;
}

export interface TurnOutcomes {
  turns: number;
  /** At list prices, whether billed or covered by a subscription. */
  usd: number;
  /** Of the turns that edited what a test could check. */
  verified: TurnRate;
  /** What those turns cost, the unverified included, for each verified one. Null when there are too few to tell. */
  usdPerVerified: TurnRate['estimate'];
  escalated: TurnRate;
  overridden: TurnRate;
  stillWrong: TurnRate;
  refused: TurnRate;
}

export type OutcomeRow = { name: string | null } & TurnOutcomes;

export interface SuggestedRule {
  intent: Intent;
  tier: Tier;
  /** The person chose the tier for `count` of the turns that began such work. */
  count: number;
  of: number;
  /** An entry for `routing.extraRules`, in YAML. */
  rule: string;
}

export interface OutcomeReport {
  since: string;
  /** Exclusive. */
  until: string;
  timezone: string;
  key: string | null;
  /** The fewest turns from which a share is estimated. */
  minTurns: number;
  total: TurnOutcomes;
  /** The turns that are neither verified nor unverified, by cause. */
  unjudged: { noEdits: number; untestable: number; noEvidence: number };
  /** By where each turn began. */
  byTier: OutcomeRow[];
  byRule: OutcomeRow[];
  /** Each is named by its Monday. */
  byWeek: OutcomeRow[];
  suggestions: SuggestedRule[];
  /** The requests in the period from a release that did not keep turns. They are in none of the figures. */
  olderRequests: number;
}

interface OutcomeSources extends Omit<ReportSources, 'catalogue'> {
  /** The rule that sends such work to a tier. Undefined if it would change nothing. */
  writeRule(intent: Intent, tier: Tier): string | undefined;
}

type WeekGroup = TurnGroup & { week: string };
type SummedField = { [Field in keyof TurnGroup]: TurnGroup[Field] extends number ? Field : never }[keyof TurnGroup];

async function readWeeks(store: Store, { since, until, key }: SpendFilter, calendar: Calendar): Promise<WeekGroup[]> {
  const found: WeekGroup[] = [];
  for (let at: number | undefined = since; at !== undefined && at < until; ) {
    const week = toMonday(calendar.day(at).name);
    const weekEnd = calendar.toInstant(Date.parse(week) + 7 * DAY_MS);
    const part = await store.turnGroups({ since: at, until: Math.min(until, weekEnd), key });
    for (const group of part.groups) found.push(Object.assign(group, { week }));
    at = part.next;
  }
  return found;
}

function sumField(groups: TurnGroup[], field: SummedField): number {
  return groups.reduce((sum, group) => sum + group[field], 0);
}

function toRate(count: number, of: number): TurnRate {
  return { count, of, estimate: of < MIN_TURNS ? null : { value: count / of, ...wilsonInterval(count, of) } };
}

function estimateUsdPerVerified(judged: TurnGroup[], verified: TurnGroup[]): TurnRate['estimate'] {
  const successes = sumField(verified, 'turns');
  // The interval rests on the number of verified turns, since that is what the cost is divided by.
  if (successes < MIN_TURNS) return null;
  const sum = sumField(judged, 'cost');
  const { low, high } = ratioInterval({
    trials: sumField(judged, 'turns'),
    successes,
    sum,
    sumOfSquares: sumField(judged, 'squaredCost'),
    sumOfSuccesses: sumField(verified, 'cost'),
  });
  return { value: toUsd(Math.round(sum / successes)), low: toUsd(Math.round(low)), high: toUsd(Math.round(high)) };
}

function sumOutcomes(groups: TurnGroup[]): TurnOutcomes {
  const turns = sumField(groups, 'turns');
  const judged = groups.filter(({ edited, work }) => edited && work !== 'untestable');
  const verified = judged.filter(({ work }) => work === 'verified');
  const rateOf = (field: SummedField) => toRate(sumField(groups, field), turns);
  return {
    turns,
    usd: toUsd(sumField(groups, 'cost')),
    verified: toRate(sumField(verified, 'turns'), sumField(judged, 'turns')),
    usdPerVerified: estimateUsdPerVerified(judged, verified),
    escalated: rateOf('escalated'),
    overridden: rateOf('overridden'),
    stillWrong: rateOf('stillWrong'),
    refused: rateOf('refused'),
  };
}

function listRows(groups: WeekGroup[], by: 'tier' | 'rule' | 'week'): OutcomeRow[] {
  const members = new Map<string, WeekGroup[]>();
  for (const group of groups) {
    if (!members.has(group[by])) members.set(group[by], []);
    members.get(group[by])?.push(group);
  }
  return [...members].map(([name, alike]) => ({ name: name || null, ...sumOutcomes(alike) }));
}

function countTurns(groups: TurnGroup[], matches: (group: TurnGroup) => unknown): number {
  return sumField(groups.filter(matches), 'turns');
}

function suggestRules(groups: TurnGroup[], writeRule: OutcomeSources['writeRule']): SuggestedRule[] {
  return INTENTS.flatMap((intent) => {
    const alike = groups.filter((group) => group.intent === intent);
    const of = sumField(alike, 'turns');
    return TIERS.flatMap((tier) => {
      const count = countTurns(alike, ({ wanted }) => wanted === tier);
      const rule = count >= MIN_OVERRIDES && count > of / 2 && writeRule(intent, tier);
      return rule ? { intent, tier, count, of, rule } : [];
    });
  });
}

async function countOlderRequests(store: Store, filter: SpendFilter): Promise<number> {
  const until = Math.min(filter.until, await store.turnsStart());
  return until > filter.since ? sumSpend((await store.spend({ ...filter, until })).byKind).requests : 0;
}

export async function buildOutcomeReport(
  { store, budget, writeRule, now = Date.now }: OutcomeSources,
  options: { since?: string; until?: string; key?: string } = {},
): Promise<OutcomeReport> {
  const calendar = await budget.calendar();
  const period = parsePeriod({ since: options.since ?? DEFAULT_SINCE, until: options.until }, calendar, now());
  await requireKey(store, options.key);
  const filter = { ...period, key: options.key };
  const groups = await readWeeks(store, filter, calendar);
  const rank = ({ name }: OutcomeRow) => (isTier(name) ? TIERS.indexOf(name) : TIERS.length);
  return {
    since: new Date(period.since).toISOString(),
    until: new Date(period.until).toISOString(),
    timezone: calendar.zoneAt(now()),
    key: options.key ?? null,
    minTurns: MIN_TURNS,
    total: sumOutcomes(groups),
    unjudged: {
      noEdits: countTurns(groups, ({ edited, work }) => !edited && work),
      untestable: countTurns(groups, ({ edited, work }) => edited && work === 'untestable'),
      noEvidence: countTurns(groups, ({ work }) => !work),
    },
    byTier: listRows(groups, 'tier').sort((a, b) => rank(a) - rank(b)),
    byRule: listRows(groups, 'rule').sort((a, b) => b.turns - a.turns || b.usd - a.usd),
    byWeek: listRows(groups, 'week'),
    suggestions: suggestRules(groups, writeRule),
    olderRequests: await countOlderRequests(store, filter),
  };
}
