// The model behind the checks of Claude Code's mod. It reads its place in a task from the request.
import { SOUND } from '../test/adviser/consult-support.ts';
import { PLAN, SHIP } from '../test/adviser/plan-answers.ts';
import { verdict, withJudge } from '../test/support/judge.ts';
import type { Json, Reply } from '../test/support/simulator-types.ts';
import { PROJECT, toolCall } from './shared.ts';

export const ASKS = {
  plan: 'Work out how calc.js should be put right.',
  design: 'Design the architecture of a parser for calc.js, and give me a plan.',
  audit: 'Audit calc.js for security vulnerabilities.',
  spawn: 'Rename nothing yet, but hand calc.js to a subagent.',
  child: 'Review the architecture of calc.js and plan its next version.',
  refused: 'Plan the design of an exploit-proof calc.js, and list the trade-offs.',
  build: 'Add a sub function to calc.js.',
  study: 'Review the design of calc.js.',
  kill: 'Add a notes file to the project.',
  fable: 'Make add in calc.js add.',
  explore: 'Find where add is used.',
};
const INTENTS = { plan: 'plan', design: 'plan', audit: 'security', child: 'review', study: 'review', refused: 'plan' };

const calc = `${PROJECT}/calc.js`;
const read: [string, Json] = ['Read', { file_path: calc }];
const fix: [string, Json] = ['Edit', { file_path: calc, old_string: 'a - b', new_string: 'a + b' }];
const CALLS: Record<string, [string, Json][]> = {
  plan: [read, ['ExitPlanMode', {}], fix, ['Bash', { command: 'node --test test/add.test.js' }]],
  audit: [read],
  build: [read],
  study: [read],
  spawn: [['Agent', { description: 'Review', prompt: ASKS.child, subagent_type: 'general-purpose', model: 'fable' }]],
  child: [read],
  fable: [
    ['Agent', { description: 'Explore', prompt: ASKS.explore, subagent_type: 'tiergate-explore' }],
    ['mcp__tiergate__plan', { tasks: [ASKS.fable] }],
    ['Bash', { command: 'tiergate consult --question "Should add be an arrow function?" >~/consulted 2>&1' }],
    read,
    fix,
    ['mcp__tiergate__review', {}],
  ],
  kill: [
    ['Bash', { command: 'kill -KILL $(pgrep -P $PPID -f "routing-helpe[r]")' }],
    ['Write', { file_path: `${PROJECT}/notes.md`, content: 'notes\n' }],
  ],
};

/** The name of the newest task in a text. */
export function findAsk(text: string): string | undefined {
  const found = Object.entries(ASKS).filter(([, words]) => text.includes(words));
  return found.sort(([, a], [, b]) => text.lastIndexOf(b) - text.lastIndexOf(a))[0]?.[0];
}

export function findTask({ messages, tools }: Json): string | undefined {
  if (tools?.[0]?.name === 'list') return 'adviser';
  return tools?.length ? findAsk(JSON.stringify(messages.filter(({ role }: Json) => role === 'user'))) : undefined;
}

/** It reads a file before each verdict. */
function advise({ messages, output_config }: Json): Reply {
  if (messages.at(-1).content[0].type !== 'tool_result')
    return { calls: [{ name: 'read', input: { path: 'calc.js' } }] };
  if (output_config.format.schema.properties.falsifier)
    return { text: JSON.stringify({ ...SOUND, evidence: ['calc.js:1'] }) };
  return JSON.stringify(messages).includes('<diff>') ? SHIP : PLAN;
}

function work(body: Json): Reply {
  const task = findTask(body);
  if (!task) return { text: body.output_config?.format ? '{"title":"Work on calc"}' : 'Work on calc' };
  if (task === 'adviser') return advise(body);
  if (task === 'refused' && body.model.includes('fable')) return { refuse: { category: 'cyber' } };
  const history = JSON.stringify(body.messages);
  for (const [index, [name, input]] of (CALLS[task] ?? []).entries()) {
    const id = `${task}${index}`.padEnd(24, 'x');
    if (!history.includes(id)) return toolCall(body, id, name, input);
  }
  return { text: `Finished the ${task} task on ${body.model}.` };
}

export const respond = withJudge((message) => verdict(INTENTS[findAsk(message)] ?? 'execute'), work);
