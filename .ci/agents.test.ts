// Real agents through tiergate. A new agent is a row in shared.ts, and a new situation is a row in CASES.
// One case, keeping its files: KEEP_RUNS=1 CLIENTS_WORK=DIR npx vitest run --config .ci/vitest.config.js -t NAME
import { test } from 'vitest';
import {
  asksJudge,
  type Check,
  compactsRemotely,
  costAgrees,
  edgeProvesNothing,
  fallbackAnswers,
  finishes,
  isNotVerified,
  isVerified,
  keepsThinkingAndCache,
  nothingFails,
  recoversFromNewTools,
  routes,
  runsAreSummedUp,
  stopsAtBudget,
  subagentIsKnown,
  visits,
} from './agents.checks.ts';
import { runAgent, type Scenario, TURN_LIMIT_S } from './agents.rig.ts';
import { type AgentName, APPROVED_PLAN_MODE, FIX_OTHER_BUG, PROMPTS } from './shared.ts';
import type { UpstreamName } from './upstreams.ts';

/** Runs once for each agent on each upstream. */
interface Case extends Omit<Scenario, 'agent' | 'upstream'> {
  name: string;
  agents: AgentName[];
  upstreams: UpstreamName[];
  checks: Check[];
  /** Of its pairs of an agent and an upstream, those that run without MATRIX set. By default all do. */
  usual?: string[];
}

const DELEGATING: AgentName[] = ['claude-code', 'codex', 'opencode', 'qwen-code', 'gemini-cli'];
const ALL_SIX: AgentName[] = [...DELEGATING, 'pi'];
const MESSAGES_AND_CHAT: AgentName[] = ['claude-code', 'opencode'];
const EVERY_UPSTREAM: UpstreamName[] = ['anthropic', 'openai', 'openai-reasoning'];
const TASKS = ['fix', 'why', 'spawn', 'edge'];
const WORKS = [finishes, nothingFails, costAgrees];

const steps = (count: number, tier: string) => Array(count).fill(`tool-loop ${tier}`);

const CASES: Case[] = [
  {
    name: 'four tasks',
    agents: MESSAGES_AND_CHAT,
    upstreams: ['anthropic', 'openai'],
    server: 'mock',
    turns: TASKS,
    checks: [...WORKS, subagentIsKnown],
    usual: ['claude-code openai'],
  },
  {
    name: 'four tasks',
    agents: [...DELEGATING, 'codex-auto'],
    upstreams: EVERY_UPSTREAM,
    server: 'simulator',
    turns: TASKS,
    checks: [...WORKS, subagentIsKnown, keepsThinkingAndCache, edgeProvesNothing],
    // Every agent meets Claude in the case that goes through `tiergate run`.
    usual: ['claude-code openai-reasoning', 'codex openai', 'gemini-cli openai-reasoning', 'codex-auto anthropic'],
  },
  {
    name: 'three tasks',
    agents: ['pi', 'codex-5.5'],
    upstreams: EVERY_UPSTREAM,
    server: 'simulator',
    turns: ['fix', 'why', 'edge'],
    checks: [...WORKS, keepsThinkingAndCache, edgeProvesNothing],
    usual: ['pi openai-reasoning', 'codex-5.5 anthropic'],
  },
  {
    name: 'a subagent found by tool search',
    agents: ['codex-5.5'],
    upstreams: ['anthropic', 'openai'],
    server: 'simulator',
    script: 'searchesForTools',
    turns: ['fix', 'spawn'],
    checks: [finishes, recoversFromNewTools, costAgrees, subagentIsKnown],
  },
  {
    name: 'remote compaction',
    agents: ['codex-builtin'],
    upstreams: ['anthropic'],
    server: 'simulator',
    script: 'fillsContext',
    turns: ['fix', 'why'],
    checks: [...WORKS, compactsRemotely],
  },
  {
    name: 'four tasks by tiergate run',
    agents: DELEGATING,
    upstreams: ['anthropic'],
    server: 'simulator',
    turns: TASKS,
    runFlags: [],
    checks: [...WORKS, subagentIsKnown, keepsThinkingAndCache, runsAreSummedUp],
  },
  {
    name: 'three tasks by tiergate run',
    agents: ['pi'],
    upstreams: ['anthropic'],
    server: 'simulator',
    turns: ['fix', 'why', 'edge'],
    runFlags: [],
    checks: [...WORKS, keepsThinkingAndCache, runsAreSummedUp],
  },
  {
    // In Codex's sandbox Node lists only the test files, which on traffic alone does not show that they hold tests.
    name: 'a true fix',
    agents: ALL_SIX.filter((agent) => agent !== 'codex'),
    upstreams: ['anthropic'],
    server: 'simulator',
    turns: [`!${FIX_OTHER_BUG}`, 'fix'],
    checks: [finishes, isVerified],
    usual: ['claude-code anthropic', 'pi anthropic'],
  },
  {
    name: 'a refusal',
    agents: ALL_SIX,
    upstreams: ['anthropic'],
    server: 'simulator',
    script: 'sonnetRefuses',
    turns: ['fix'],
    checks: [finishes, fallbackAnswers, isNotVerified],
    usual: ['claude-code anthropic', 'codex anthropic', 'opencode anthropic', 'gemini-cli anthropic'],
  },
  {
    name: 'a spent daily budget',
    agents: ALL_SIX,
    upstreams: ['anthropic'],
    server: 'simulator',
    script: 'spends100Usd',
    turns: ['fix'],
    settings: { budgets: { dailyUsd: 50 } },
    checks: [stopsAtBudget],
    usual: ['claude-code anthropic', 'codex anthropic'],
  },
  {
    name: 'a spent --budget of tiergate run',
    agents: ALL_SIX,
    upstreams: ['anthropic'],
    server: 'simulator',
    script: 'spends100Usd',
    turns: ['fix'],
    settings: { budgets: { dailyUsd: 1000 } },
    runFlags: ['--budget', '50'],
    checks: [stopsAtBudget],
  },
  {
    name: 'plan mode',
    agents: ['claude-code'],
    upstreams: ['anthropic', 'openai'],
    server: 'simulator',
    script: 'planFirst',
    turns: ['fix'],
    rigArgs: ['--', ...APPROVED_PLAN_MODE],
    checks: [
      ...WORKS,
      keepsThinkingAndCache,
      routes('decision fable', ...steps(2, 'fable'), 'handover sonnet', ...steps(4, 'sonnet')),
    ],
  },
  {
    name: 'a plan accepted in words',
    agents: MESSAGES_AND_CHAT,
    upstreams: ['anthropic'],
    server: 'simulator',
    turns: ['Plan how to repair calc.js.', 'Looks good. Go ahead.'],
    checks: [...WORKS, routes('decision fable', 'handover sonnet')],
    usual: ['claude-code anthropic'],
  },
  {
    name: 'the judge, as it is by default',
    agents: ['claude-code', 'codex'],
    upstreams: ['anthropic'],
    server: 'simulator',
    script: 'judges',
    settings: { routing: {} },
    turns: ['fix', 'And the other way round?'],
    checks: [
      ...WORKS,
      keepsThinkingAndCache,
      visits('sonnet', 'fable'),
      asksJudge(
        `<previous_message>\n${PROMPTS.fix}\n</previous_message>\n` +
          '<last_answer>\nFixed add. The mul test still fails.\n</last_answer>\n' +
          '<message>\nAnd the other way round?\n</message>',
      ),
    ],
  },
  {
    // The work between the two plans is longer than a cache marker looks back.
    name: 'back and forth between tiers',
    agents: MESSAGES_AND_CHAT,
    upstreams: ['anthropic'],
    server: 'simulator',
    turns: ['Plan how to repair calc.js.', 'fix', 'edge', 'Plan how to support division.', 'Looks good. Go ahead.'],
    checks: [...WORKS, keepsThinkingAndCache, visits('fable', 'sonnet', 'fable', 'sonnet')],
    usual: ['claude-code anthropic'],
  },
];

for (const { name, agents, upstreams, checks, usual, ...rest } of CASES) {
  for (const scenario of agents.flatMap((agent) => upstreams.map((upstream) => ({ agent, upstream, ...rest })))) {
    if (usual && !usual.includes(`${scenario.agent} ${scenario.upstream}`) && !process.env.MATRIX) continue;
    const timeout = (scenario.turns.length + 1) * TURN_LIMIT_S * 1000;
    test(`${scenario.agent}: ${name}, ${scenario.upstream} ${scenario.server}`, { timeout }, async () => {
      const run = await runAgent(scenario);
      for (const check of checks) check(run, scenario);
    });
  }
}
