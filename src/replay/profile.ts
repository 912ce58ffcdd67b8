// One thread as the proxy would have served it under one profile, with no judge, refusal or cap.
import { type Injection, planInjections } from '../../compiler/inject.ts';
import type { RecordedRequest } from '../agents/shared/transcripts.ts';
import type { Tier } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { estimateTokensByBytes } from '../core/request-size.ts';
import type { Route } from '../core/route.ts';
import { hasCallSucceeded } from '../evidence/repeated-call.ts';
import { chooseLaterRole } from '../gateway/keep-warm/saving.ts';
import { RequestError } from '../lib/errors.ts';
import { leavesCachesUnread } from '../memory/kept-caches.ts';
import { advanceCaches, useCache } from '../reports/cache-model.ts';
import { decideRoute } from '../routing/router.ts';
import type { Router, RoutingDecision } from '../routing/types.ts';
import type { ReplayedTurn } from './history.ts';
import { keepsRecordedModel, type PricedRequest, priceOnModel } from './recorded.ts';
import { keepWarm, type RefreshedCaches, refreshCaches, stopKeepingWarm } from './refreshes.ts';

export interface ProfileTotals {
  /** It includes `refreshCost`. */
  cost: Nanos;
  refreshCost: Nanos;
  requests: Partial<Record<Tier, number>>;
  /** The person's turns that were taken for a plan or a review. */
  decisions: Partial<Record<Tier, number>>;
  /** The requests that no tier could take. They are counted at their recorded cost. */
  unserved: number;
}

export interface ProfileReplay {
  /** Without `totals`, the request only leaves its mark on the later ones. */
  add(request: RecordedRequest, recorded: PricedRequest, read: ReplayedTurn, totals?: ProfileTotals): void;
  /** The proxy is not told that a session has ended, so it goes on refreshing for as long as that seems to pay. */
  end(): void;
}

function countOn(counts: Partial<Record<Tier, number>>, tier: Tier | undefined): void {
  if (tier) counts[tier] = (counts[tier] ?? 0) + 1;
}

export function createProfileReplay(router: Router): ProfileReplay {
  const { config, skills } = router;
  const caches: RefreshedCaches = { byModel: {} };
  let route: Route | undefined;
  let injections: Injection[] = [];
  let addedTokens = 0;

  function decide(read: ReplayedTurn): RoutingDecision | undefined {
    const { turn, requirements, failingChecks, repeatedCall, history, recovery } = read;
    const escalatedBy = turn.kind === 'step' ? route?.struggle?.call : undefined;
    try {
      return decideRoute(router, {
        turn,
        past: { route, refused: [], warm: caches.byModel },
        requirements,
        model: 'auto',
        failingChecks,
        repeatedCall,
        hasCallSucceeded: escalatedBy !== undefined && hasCallSucceeded(history, escalatedBy),
        recovering: recovery !== undefined,
      });
    } catch (error) {
      if (error instanceof RequestError) return undefined;
      throw error;
    }
  }

  function addContract({ contract, skill }: RoutingDecision, { turn, recovery }: ReplayedTurn): void {
    if (!contract) return;
    const wanted = { contract: { skill, note: recovery?.text, isHuman: turn.kind === 'human' } };
    for (const injection of planInjections(skills, injections, wanted, { at: '', isOpening: false })) {
      injections.push(injection);
      addedTokens += estimateTokensByBytes(injection.text);
    }
  }

  function add(request: RecordedRequest, recorded: PricedRequest, read: ReplayedTurn, totals?: ProfileTotals): void {
    const { sentAt, answeredAt, answer, purpose } = request;
    refreshCaches(config, caches, sentAt);
    advanceCaches(caches, request, recorded.shape);
    if (request.followsCompaction) {
      [injections, addedTokens] = [[], 0];
      stopKeepingWarm(caches);
    }
    if (keepsRecordedModel(request, recorded.model)) {
      if (!totals) return;
      totals.cost += recorded.cost;
      countOn(totals.requests, 'cheap');
      return;
    }
    const decision = decide(read);
    if (!decision) {
      if (totals) Object.assign(totals, { cost: totals.cost + recorded.cost, unserved: totals.unserved + 1 });
      return;
    }

    const model = decision.plan.primary;
    addContract(decision, read);
    const isUsualModel = model.tier === decision.workingTier;
    const use = { model, isUsualModel, addedTokens: purpose === 'side' ? 0 : addedTokens };
    const usage = useCache(caches, request, recorded, use);
    const awaitsTools = answer.some(({ type }) => type === 'tool_use');
    if (!purpose) {
      route = Object.assign(decision.nextRoute, { answered: { tier: model.tier, model: model.id } });
      caches.lastModel = model.id;
      caches.awaitsTools = awaitsTools;
      const onRefresh = (cost: Nanos) => {
        if (totals) Object.assign(totals, { cost: totals.cost + cost, refreshCost: totals.refreshCost + cost });
      };
      const laterRole = chooseLaterRole(decision, model);
      keepWarm(caches, { model, usage, answeredAt, laterRole, onRefresh }, recorded.shape);
    }
    if (purpose !== 'side' && leavesCachesUnread(read.turn, { awaitsTools })) stopKeepingWarm(caches);

    if (!totals) return;
    totals.cost += priceOnModel(config.catalogue, recorded, model, usage, sentAt);
    countOn(totals.requests, model.tier);
    const isPersonsTurn = read.turn.kind === 'human' && read.turn.subagent === undefined;
    const isDecision = read.turn.planMode || ['plan', 'review'].includes(decision.route.intent);
    if (isPersonsTurn && isDecision) countOn(totals.decisions, model.tier);
  }

  return { add, end: () => refreshCaches(config, caches, Infinity) };
}
