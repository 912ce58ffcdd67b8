// Each dialect against each upstream format, through `tiergate serve`.
import assert from 'node:assert/strict';
import { type Answer, messagesWire, WIRES, type Wire } from '../../test/support/clients.ts';
import type { Json } from '../../test/support/simulator-types.ts';
import {
  type Simulator,
  startAnthropic,
  startGemini,
  startOpenAI,
  startResponses,
} from '../../test/support/simulators.ts';
import { describe, readAnswer, send } from '../overhead/client.ts';
import { newTag } from '../overhead/conversation.ts';
import { scratchWorkspace } from '../overhead/scratch.ts';
import { type Server, start, tiergate } from '../overhead/servers.ts';
import { count, type Feature, type Group, time } from './feature.ts';
import { type PastStep, pastSteps } from './inputs.ts';

const STEPS = 100;
const TOOLS = ['Read', 'Grep', 'Edit', 'Bash'].map((name) => ({
  name,
  description: `The ${name} tool.`,
  parameters: { type: 'object', properties: { file_path: { type: 'string' } } },
}));
const CHAT_MODEL = { provider: 'host', prices: { input: 1, output: 4 }, context: 1_000_000, maxOutput: 32_000 };

const UPSTREAMS: Record<string, { start(options: object): Promise<Simulator>; settings(url: string): object }> = {
  messages: { start: startAnthropic, settings: () => ({}) },
  chat: {
    start: startOpenAI,
    settings: (url) => ({
      providers: { host: { api: 'openai-chat', baseUrl: `${url}/v1`, apiKeyEnv: 'OPENAI_API_KEY' } },
      models: { large: CHAT_MODEL },
      tiers: { fable: 'large', opus: 'large', sonnet: 'large', cheap: 'large' },
    }),
  },
  responses: {
    start: startResponses,
    settings: (url) => ({ use: 'openai', providers: { openai: { baseUrl: `${url}/v1` } } }),
  },
  gemini: { start: startGemini, settings: (url) => ({ use: 'google', providers: { google: { baseUrl: url } } }) },
};

/** An earlier answer with one call, as each dialect's client keeps it. */
const CALL_ITEMS: Record<string, (call: PastStep['call']) => Json> = {
  messages: (call) => ({ role: 'assistant', content: [{ type: 'tool_use', ...call }] }),
  chat: ({ id, name, input }) => ({
    role: 'assistant',
    tool_calls: [{ id, type: 'function', function: { name, arguments: JSON.stringify(input) } }],
  }),
  responses: ({ id, name, input }) => ({ type: 'function_call', call_id: id, name, arguments: JSON.stringify(input) }),
  gemini: ({ id, name, input }) => ({ role: 'model', parts: [{ functionCall: { id, name, args: input } }] }),
};

export function toHistory(steps: PastStep[], wire = messagesWire): Json[] {
  return steps.flatMap(({ prompt, call, result }) => [
    ...(prompt ? [wire.user(prompt)] : []),
    CALL_ITEMS[wire.name]?.(call),
    ...wire.results([{ ...call, text: result }]),
  ]);
}

/** A conversation that the proxy has not seen. Each call of the returned function is its next step. */
export function openConversation(server: Server, upstream: Simulator, wire: Wire, workspace: string, steps: number) {
  const tag = newTag();
  const system = `You are a coding agent in session ${tag}.\nWorking directory: ${workspace}`;
  let newest = `Go on with ticket ${newTag()}`;
  const history = [...toHistory(pastSteps(workspace, tag, steps), wire), wire.user(newest)];

  function check({ text, calls, stop, items }: Answer, input: object): void {
    assert.deepEqual([text, calls.map(({ json }) => JSON.parse(json)), stop], [newest, [input], 'calls']);
    const sent = upstream.calls.map((call) => call.text);
    assert.equal(sent.length, 1, `The upstream was called ${sent.length} times. ${upstream.rejections}`);
    assert.ok(
      sent[0]?.includes(newest) && sent[0].split(tag).length > steps,
      'The upstream got a part of the history.',
    );
    newest = `The file holds ${newTag()}`;
    history.push(...items, ...wire.results(calls.map((call) => ({ ...call, text: newest }))));
  }

  return () => {
    const input = { file_path: `${workspace}/src/${newTag()}.js` };
    upstream.respond = () => ({ text: newest, calls: [{ name: 'Read', input }] });
    const body = [
      Buffer.from(JSON.stringify(wire.body({ model: 'auto', system, history, tools: TOOLS, stream: true }))),
    ];
    return time(
      () => send(server, { wire, stream: true, body }),
      (reply) => {
        assert.equal(reply.status, 200, describe(reply));
        check(readAnswer(wire, true, reply), input);
      },
      upstream,
    );
  };
}

export const proxy: Group = async ({ scale, defer }) => {
  const workspace = scratchWorkspace();
  const steps = STEPS * scale;
  const input = count(steps, 'steps');
  const features: Feature[] = [];
  for (const [format, { start: startUpstream, settings }] of Object.entries(UPSTREAMS)) {
    const upstream = await startUpstream({ apiKey: null, context: CHAT_MODEL.context });
    defer(upstream.close);
    const program = tiergate(upstream.url);
    const server = await start({
      ...program,
      env: { ...program.env, OPENAI_API_KEY: 'made-up-key', GEMINI_API_KEY: 'made-up-key' },
      settings: JSON.stringify({ routing: { judge: false }, ...settings(upstream.url) }),
    });
    defer(server.stop);
    for (const wire of WIRES) {
      const open = () => openConversation(server, upstream, wire, workspace, steps);
      features.push(
        { name: `${wire.name} to ${format}, first seen`, input, run: () => open()() },
        { name: `${wire.name} to ${format}, warm step`, input, runs: 5, run: open() },
      );
    }
  }
  return features;
};
