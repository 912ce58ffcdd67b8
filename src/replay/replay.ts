// Prices recorded requests as they were, under each profile, and on each tier's model alone.
import type { RecordedRequest, RecordedThread } from '../agents/shared/transcripts.ts';
import { sumUsage } from '../budget/price.ts';
import { withRoutingProfile } from '../config/profile.ts';
import type { Config } from '../core/config.ts';
import type { Model, Tier } from '../core/model.ts';
import { toUsd } from '../core/money.ts';
import { NO_USAGE, sumPromptTokens, type Usage } from '../core/record.ts';
import { PROFILES, type Profile } from '../core/rule.ts';
import { loadRunners } from '../evidence/shell/read.ts';
import { UsageError } from '../lib/errors.ts';
import { advanceCaches, type ThreadCaches, useCache } from '../reports/cache-model.ts';
import { loadRouter } from '../routing/router.ts';
import type { NamedReader } from './files.ts';
import { createHistoryReader } from './history.ts';
import { createProfileReplay, type ProfileTotals } from './profile.ts';
import {
  createRecordedPricer,
  findRecordedModel,
  keepsRecordedModel,
  priceOnModel,
  toRecordedBill,
} from './recorded.ts';

export const SINGLE_TIERS = ['fable', 'opus', 'sonnet'] as const satisfies Tier[];
type SingleTier = (typeof SINGLE_TIERS)[number];

export interface ReplayReport {
  sessions: number;
  requests: number;
  /** The times of the first request and the last. */
  first: string | null;
  last: string | null;
  usd: Record<'recorded' | Profile | SingleTier, number>;
  tokens: Usage;
  /** The part of the recorded cost that went on caches that had expired. */
  expiredCacheUsd: number;
  /** The number of requests of each. */
  agents: Record<string, number>;
  /** Those that were recorded with no tokens, and so are left out. */
  uncountedReplies: number;
  /** The recorded cost of each model that has no listed price. */
  estimatedUsd: Record<string, number>;
  profiles: Record<Profile, Omit<ProfileTotals, 'cost' | 'refreshCost'> & { keepWarmUsd: number }>;
}

export interface TranscriptReplay {
  /** Takes the requests of one file. `onRequest` is called after each. */
  add(reader: NamedReader, requests: Iterable<RecordedRequest>, onRequest: (counted: number) => void): void;
  report(): ReplayReport;
}

function toRecord<Key extends string, Value>(keys: readonly Key[], toValue: (key: Key) => Value): Record<Key, Value> {
  return Object.fromEntries(keys.map((key) => [key, toValue(key)])) as Record<Key, Value>;
}

function findTierModel({ catalogue }: Config, tier: Tier): Model {
  const model = catalogue.tiers[tier];
  if (model) return model;
  throw new UsageError(`There is nothing to compare with, as the ${tier} tier has no model. Set tiers.${tier}.`);
}

/** Preview mode lets routing choose a model whose provider has no key here. */
function loadProfileRouter(config: Config, profile: Profile) {
  return loadRouter({ ...withRoutingProfile(config, profile), mode: 'preview' });
}

/** Requests before `since` are not counted, but still decide what is cached and how later ones are routed. */
export async function startReplay(config: Config, since: number): Promise<TranscriptReplay> {
  const { catalogue } = config;
  const tierModels = toRecord(SINGLE_TIERS, (tier) => findTierModel(config, tier));
  const routers = toRecord(PROFILES, (profile) => loadProfileRouter(config, profile));
  const runners = await loadRunners(config.evidence.runners);
  const recordedModels = new Map<string, Model>();
  /** Also those before `since`, whose copies may have later times. */
  const seen = new Set<string>();
  let counted = 0;
  const sessions = new Set<string>();
  const agents: Record<string, number> = {};
  const estimated = new Map<string, number>();
  const costs = toRecord(['recorded', 'expired', ...SINGLE_TIERS], () => 0);
  const totals = toRecord(
    PROFILES,
    (): ProfileTotals => ({ cost: 0, refreshCost: 0, requests: {}, decisions: {}, unserved: 0 }),
  );
  let tokens = NO_USAGE;
  let uncountedReplies = 0;
  let [first, last] = [Infinity, -Infinity];

  function findModel(name: string): Model {
    const model = recordedModels.get(name) ?? findRecordedModel(catalogue, name, tierModels.sonnet);
    recordedModels.set(name, model);
    return model;
  }

  function startThread({ agent, userAgent }: NamedReader, thread: RecordedThread) {
    const priceRecorded = createRecordedPricer(catalogue);
    const readRequest = createHistoryReader({ config, runners }, userAgent, thread);
    const profiles = toRecord(PROFILES, (profile) => createProfileReplay(routers[profile]));
    /** Any one model would have had the same cache. */
    const alone: ThreadCaches = { byModel: {} };

    /** A call that failed is recorded with no tokens, and the next one sends its messages again. */
    let failed: RecordedRequest | undefined;

    function add(next: RecordedRequest): void {
      const followsCompaction = next.followsCompaction || failed?.followsCompaction;
      const request = failed ? { ...next, followsCompaction, added: [...failed.added, ...next.added] } : next;
      const { id, sentAt } = request;
      const bill = toRecordedBill(request);
      const used = sumUsage(bill.charges.map(({ usage }) => usage));
      failed = sumPromptTokens(used) + used.output === 0 ? request : undefined;
      if (failed) {
        if (request.answer.length > 0 && sentAt >= since) uncountedReplies++;
        return;
      }
      const recorded = priceRecorded(request, findModel(request.model), bill);
      const read = readRequest(request, recorded.shape.tokens);
      const isCounted = sentAt >= since && !seen.has(id);
      seen.add(id);
      if (sentAt >= since) sessions.add(`${agent} ${thread.session}`);
      for (const name of PROFILES) profiles[name].add(request, recorded, read, isCounted ? totals[name] : undefined);
      advanceCaches(alone, request, recorded.shape);
      const use = { model: tierModels.opus, isUsualModel: true, leastRead: recorded.shape.seenTokens };
      const usage = useCache(alone, request, recorded, use);
      if (!isCounted) return;

      counted++;
      const isKept = keepsRecordedModel(request, recorded.model);
      for (const tier of SINGLE_TIERS)
        costs[tier] += isKept ? recorded.cost : priceOnModel(catalogue, recorded, tierModels[tier], usage, sentAt);
      costs.recorded += recorded.cost;
      costs.expired += recorded.expiredCost;
      if (!recorded.model.priceKnown) estimated.set(request.model, (estimated.get(request.model) ?? 0) + recorded.cost);
      tokens = sumUsage([tokens, used]);
      agents[agent] = (agents[agent] ?? 0) + 1;
      [first, last] = [Math.min(first, sentAt), Math.max(last, sentAt)];
    }

    function end(): void {
      for (const profile of Object.values(profiles)) profile.end();
    }
    return { add, end };
  }

  return {
    add(reader, requests, onRequest) {
      // A database holds any number of sessions, one after the other. Only a session's subagents are interleaved.
      const threads = new Map<RecordedThread, ReturnType<typeof startThread>>();
      function endThreads(keptSession?: string): void {
        for (const [thread, { end }] of threads) if (thread.session !== keptSession && threads.delete(thread)) end();
      }
      try {
        for (const request of requests) {
          let thread = threads.get(request.thread);
          if (!thread) {
            if (!request.thread.subagent) endThreads(request.thread.session);
            thread = startThread(reader, request.thread);
            threads.set(request.thread, thread);
          }
          thread.add(request);
          onRequest(counted);
        }
      } finally {
        endThreads();
      }
    },
    report: () => ({
      sessions: sessions.size,
      requests: counted,
      first: new Date(first).toJSON(),
      last: new Date(last).toJSON(),
      usd: {
        recorded: toUsd(costs.recorded),
        ...toRecord(PROFILES, (profile) => toUsd(totals[profile].cost)),
        ...toRecord(SINGLE_TIERS, (tier) => toUsd(costs[tier])),
      },
      tokens,
      expiredCacheUsd: toUsd(costs.expired),
      agents,
      uncountedReplies,
      estimatedUsd: Object.fromEntries([...estimated].map(([model, cost]) => [model, toUsd(cost)])),
      profiles: toRecord(PROFILES, (profile) => {
        const { requests, decisions, unserved, refreshCost } = totals[profile];
        return { requests, decisions, unserved, keepWarmUsd: toUsd(refreshCost) };
      }),
    }),
  };
}
