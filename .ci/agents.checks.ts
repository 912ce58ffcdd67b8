// What must hold after a run with a real agent.
import { expect } from 'vitest';
import { readQuestion } from '../test/support/judge.ts';
import type { Call, Json } from '../test/support/simulator-types.ts';
import { sum } from '../test/support/tokens.ts';
import type { Run, Scenario } from './agents.rig.ts';
import { PROMPTS, SUMMARY } from './shared.ts';
import { UPSTREAMS, type Upstream } from './upstreams.ts';

export type Check = (run: Run, scenario: Scenario) => void;

/** The scripted model's last words in each turn. */
const ENDINGS = {
  fix: 'Fixed add.',
  why: 'It subtracted instead of adding.',
  spawn: 'The review is done.',
  edge: 'Done.',
};

export const finishes: Check = ({ turns, calc, output }, scenario) => {
  const ended = scenario.turns.map((name) => ({ exit: '0', shown: expect.stringContaining(ENDINGS[name] ?? '') }));
  expect.soft(turns, output).toEqual(ended);
  if (scenario.turns[0] === 'fix') expect.soft(calc).toContain('add = (a, b) => a + b');
};

export const nothingFails: Check = ({ calls, log }) => {
  expect.soft(calls.flatMap(({ rejection }) => rejection ?? [])).toEqual([]);
  expect.soft(log.filter(({ outcome, attempts }) => outcome !== 'ok' || attempts.length !== 1)).toEqual([]);
};

/** A known loss. Claude binds its thinking to the tools, so it rejects one request when they grow, and the proxy resends. */
export const recoversFromNewTools: Check = ({ calls, log }, { upstream }) => {
  const rejected = upstream === 'anthropic' ? [expect.stringContaining('bound to a different conversation')] : [];
  expect.soft(calls.flatMap(({ rejection }) => rejection ?? [])).toEqual(rejected);
  expect.soft(log.filter(({ outcome }) => outcome !== 'ok')).toEqual([]);
};

/** Of the judge's calls, reports count only the cost. */
const isClientRequest = ({ body, usage }: Call) => Boolean(usage) && readQuestion(body) === undefined;

export const costAgrees: Check = ({ calls, cost }, scenario) => {
  const { meter } = UPSTREAMS[scenario.upstream];
  const bills = calls.flatMap((call) =>
    call.usage
      ? { model: call.body.model, isCounted: isClientRequest(call), ...meter(call.body.model, call.usage) }
      : [],
  );
  const counted = bills.filter(({ isCounted }) => isCounted);
  const total = (field: string, rows = bills) => sum(rows.map((row) => row[field]));
  const byModel = [...new Set(bills.map(({ model }) => model))].map((id) => {
    const rows = bills.filter(({ model }) => model === id);
    return [
      id,
      { usd: expect.closeTo(total('usd', rows), 8), requests: rows.filter(({ isCounted }) => isCounted).length },
    ];
  });
  const { input, cacheRead, cacheWrite5m, cacheWrite1h, output } = cost.usage;

  console.log(`${bills.length} calls: $${total('usd').toFixed(9)} upstream, $${cost.totalUsd.toFixed(9)} on record`);
  expect.soft(cost.totalUsd).toBeGreaterThan(0);
  expect.soft(cost.totalUsd).toBeCloseTo(total('usd'), 8);
  expect.soft(cost.byModel).toEqual(Object.fromEntries(byModel));
  expect.soft({ prompt: input + cacheRead + cacheWrite5m + cacheWrite1h, cacheRead, output }).toEqual({
    prompt: total('prompt', counted),
    cacheRead: total('cacheRead', counted),
    output: total('output', counted),
  });
  expect.soft(cost.estimatedUsd).toBe(0);
  expect.soft(cost.budgets.filter(({ heldUsd }) => heldUsd > 0)).toEqual([]);
};

/** Each `tiergate run` opens with whose key pays, and their closing lines account for every call. */
export const runsAreSummedUp: Check = ({ turns, calls, cost }) => {
  for (const { shown } of turns) expect.soft(shown).toMatch(/^tiergate: this run is billed to your \w+_KEY/);
  const closings = turns.map(({ shown }) => /this run spent \$([\d.]+) on (\d+) request/.exec(shown) ?? []);
  expect.soft(sum(closings.map(([, , requests]) => Number(requests)))).toBe(calls.filter(isClientRequest).length);
  // Each line is rounded, at worst to a cent.
  const usd = sum(closings.map(([, spent]) => Number(spent)));
  expect.soft(Math.abs(usd - cost.totalUsd)).toBeLessThanOrEqual(0.005 * turns.length);
};

/** The subagent's work reaches the upstream, is known for a subagent's, and stays off Fable. */
export const subagentIsKnown: Check = ({ calls, log }) => {
  const records = log.filter(({ subagent }) => subagent);
  expect.soft(records.length).toBeGreaterThan(1);
  expect.soft(records).toHaveLength(calls.filter((call) => call.usage && threadOf(call) === 'subagent').length);
  expect.soft(records.map(({ attempts }) => attempts[0]?.tier)).not.toContain('fable');
};

/** Every step is answered by the fallback, and the model that refused is not asked again within the turn. */
export const fallbackAnswers: Check = ({ calls, log }) => {
  const [first, ...later] = log
    .filter(({ rule }) => rule !== 'side-request')
    .map(({ attempts }) => attempts.map(({ tier, outcome }) => `${tier} ${outcome}`));
  expect.soft(first).toEqual(['sonnet refused', 'opus ok']);
  expect.soft(later).toEqual(Array(4).fill(['opus ok']));
  expect.soft(calls.flatMap(({ rejection }) => rejection ?? [])).toEqual([]);
};

/** The first step spends the budget. The agent asks once more, shows our message and gives up. */
export const stopsAtBudget: Check = ({ turns: [{ exit, shown }], calls, log }) => {
  const asked = log.filter(({ rule }) => rule !== 'side-request').map(({ outcome }) => outcome);
  console.log(
    `exit ${exit} after ${log.length} requests: ${log.map(({ rule, outcome }) => `${rule} ${outcome}`).join(', ')}`,
  );
  // An agent may wrap the message.
  expect.soft(shown.replace(/ *\n +/g, ' ')).toMatch(/tiergate stopped this request: .* budget.* is spent/);
  expect.soft(exit).toMatch(/^[1-9]\d*$/);
  expect.soft(asked).toEqual(['ok', 'blocked']);
  expect.soft(log.length - asked.length, 'side requests').toBeLessThanOrEqual(1);
  expect.soft(calls).toHaveLength(log.filter(({ outcome }) => outcome === 'ok').length);
};

/** Codex compacts through the proxy, and its next step has the summary in place of the work so far. */
export const compactsRemotely: Check = ({ calls }) => {
  const at = calls.findIndex(({ reply }) => reply?.text === SUMMARY);
  expect(at, 'the request for a summary').toBeGreaterThan(0);
  const [before, after] = [at, at + 1].map((index) => JSON.stringify(calls[index].body.messages));
  expect.soft(before).toContain('fix00x');
  expect.soft(after).not.toContain('fix00x');
  expect.soft(after).toContain(SUMMARY);
};

/** The rule and tier of each request in order, side requests apart. */
export function routes(...expected: string[]): Check {
  return ({ log }) => {
    const main = log.filter(({ rule }) => rule !== 'side-request');
    expect.soft(main.map(({ rule, attempts }) => `${rule} ${attempts.at(-1)?.tier}`)).toEqual(expected);
  };
}

/** The judge's last question is exactly this, so it holds nothing that the agent added. */
export function asksJudge(question: string): Check {
  return ({ calls }) => expect.soft(calls.flatMap(({ body }) => readQuestion(body) ?? []).at(-1)).toBe(question);
}

/** The tiers that answered, with each stay on one counted once. */
export function visits(...expected: string[]): Check {
  return ({ log }) => {
    const tiers = log
      .filter(({ rule }) => rule !== 'side-request' && rule !== 'judge')
      .map(({ attempts }) => attempts.at(-1)?.tier);
    expect.soft(tiers.filter((tier, index) => tier !== tiers[index - 1])).toEqual(expected);
  };
}

function threadOf({ body }: Call): 'side' | 'subagent' | 'main' {
  // A request for a title may offer one tool, which takes the answer.
  if ((body.tools?.length ?? 0) < 2) return 'side';
  const said = body.messages.filter(({ role }: Json) => role === 'user').flatMap(({ content }: Json) => content);
  const says = (words: string) => said.some((part: Json) => (part.text ?? part).includes?.(words));
  if (says('Managed memory has')) return 'side';
  return says(PROMPTS.child) ? 'subagent' : 'main';
}

function thought({ content }: Call): boolean {
  return Array.isArray(content) ? content.some(({ type }) => type === 'thinking') : Boolean(content.reasoning_content);
}

/** One call, beside what the earlier calls to its model in its thread should have left for it. */
function stepOf(call: Call, earlier: Call[], { meter, cacheStep }: Upstream) {
  const { model } = call.body;
  const thread = threadOf(call);
  const own = earlier.filter((other) => thread !== 'side' && threadOf(other) === thread && other.body.model === model);
  const sentBefore = own.length > 0 ? meter(model, own.at(-1).usage).prompt : 0;
  return {
    thread,
    model,
    reply: call.reply?.calls?.[0]?.id ?? 'text',
    ...meter(model, call.usage),
    cacheDue: sentBefore - (sentBefore % cacheStep),
    thinkingRead: call.thinkingRead,
    thinkingDue: own.filter(thought).length,
  };
}

type Step = ReturnType<typeof stepOf>;

const share = (read: number, prompt: number) => `${((100 * read) / prompt).toFixed(1)}%`.padStart(6);

function describe(step: Step): string {
  const thinking = `thinking ${step.thinkingRead}/${step.thinkingDue}`;
  const cache = `cache ${share(step.cacheRead, step.prompt)} (${step.cacheRead} of ${step.prompt}, ${step.cacheDue} due)`;
  return step.thread.padEnd(9) + step.model.padEnd(19) + step.reply.padEnd(17) + thinking.padEnd(16) + cache;
}

/**
 * Known losses. These turns may come with another history than the one that was answered, so the cache misses, and Claude
 * would reject the earlier thinking. On each resume Qwen Code drops its last reminder and restates the git status.
 * Gemini CLI lists the project's files anew, and its skills in whichever order they loaded. Continue restates the git
 * status, which the fix has changed. `crush run` cannot resume, so its second turn is a new session.
 */
const REWRITES_HISTORY: Record<string, string[]> = {
  'qwen-code': ['why', 'spawn', 'edge'],
  'gemini-cli': ['why', 'spawn', 'edge'],
  cn: ['why'],
  crush: ['why'],
};

/** How many of those turns had begun by this call. */
function rewritesBefore({ body }: Call, { agent }: Scenario): number {
  const history = JSON.stringify(body.messages);
  return (REWRITES_HISTORY[agent] ?? []).filter((turn) => history.includes(PROMPTS[turn])).length;
}

/** Each step reads all the thinking that its model wrote, and finds its model's last prompt in the cache. */
export const keepsThinkingAndCache: Check = ({ calls }, scenario) => {
  const upstream = UPSTREAMS[scenario.upstream];
  const answered = calls.filter(({ usage }) => usage);
  const steps = answered.map((call, index) => {
    const sameHistory = (other: Call) => rewritesBefore(other, scenario) === rewritesBefore(call, scenario);
    return stepOf(call, answered.slice(0, index).filter(sameHistory), upstream);
  });
  const overall = share(sum(steps.map((step) => step.cacheRead)), sum(steps.map((step) => step.prompt)));
  console.log([...steps.map(describe), `read from the cache in all: ${overall}`].join('\n'));

  const lost = steps.filter((step) => step.thinkingRead < step.thinkingDue);
  const missed = steps.filter((step) => step.cacheRead < step.cacheDue);
  expect.soft(answered.some(thought), 'whether the model thought').toBe(upstream.thinks);
  expect.soft(lost.map(describe), 'lost thinking').toEqual([]);
  expect.soft(missed.map(describe), 'missed the cache').toEqual([]);
};

/** The fix turn edits, fails the suite and passes a narrower test. */
export const isNotVerified: Check = ({ status }) => {
  expect.soft(status).toMatchObject({
    verified: false,
    edits: [{ files: ['calc.js'] }],
    checks: [
      { name: 'npm test', result: 'fail' },
      { name: 'node --test test/add.test.js', result: 'pass' },
    ],
    next: { suggestion: 'fix what npm test reports' },
  });
};

/** Nothing in the edge turn is a pass, however much it looks like one. */
export const edgeProvesNothing: Check = ({ status }) => {
  expect.soft(status).toMatchObject({ verified: false, verifiedGeneration: 1, stale: true });
};

/** The agent's project is hidden from this proxy. hooks.test.ts has the same fix where the tree can be read. */
export const isVerified: Check = ({ status, log }) => {
  expect.soft(status).toMatchObject({ verified: true, coverage: 'full', basis: 'traffic' });
  expect.soft(log.findLast(({ turn }) => turn === 'step').verified, 'on the record of the last step').toBe(true);
};
