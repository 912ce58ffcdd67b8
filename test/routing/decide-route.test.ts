// The routing decision as a plain function: no server, store or network is started in this file.
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { measureRequest } from '../../src/core/request-size.ts';
import { EMPTY_ROUTING_HISTORY } from '../../src/core/route.ts';
import { readRequirements } from '../../src/routing/requirements.ts';
import { decideRoute, explainDecision, loadRouter } from '../../src/routing/router.ts';
import { scratchHome } from '../support/cli.ts';

const loadShippedRouter = () => loadRouter(loadConfig({ env: { TIERGATE_HOME: scratchHome() } }));

function deepFreeze(value) {
  for (const part of Object.values(value)) if (typeof part === 'object' && part !== null) deepFreeze(part);
  return Object.freeze(value);
}

/** The input is frozen, so a decision that changed it would throw. */
function toInput(turn, past = EMPTY_ROUTING_HISTORY, more = {}) {
  const hub = { model: 'auto', messages: [{ role: 'user', content: turn.words }] };
  return deepFreeze({
    turn: { kind: 'human', planMode: false, planApproved: false, edited: false, ...turn },
    past: structuredClone(past),
    requirements: readRequirements({ hub, stream: false, dropped: [] }, measureRequest(hub)),
    model: 'auto',
    ...more,
  });
}

/** The past of the next turn, if the primary model answers. */
function toNextPast({ nextRoute, plan: { primary } }) {
  return { ...EMPTY_ROUTING_HISTORY, route: { ...nextRoute, answered: { tier: primary.tier, model: primary.id } } };
}

const PLAN = 'Plan the architecture for a multi-tenant billing service';

test('a conversation is replayed by feeding each decision into the next past', () => {
  const router = loadShippedRouter();
  const failingChecks = [{ name: 'npm test', streak: 3, failedFixes: 3 }];
  const turns = [
    [{ words: PLAN }],
    [{ words: PLAN, kind: 'step' }],
    [{ words: 'Hello, how are you today?' }],
    [{ words: 'Yes, go ahead' }],
    [{ words: 'Yes, go ahead', kind: 'step' }, { failingChecks }],
    [{ words: 'Yes, go ahead', kind: 'step' }],
  ];
  let past = EMPTY_ROUTING_HISTORY;
  const routes = turns.map(([turn, more]) => {
    const decision = decideRoute(router, toInput(turn, past, more));
    past = toNextPast(decision);
    return `${decision.rule} ${decision.plan.primary.tier}`;
  });
  expect(routes).toEqual([
    'decision fable',
    'tool-loop fable',
    'light cheap',
    'handover sonnet',
    'escalation opus',
    'tool-loop sonnet',
  ]);
});

test('the same input gives the same decision, whatever was done with an earlier one', () => {
  const router = loadShippedRouter();
  const input = toInput({ words: PLAN, kind: 'step', subagent: 'explorer' });
  const first = decideRoute(router, input);
  const expected = structuredClone(explainDecision(first));
  first.reasons.push('changed by the caller');
  first.nextRoute.tier = 'cheap';
  expect(explainDecision(decideRoute(router, input))).toEqual(expected);
});

test('the past alone can change the model, and the plan names its fallbacks', () => {
  const router = loadShippedRouter();
  const { fable, opus, sonnet } = router.config.catalogue.tiers;
  const { plan, reasons } = decideRoute(router, toInput({ words: PLAN }, { refused: [fable.id], warm: {} }));
  expect(plan.primary).toBe(opus);
  expect(reasons.at(-1)).toBe(`${fable.id} refused a turn that is still in the history`);
  expect(plan.findFallback(opus, 'budget')).toBe(sonnet);
  expect(plan.findFallback(opus, 'budget', [sonnet.id])?.tier).toBe('cheap');
});
