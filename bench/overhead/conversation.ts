// An agent's conversation, serialised once. A request is a slice of it, and a new conversation is a new tag stamped on it.
import { randomBytes } from 'node:crypto';
import { chatWire, messagesWire, type Wire } from '../../test/support/clients.ts';
import { type Random, seeded } from '../random.ts';
import type { Ask } from './client.ts';
import { contentOf, cue, type Said, stepOf } from './script.ts';
import { listing, prose, testRun } from './text.ts';

/** Stands for the tag, which is in the system prompt, every message and every id. */
const BLANK = '########';
const MARKER = { cache_control: { type: 'ephemeral' } };
const SHORT_RESULT_CHARS = 200;
const TOOL_NAMES = ['Read', 'Edit', 'Write', 'Bash', 'Grep', 'Glob', 'Agent', 'WebFetch', 'TaskCreate', 'Skill'];

export interface Shape {
  wire: Wire;
  workspace: string;
  /** The mean size of a request. */
  bytes: number;
  /** The requests in one conversation. With 1, no history is ever seen twice. */
  steps: number;
}

export const newTag = () => randomBytes(BLANK.length / 2).toString('hex');

function toolsOf(random: Random) {
  const names = [...TOOL_NAMES, ...TOOL_NAMES.map((_, index) => `mcp__tracker__action${index}`)];
  const fields = ['file_path', 'old_string', 'new_string', 'command', 'description', 'pattern', 'path'];
  const field = (name: string) => [name, { type: 'string', description: prose(random, 50) }];
  return names.map((name) => ({
    name,
    description: prose(random, 700),
    parameters: { type: 'object', properties: Object.fromEntries(fields.map(field)) },
  }));
}

export function resultOf(random: Random, { name, input }: Required<Said>['call']): string {
  if (name === 'Edit') return `The file ${input.file_path} has been updated successfully.`;
  if (input.command === 'npm test') return testRun(random, 2000);
  return listing(random, (name === 'Read' ? 8000 : 2500) * (0.5 + random()));
}

/** As Claude Code writes it: the history first, and a cache marker on the newest message only. */
export const MESSAGES = {
  around: (system: string, tools: ReturnType<typeof toolsOf>) => ({
    model: 'auto',
    messages: ['HISTORY'],
    system: [{ type: 'text', text: system, ...MARKER }],
    tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters })),
    max_tokens: 32_000,
    thinking: { type: 'adaptive' },
    stream: true,
  }),
  answer: (said: Required<Said>): object => ({ role: 'assistant', content: contentOf(said) }),
  result: (id: string, content: string, newest: boolean): object => ({
    role: 'user',
    content: [{ tool_use_id: id, type: 'tool_result', content, ...(newest && MARKER) }],
  }),
  headers: (tag: string): Record<string, string> => ({
    'user-agent': 'claude-cli/2.1.0 (external, cli)',
    'anthropic-version': '2023-06-01',
    'x-claude-code-session-id': tag,
  }),
};

/** A client that names no session, so its conversation must be recognised by its history. */
const CHAT = {
  around: (system: string, tools: ReturnType<typeof toolsOf>) => ({
    ...chatWire.body({ model: 'auto', system, history: ['HISTORY'], tools, stream: true }),
    max_tokens: 32_000,
  }),
  answer: ({ words, call: { id, name, input } }: Required<Said>) => ({
    role: 'assistant',
    content: words.join(''),
    tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(input) } }],
  }),
  result: (id: string, content: string) => ({ role: 'tool', tool_call_id: id, content }),
  headers: () => ({}),
};

function systemOf(random: Random, workspace: string, tag: string): string {
  return `You are a coding agent in session ${tag}.\nWorking directory: ${workspace}\n${prose(random, 12_000)}`;
}

/** One request with so many short messages, in a new conversation. */
export function historyOf(wire: Wire, workspace: string, messages: number, random: Random): Ask {
  const dialect = wire === messagesWire ? MESSAGES : CHAT;
  const [tag, steps] = [newTag(), messages / 2];
  const rounds = Array.from({ length: steps }, (_, step) => {
    const said = stepOf(workspace, tag, step);
    const output = `${listing(random, SHORT_RESULT_CHARS)}${cue('step', tag, step + 1)}`;
    return [dialect.answer(said), dialect.result(said.call.id, output, step === steps - 1)];
  });
  const history = JSON.stringify([wire.user(`Add a retry limit, for ticket ${tag}.`), ...rounds.flat()]);
  const around = JSON.stringify(dialect.around(systemOf(random, workspace, tag), toolsOf(seeded(1))));
  const body = [Buffer.from(around.replace('"HISTORY"', () => history.slice(1, -1)))];
  return { wire, stream: true, body, headers: dialect.headers(tag), expected: stepOf(workspace, tag, steps) };
}

/** Bytes with blanks, and a function that fills those in place. */
function stampable(text: string): (tag: string) => Buffer {
  const bytes = Buffer.from(text);
  const blanks: number[] = [];
  for (let at = bytes.indexOf(BLANK); at >= 0; at = bytes.indexOf(BLANK, at + BLANK.length)) blanks.push(at);
  let stamped = BLANK;
  return (tag) => {
    if (tag !== stamped) for (const at of blanks) bytes.write(tag, at, 'latin1');
    stamped = tag;
    return bytes;
  };
}

/** One client's requests, conversation after conversation. `head` is how far into the first it starts, from 0 to 1. */
export function conversations({ wire, workspace, bytes, steps }: Shape, seed: number, head: number): () => Ask {
  const dialect = wire === messagesWire ? MESSAGES : CHAT;
  const random = seeded(seed);
  const [before, after = ''] = JSON.stringify(
    dialect.around(systemOf(random, workspace, BLANK), toolsOf(seeded(1))),
  ).split('"HISTORY"');
  const task = `Add a retry limit to the export job, for ticket ${BLANK}. ${cue('step', BLANK, 0)}`;

  const history = [before + JSON.stringify(wire.user(task))];
  let length = Buffer.byteLength(history.join(''));
  /** For each step: where the history stops short of its result, and the rest of that request. */
  const cuts: { at: number; newest: string }[] = [];
  for (let past = 0; past < steps / 2; past += Number(length + after.length >= bytes)) {
    const said = stepOf(workspace, BLANK, cuts.length);
    const output = `${resultOf(random, said.call)}\n${cue('step', BLANK, cuts.length + 1)}`;
    const answer = `,${JSON.stringify(dialect.answer(said))},`;
    const result = (newest: boolean) => JSON.stringify(dialect.result(said.call.id, output, newest));
    cuts.push({ at: length + Buffer.byteLength(answer), newest: result(true) });
    history.push(answer + result(false));
    length += Buffer.byteLength(answer + result(false));
  }
  const [whole, tail] = [stampable(history.join('')), stampable(after)];
  const requests = cuts.map(({ at, newest }, index) => ({ at, newest, step: index + 1 })).slice(-steps);
  const prepared = requests.map((request) => ({ ...request, newest: stampable(request.newest) }));

  let sent = Math.floor(head * prepared.length);
  let tag = newTag();
  return () => {
    if (sent % prepared.length === 0) tag = newTag();
    const { at, newest, step } = prepared[sent++ % prepared.length] as (typeof prepared)[number];
    const body = [whole(tag).subarray(0, at), newest(tag), tail(tag)];
    return { wire, stream: true, body, headers: dialect.headers(tag), expected: stepOf(workspace, tag, step) };
  };
}
