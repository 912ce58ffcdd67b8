// What the simulated model does in a run with a real agent.
import { verdict, withJudge } from '../test/support/judge.ts';
import { type CallEnding, longCall } from '../test/support/long-call.ts';
import type { Json, Reply, Respond } from '../test/support/simulator-types.ts';
import { PROJECT, PROMPTS, rigReply, toolCall } from './shared.ts';
import { UPSTREAMS } from './upstreams.ts';

/** Reads, writes the plan where Claude Code asks for it and submits it. Then the rig's script does the building. */
function planFirst(body: Json): Reply {
  const history = JSON.stringify(body.messages);
  const planFile = /\/home\/dev\/\.claude\/plans\/[\w-]+\.md/.exec(history)?.[0];
  const steps: [id: string, tool: string, input: Json][] = [
    ['planread', 'Read', { file_path: `${PROJECT}/package.json` }],
    ['planwrite', 'Write', { file_path: planFile, content: 'Make add return the sum.\n' }],
    ['plansubmit', 'ExitPlanMode', {}],
  ];
  const due = planFile && body.tools?.length ? steps.find(([id]) => !history.includes(id)) : undefined;
  return due ? toolCall(body, ...due) : rigReply(body);
}

/** The model that ordinary work goes to refuses all of it. */
function sonnetRefuses(body: Json): Reply {
  const refuses = Object.values(UPSTREAMS).some(({ models }) => models.sonnet === body.model);
  return refuses ? { refuse: { category: 'cyber' } } : rigReply(body);
}

/** The first step of the work reports this usage. */
function firstStepUses(usage: Json): Respond {
  let used = false;
  return (body) => {
    const reply = rigReply(body);
    if (used || !reply.calls) return reply;
    used = true;
    return { ...reply, usage };
  };
}

/** With gpt-5.5, Codex offers its subagent tools only once the model has searched for them. */
function searchesForTools(body: Json): Reply {
  const history = JSON.stringify(body.messages);
  const due = history.includes(PROMPTS.spawn) && !history.includes('toolsearch');
  return due ? toolCall(body, 'toolsearch', 'tool_search', { query: 'spawn_agent wait_agent' }) : rigReply(body);
}

/** Longer than the proxy holds a call. */
const PAUSE_MS = 1300;

/**
 * The first tries of the fix's steps are slow to write, and end as listed. One that does not end well would leave a
 * mark in calc.js if the agent ran it, whole or repaired.
 */
function writesSlowly(...steps: CallEnding[][]): Respond {
  return (body) => {
    const reply = rigReply(body);
    const [call] = reply.calls ?? [];
    const ending = steps[Number(/fix(\d+)/.exec(call?.id ?? '')?.[1])]?.shift();
    if (!ending) return reply;
    const json = JSON.stringify(call.input)
      .replace('a + b', 'a + b /*RAN*/')
      .replace('npm test', 'echo //RAN >> calc.js');
    const pieces = { before: [json.slice(0, -2)], after: ending === 'length' ? [] : [json.slice(-2)] };
    const id = ending === 'done' ? call.id : `toolu_${ending}`;
    return longCall(body.model, { name: call.name, id, ...pieces, pause: PAUSE_MS, ending });
  };
}

export const SCRIPTS = {
  writesSlowly: writesSlowly(['done'], ['disconnect'], ['refusal', 'length']),
  rig: rigReply,
  planFirst,
  judges: withJudge((message) => verdict(message === PROMPTS.fix ? 'debug' : 'plan'), rigReply),
  sonnetRefuses,
  searchesForTools,
  fillsContext: firstStepUses({ input_tokens: 900_000 }),
  // In fees, because that many tokens would make the agent compact.
  spends100Usd: firstStepUses({ server_tool_use: { web_search_requests: 10_000 } }),
};
