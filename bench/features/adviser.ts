// The local work of the adviser's commands and of the MCP tools. A simulator stands in for the model.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Json } from '../../test/support/simulator-types.ts';
import { type Reply, startAnthropic } from '../../test/support/simulators.ts';
import { newTag } from '../overhead/conversation.ts';
import { TIERGATE_BIN } from '../overhead/servers.ts';
import { count, type Feature, type Group, type Setup, time } from './feature.ts';
import { openRepository, sourcePath, TASK } from './inputs.ts';
import { createUser } from './user.ts';

const FILES = 1000;
const CHANGED_FILES = 10;
const CHANGED_BYTES = 600;
/** Of a packet, a specification or a request, at 60 characters each. */
const SENTENCES = 40;

const calls = (name: string, input: object): Reply => ({ calls: [{ name, input }] });
const answers = (fields: object): Reply => ({ text: JSON.stringify(fields) });
/** Before each answer the model lists a folder, searches the whole repository and reads a file. */
const READING = [
  calls('list', { folder: 'packages' }),
  calls('search', { text: 'formatInvoiceTotal' }),
  calls('read', { path: sourcePath(0) }),
];
const GROUNDS = {
  justification: 'It is the smaller change.',
  falsifier: 'A caller passes more than 100,000 rows.',
  evidence: [`${sourcePath(0)}:2`],
  unverified: [],
};
const SCORE = { score: 1, figures: [{ figure: '50 rows a second', source: 'specification' }] };
const ANSWERS = {
  consult: { ...GROUNDS, recommendation: 'Keep reduce.', confidence: 0.95, taste: false, reversible: true, veto: null },
  plan: { summary: 'Small.', verdict: 'PLAN', steps: ['Guard the empty list.'] },
  review: { summary: 'Sound.', verdict: 'SHIP' },
  'arch-eval': {
    ...GROUNDS,
    scores: { scale: SCORE, separability: SCORE, resourceIntensity: SCORE },
    options: ['One process', 'Services'].map((name) => ({ name, description: name, meetsFigures: true, why: 'Fits.' })),
    recommended: 'One process',
    title: 'Keep one process',
    boundaries: [],
  },
};
const VERDICTS = { consult: 'adopt', plan: 'PLAN', review: 'SHIP', 'arch-eval': 'recommended' };

const question = () => `Should the sum in part ${newTag()} use reduce or a loop?`;

async function openAdviser(setup: Setup) {
  const { scale, defer } = setup;
  const { root, edit } = await openRepository(setup, FILES * scale);
  const changed = edit(CHANGED_FILES * scale, CHANGED_BYTES);
  const claude = await startAnthropic({ apiKey: null });
  defer(claude.close);
  const env = { ANTHROPIC_API_KEY: 'made-up-key', TIERGATE_ANTHROPIC_BASE_URL: claude.url };
  const input = count(FILES * scale, 'files');
  const sentence = (_: unknown, index: number) =>
    `Part ${index} adds up its rows one at a time, and is easy to read.\n`;

  function workflow(name: keyof typeof ANSWERS, act: () => Promise<Json>): Feature {
    function check({ verdict }: Json): void {
      assert.equal(verdict, VERDICTS[name]);
      const sent = claude.calls.at(-1)?.text ?? '';
      assert.ok(!sent.includes('"is_error":true'), 'One of the reading tools failed.');
      if (name === 'review') assert.ok(changed.every((path) => sent.includes(path)));
    }
    function run() {
      const script = [...READING, answers(ANSWERS[name])];
      // A call with no tools is the cheap tier's, which condenses a brief.
      claude.respond = ({ tools }) => (tools ? script.shift() : { text: 'The files add up rows.' });
      return time(act, check, claude);
    }
    return { name, input, run };
  }
  const text = Array.from({ length: SENTENCES * scale }, sentence).join('');
  return { user: createUser({ cwd: root, env }), edit, input, text, workflow };
}

export const adviser: Group = async (setup) => {
  const { user, text, workflow } = await openAdviser(setup);
  const file = join(user.home, 'context.md');
  writeFileSync(file, text);
  return [
    workflow('consult', () => user.json(['consult', '--question', question(), '--packet', file])),
    workflow('plan', () => user.json(['plan', TASK])),
    workflow('review', () => user.json(['review', '--cold'])),
    workflow('arch-eval', () => user.json(['arch-eval', file])),
  ];
};

export const mcp: Group = async (setup) => {
  const { user, edit, input, text, workflow } = await openAdviser(setup);
  const client = new Client({ name: 'bench', version: '1' });
  const { cwd, env } = user;
  const server = { command: process.execPath, args: [TIERGATE_BIN, 'mcp'], cwd, env, stderr: 'ignore' as const };
  await client.connect(new StdioClientTransport(server));
  setup.defer(() => client.close());

  async function call(name: string, fields: Record<string, unknown> = {}): Promise<Json> {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: fields });
    assert.ok(!isError, JSON.stringify(content));
    return structuredContent;
  }
  function afterEdit(name: string, check: (data: Json) => void): Feature {
    return { name, input, run: () => edit() && time(() => call(name), check) };
  }
  await call('status');
  const route = () => call('route', { text: `${TASK}.\n\n${text}${newTag()}` });
  return [
    afterEdit('status', ({ changedFiles }) => assert.equal(changedFiles[0].path, sourcePath(0))),
    afterEdit('spark', ({ suggestion }) => assert.match(suggestion, /test/)),
    {
      name: 'route',
      input: count(SENTENCES * setup.scale, 'sentences'),
      run: () => time(route, ({ intent }) => assert.equal(intent, 'debug')),
    },
    workflow('consult', () => call('consult', { question: question(), packet: text })),
    workflow('plan', () => call('plan', { tasks: [TASK] })),
    workflow('review', () => call('review', { cold: true })),
  ];
};
