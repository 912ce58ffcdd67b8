import type { ClientKey } from '../core/client-key.ts';
import type { Config } from '../core/config.ts';
import { TIERS, type Tier } from '../core/model.ts';
import { formatUsd, type Nanos, toUsd } from '../core/money.ts';
import type { Calendar } from './calendar.ts';

/** One limit over one period. */
export interface Cap {
  /** Its name in reports. */
  scope: string;
  /** Its name in a sentence. */
  title: string;
  /** The setting or command that sets it. */
  setting: string;
  /** The account in which the store counts its spend. These names are stored, so they must never change. */
  account: string;
  /** Absent when the cap is not set. Spend is counted anyway, in case the cap is set later. */
  limit?: Nanos;
  resetsAt?: number;
  /** The client key whose cap this is. */
  key?: string;
  conversation?: string;
}

/** Who spends, and when. */
export interface CapScope {
  at: number;
  tiers: readonly Tier[];
  key?: ClientKey;
  /** Clients choose conversation ids, so an id is unique only within one client key. */
  conversation?: { id: string; key?: string };
}

export type BudgetConfig = Config['budgets'];

function toKeyAccount(name: string, account: string): string {
  return `key/${encodeURIComponent(name)}/${account}`;
}

export function toOwnAccount(scope: 'run' | 'trial', id: string): string {
  return `${scope}/${id}`;
}

/** The title of the cap with this scope. A stopped request's record has it in `stoppedBy`. */
export function toCapTitle(scope: string, key?: string | null): string {
  if (scope.startsWith('key:')) return `${scope.slice('key:'.length)} budget of the key ${key}`;
  if (scope.startsWith('tier:')) return `daily budget for the ${scope.slice('tier:'.length)} tier`;
  if (scope === 'loop') return "daily budget of this workspace's loop";
  return scope === 'daily' || scope === 'monthly' ? `${scope} budget` : `budget for this ${scope}`;
}

export function getDailyCap(budgets: BudgetConfig, calendar: Calendar, at: number): Cap {
  const day = calendar.day(at);
  return {
    scope: 'daily',
    title: toCapTitle('daily'),
    setting: 'budgets.dailyUsd',
    account: `daily/${day.name}`,
    limit: budgets.daily,
    resetsAt: day.end,
  };
}

export function listKeyCaps(key: ClientKey, calendar: Calendar, at: number): Cap[] {
  const periods = [
    ['daily', calendar.day(at)],
    ['monthly', calendar.month(at)],
  ] as const;
  return periods.map(([span, period]) => ({
    scope: `key:${span}`,
    title: toCapTitle(`key:${span}`, key.name),
    setting: `tiergate keys set ${key.name} --${span}-usd`,
    account: toKeyAccount(key.name, `${span}/${period.name}`),
    limit: key[span],
    resetsAt: period.end,
    key: key.name,
  }));
}

/** Every cap that applies. */
export function listCaps(budgets: BudgetConfig, calendar: Calendar, { at, tiers, key, conversation }: CapScope): Cap[] {
  const day = calendar.day(at);
  const month = calendar.month(at);
  const caps: Cap[] = [
    getDailyCap(budgets, calendar, at),
    {
      scope: 'monthly',
      title: toCapTitle('monthly'),
      setting: 'budgets.monthlyUsd',
      account: `monthly/${month.name}`,
      limit: budgets.monthly,
      resetsAt: month.end,
    },
    ...tiers.map((tier) => ({
      scope: `tier:${tier}`,
      title: toCapTitle(`tier:${tier}`),
      setting: `budgets.tierDailyUsd.${tier}`,
      account: `tier/${tier}/${day.name}`,
      limit: budgets.tierDaily[tier],
      resetsAt: day.end,
    })),
  ];
  if (key) caps.push(...listKeyCaps(key, calendar, at));
  if (conversation) {
    const account = `conversation/${conversation.id}`;
    caps.push({
      scope: 'conversation',
      title: toCapTitle('conversation'),
      setting: 'budgets.conversationUsd',
      account: conversation.key === undefined ? account : toKeyAccount(conversation.key, account),
      limit: budgets.conversation,
      key: conversation.key,
      conversation: conversation.id,
    });
  }
  for (const scope of ['run', 'trial'] as const) {
    if (!budgets[scope]) continue;
    const { id, limit } = budgets[scope];
    caps.push({ scope, title: toCapTitle(scope), setting: '--budget', account: toOwnAccount(scope, id), limit });
  }
  if (budgets.loop) {
    caps.push({
      scope: 'loop',
      title: toCapTitle('loop'),
      setting: 'dailyUsd in .tiergate/loop.yaml',
      account: `loop/${budgets.loop.id}/${day.name}`,
      limit: budgets.loop.daily,
      resetsAt: day.end,
    });
  }
  return caps;
}

/** The caps that are set, as in `$50.00 a day, $10.00 a day on fable`. */
export function describeLimits({
  run,
  daily,
  monthly,
  conversation,
  tierDaily,
}: Omit<Config['budgets'], 'timezone'>): string {
  const caps = [
    [run?.limit, 'this run'],
    [daily, 'a day'],
    [monthly, 'a month'],
    [conversation, 'a conversation'],
    ...TIERS.map((tier) => [tierDaily[tier], `a day on ${tier}`] as const),
  ] as const;
  const set = caps.flatMap(([cap, period]) => (cap === undefined ? [] : [`${formatUsd(toUsd(cap))} ${period}`]));
  return set.join(', ') || 'none';
}
