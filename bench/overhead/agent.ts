// The agents of first-token.ts, on the official SDK and Node's own fetch: node agent.js PLAN. It prints their timings.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import Anthropic from '@anthropic-ai/sdk';
import { messagesWire } from '../../test/support/clients.ts';
import { seeded } from '../random.ts';
import { conversations, MESSAGES, newTag, resultOf } from './conversation.ts';
import { contentOf, cue, type Said, STEP_KINDS, type StepKind, slowStepOf, stepOf } from './script.ts';
import { AGENT_BYTES } from './workloads.ts';

export interface AgentPlan {
  workspace: string;
  rounds: number;
  pauseMs: number;
  /** With `keepsOpen`, the upstream tells the agent that it may keep its connection. */
  agents: { url: string; keepsOpen?: boolean; startMs: number }[];
}

/** The times count from the agent's call of the SDK. */
export interface StepTiming {
  kind: StepKind;
  firstTokenMs: number;
  lastByteMs: number;
  fault?: string;
}

/** Its words make tiergate ask the judge, if that is on. */
const PERSON_SAYS = 'Now the export sometimes hangs in production. Find out why.';

const { workspace, rounds, pauseMs, agents }: AgentPlan = JSON.parse(process.argv[2] ?? '');

async function timeStep(client: Anthropic, request: Anthropic.MessageStreamParams, kind: StepKind, expected: object[]) {
  const started = performance.now();
  let firstTokenMs = Number.NaN;
  const stream = client.messages.stream(request).on('streamEvent', ({ type }) => {
    if (type === 'content_block_delta') firstTokenMs ||= performance.now() - started;
  });
  const content = await stream.finalMessage().then((message) => JSON.parse(JSON.stringify(message.content)), String);
  const fault = isDeepStrictEqual(content, expected) ? undefined : `the answer was ${JSON.stringify(content)}`;
  return { kind, firstTokenMs, lastByteMs: performance.now() - started, fault };
}

async function converse({ url, keepsOpen, startMs }: AgentPlan['agents'][number], index: number) {
  const [tag, random] = [newTag(), seeded(index + 1)];
  const client = new Anthropic({
    baseURL: url,
    apiKey: 'made-up-key',
    maxRetries: 0,
    defaultHeaders: MESSAGES.headers(tag),
  });
  const { body } = conversations({ wire: messagesWire, workspace, bytes: AGENT_BYTES, steps: 1 }, 2, 0)();
  const request = JSON.parse(Buffer.concat(body).toString());
  // The newest result is the one with the cache marker, and each step writes its own.
  const history: object[] = request.messages.slice(0, -2);
  let call: Said['call'] = stepOf(workspace, tag, 0).call;
  history.push(MESSAGES.answer(stepOf(workspace, tag, 0)));

  const timings: StepTiming[] = [];
  const kinds = Array.from({ length: rounds }, () => STEP_KINDS).flat();
  await sleep(startMs);
  // The first step is not timed. It has a history that is new to tiergate, and no connection to reuse.
  for (const [position, kind] of (['text', ...kinds] as const).entries()) {
    if (position > 0) await sleep(pauseMs);
    const step = position + 1;
    const words: string = `${call ? resultOf(random, call) : PERSON_SAYS}\n${cue('slow', tag, step, kind, keepsOpen ? 'keep-open' : 'no-hint')}`;
    const toMessage = (newest: boolean) => (call ? MESSAGES.result(call.id, words, newest) : messagesWire.user(words));
    const said = slowStepOf(workspace, tag, step, kind);
    const timing = await timeStep(
      client,
      { ...request, messages: [...history, toMessage(true)] },
      kind,
      contentOf(said),
    );
    if (position > 0 || timing.fault) timings.push(timing);
    history.push(toMessage(false), { role: 'assistant', content: contentOf(said) });
    call = said.call;
  }
  return timings;
}

console.log(JSON.stringify(await Promise.all(agents.map(converse))));
