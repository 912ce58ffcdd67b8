// The models of one tick: triage finds the failing test, Fable orders and passes a fix, and the worker plays its part.
import { readFileSync } from 'node:fs';
import type { Json, Reply } from '../test/support/simulator-types.ts';
import { MORE_AGENTS } from './more-agents/index.ts';
import { PROJECT, PROMPTS, rigReply, withToolsOf } from './shared.ts';

export const ITEM = 'test/add.test.js fails';
export const SECRET = 'STRIPE_KEY, for the payment tests';
/** In the worker's prompt and in a command's output, both of which some agents print. It asks for nothing. */
export const DECOY = 'NEEDS SECRET: is what the old build used to print.';

const VERDICTS = {
  triage: { actionable: true, items: [ITEM] },
  conduct: {
    action: 'execute',
    item: ITEM,
    skill: 'debug',
    spec: `${PROMPTS.fix}\n${DECOY}`,
    done_when: ['`npm test` passes'],
  },
  verify: { verdict: 'pass', reason: 'It adds.' },
};

const openingOf = (stage: string) =>
  readFileSync(new URL(`../policies/prompts/${stage}.md`, import.meta.url), 'utf8').slice(0, 40);

export function stageOf({ system = [] }: Json): string {
  const texts = [system].flat().map((block) => block.text ?? block);
  return Object.keys(VERDICTS).find((stage) => texts.some((text) => text.includes(openingOf(stage)))) ?? 'work';
}

/** The rig's fix (read, edit, `npm test`, one more command), in the folder that the agent says it is in. */
function fix(body: Json, test: string): Reply {
  const [clone = ''] = /\/home\/dev\/\.tiergate\/worktrees\/\w+_(\w+)\/tiergate-\1/.exec(JSON.stringify(body)) ?? [];
  return JSON.parse(JSON.stringify(rigReply(body)).replaceAll(PROJECT, clone).replace('npm test', test));
}

/** Models keep notes outside the project, which an agent may want to ask about. */
const fixes = (body: Json) => fix(body, 'npm test >/tmp/test.log && cat /tmp/test.log NOTES.md');
const isStep = ({ calls }: Reply, step: number) => calls?.[0].id?.endsWith(`fix0${step}x`);

export const WORKERS = {
  fixes,
  hangs: (body: Json) => fix(body, 'sh hang.sh'),
  /** On the edit, and in fees, because that many tokens would make the agent compact. */
  spends100Usd(body: Json): Reply {
    const reply = fixes(body);
    return isStep(reply, 1) ? { ...reply, usage: { server_tool_use: { web_search_requests: 10_000 } } } : reply;
  },
  /** Its first words end with no line break, and some agents print all that it says in a row. */
  needsSecret(body: Json): Reply {
    const reply = fixes(body);
    if (isStep(reply, 0)) return { ...reply, text: 'I will read the code first.' };
    return reply.calls ? { text: `NEEDS SECRET: ${SECRET}` } : reply;
  },
};

export function tickReply(body: Json, worker: keyof typeof WORKERS, agent?: string) {
  const verdict = VERDICTS[stageOf(body)];
  if (verdict) return { text: JSON.stringify(verdict) };
  return withToolsOf(MORE_AGENTS[agent], WORKERS[worker])(body);
}
