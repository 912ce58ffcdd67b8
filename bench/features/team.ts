// The request records of a made-up team.
import { randomUUID } from 'node:crypto';
import { priceBill } from '../../src/budget/price.ts';
import type { ClientKey } from '../../src/core/client-key.ts';
import type { Catalogue } from '../../src/core/config.ts';
import type { Tier } from '../../src/core/model.ts';
import { type Attempt, NO_USAGE, type RequestOutcome, type RequestRecord } from '../../src/core/record.ts';
import { INTENTS } from '../../src/core/turn.ts';
import { newOrderedId } from '../../src/lib/hash.ts';
import { seeded } from '../random.ts';

export const KEYS: ClientKey[] = Array.from({ length: 40 }, (_, n) => ({
  name: `member-${n}`,
  hash: String(n).padStart(64, '0'),
  createdAt: 0,
}));
export const WORKSPACES = Array.from({ length: 60 }, (_, n) => `/srv/projects/service-${n}`);
const WORKSPACES_PER_KEY = 5;
/** How many people work at once. Their conversations interleave, around the clock. */
const AT_ONCE = 12;
const REQUESTS_PER_CONVERSATION = 50;
const REQUESTS_PER_TURN = 8;
const SKILLS = [null, ...'execute debug discover research plan polish release verify review tdd security'.split(' ')];
const TIER_MIX: Tier[] = ['sonnet', 'sonnet', 'sonnet', 'sonnet', 'opus', 'opus', 'fable', 'cheap'];
const RULES = ['default', 'default', 'follow-up', 'decision', 'hard-task', 'light', 'security', 'pinned'];
const REFUSED = 0.02;

/** Returns a function that makes the team's next request. */
export function teamRequests(catalogue: Catalogue): (at: number) => RequestRecord {
  const random = seeded(1);
  const below = (count: number) => Math.floor(random() * count);
  const oneOf = <Item>(items: Item[]) => items[below(items.length)] as Item;
  const newTurn = () => ({ skill: oneOf(SKILLS), tier: oneOf(TIER_MIX), turnId: '' });

  function newConversation() {
    const member = below(KEYS.length);
    const workspace = WORKSPACES[(member * 7 + below(WORKSPACES_PER_KEY)) % WORKSPACES.length] as string;
    return { key: KEYS[member]?.name, conversation: randomUUID(), workspace, ...newTurn() };
  }

  function attempt(tier: Tier, outcome: RequestOutcome): Attempt {
    const model = catalogue.tiers[tier];
    if (!model) throw new Error(`The ${tier} tier has no model.`);
    const used = {
      ...NO_USAGE,
      input: below(50),
      output: below(1500),
      cacheRead: below(120_000),
      cacheWrite5m: below(6000),
    };
    const priced = priceBill({ charges: [{ usage: used }], estimated: random() < 0.01 }, model, catalogue);
    return { tier, model: model.id, effort: 'medium', outcome, ...priced, notes: [], ms: below(30_000) };
  }

  const open = Array.from({ length: AT_ONCE }, newConversation);
  return (at) => {
    const current = oneOf(open);
    if (random() < 1 / REQUESTS_PER_CONVERSATION) Object.assign(current, newConversation());
    else if (random() < 1 / REQUESTS_PER_TURN) Object.assign(current, newTurn());
    const opens = current.turnId === '';
    current.turnId ||= newOrderedId('req');
    const { tier, turnId, ...request } = current;
    const fellBack = tier !== 'opus' && random() < REFUSED;
    return {
      ...request,
      id: randomUUID(),
      at,
      dialect: 'messages',
      agent: 'claude-code',
      subagent: false,
      turn: opens ? 'human' : 'step',
      rule: opens ? oneOf(RULES) : 'tool-loop',
      reasons: ['a tool result continues the turn on the model that began it'],
      verified: null,
      inTurn: {
        id: turnId,
        intent: opens ? oneOf([...INTENTS]) : undefined,
        edited: !opens && random() < 0.2,
        work: random() < 0.7 ? 'verified' : 'unverified',
      },
      outcome: 'ok',
      attempts: fellBack ? [attempt(tier, 'refused'), attempt('opus', 'ok')] : [attempt(tier, 'ok')],
    };
  };
}
