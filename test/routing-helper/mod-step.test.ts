// The mod's side of a step, on a scripted clock. Claude Code and the helper's answers are played here.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { routeStep } from '../../src/agents/claude-code/mod/step.ts';

const helper = vi.hoisted(() => ({ asked: [], isDown: false }));
vi.mock('../../src/agents/claude-code/mod/connection.ts', () => ({
  async ask(_, method, buildParams) {
    helper.asked.push(method);
    if (method === 'start') return { step: 'one', target: { model: 'routed' } };
    if (method === 'check') return { isDown: helper.isDown };
    const { outcome, isCommitted } = await buildParams(undefined);
    return { target: outcome === 'failed' && !isCommitted ? { model: 'own' } : undefined };
  },
}));

const $ = {
  clock: {
    after(ms, run) {
      const timer = setTimeout(run, ms);
      return { cancel: () => clearTimeout(timer) };
    },
  },
  session: { usage: async () => ({ rateLimits: [] }) },
};
const engine = (name) => ({ kind: 'engine', name });
const answer = (name) => [
  { kind: 'text', text: name, name },
  { kind: 'stop', stopReason: 'end_turn' },
];

/** A number in the routed model's script is a wait. Returns the names of the chunks that Claude Code is given. */
async function play(script, isDown = false) {
  Object.assign(helper, { asked: [], isDown });
  async function* send({ model }) {
    for (const item of model === 'own' ? answer('own') : script) {
      if (typeof item === 'number') await new Promise((resolve) => setTimeout(resolve, item));
      else yield item;
    }
  }
  const names = [];
  const reading = (async () => {
    const stream = routeStep($, { model: 'own' }, Object.assign(send, { signal: new AbortController().signal }));
    for await (const { name } of stream) if (name) names.push(name);
  })();
  await vi.runAllTimersAsync();
  await reading;
  return names;
}

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const RETRIES = [engine('retry 1'), 1000, engine('retry 2'), 9000, engine('retry 3'), 9000, engine('error')];

test('a model that is down gives way before any of its retries is shown', async () => {
  expect(await play(RETRIES, true)).toEqual(['own']);
});

test('a model that passes the probe shows its retries, and still gives way if they all fail', async () => {
  expect(await play(RETRIES)).toEqual(['retry 1', 'retry 2', 'retry 3', 'own']);
});

test('a model that thinks for long is not probed', async () => {
  const script = [engine('message'), engine('block'), 60_000, ...answer('routed')];
  expect(await play(script, true)).toEqual(['message', 'block', 'routed']);
  expect(helper.asked).toEqual(['start', 'end']);
});
