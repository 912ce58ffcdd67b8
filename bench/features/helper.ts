// The routing helper, asked what Claude Code's mod asks it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { HelperMethods } from '../../src/agents/shared/helper-protocol.ts';
import type { Message } from '../../src/core/hub.ts';
import { NO_USAGE } from '../../src/core/record.ts';
import { newTag } from '../overhead/conversation.ts';
import { scratchWorkspace } from '../overhead/scratch.ts';
import { count, type Group, type Setup, time } from './feature.ts';
import { type PastStep, pastSteps, TASK } from './inputs.ts';
import { toHistory } from './proxy.ts';
import { createUser, type User } from './user.ts';

const STEPS = 100;
const TIMED_STEPS = 35;
const USAGE = { ...NO_USAGE, cacheRead: 40_000, cacheWrite5m: 500, output: 100 };

async function startHelper(user: User, { defer }: Setup) {
  const child = user.start(['routing-helper']);
  const closed = once(child, 'close');
  defer(() => child.stdin.end() && closed);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let id = 0;
  async function ask<Method extends keyof HelperMethods>(method: Method, params: HelperMethods[Method]['params']) {
    child.stdin.write(`${JSON.stringify({ id: id++, method, params })}\n`);
    const { result, error } = JSON.parse((await lines.next()).value ?? '{"error":"The helper has ended."}');
    assert.ok(result, error);
    return result as HelperMethods[Method]['result'];
  }
  await ask('open', { version: 1, hasApiKey: true });
  return ask;
}

export const helper: Group = async (setup) => {
  const cwd = scratchWorkspace();
  const ask = await startHelper(createUser({ cwd, settings: { routing: { judge: false } } }), setup);
  const steps = STEPS * setup.scale;

  /** A resumed session. Each call of the returned function is its next step, which a message may open. */
  function openSession() {
    const id = newTag();
    const coming = pastSteps(cwd, id, steps + TIMED_STEPS + 2);
    const headers = { 'x-claude-code-session-id': id };
    const thread = { thread: id, isSubagent: false, headers, system: `Working directory: ${cwd}`, windows: [] };
    let unsent: Message[] = toHistory(coming.splice(0, steps));
    let sent = 0;
    function update() {
      const [kept, added] = [sent, unsent];
      [sent, unsent] = [sent + added.length, []];
      return { ...thread, model: 'claude-opus-5-6', kept, added };
    }
    async function step(text?: string) {
      const { call, result } = coming.shift() as PastStep;
      await ask('prepare', { ...update(), prompt: text ? { text, planMode: false } : undefined });
      if (text) unsent.push({ role: 'user', content: [{ type: 'text', text }] });
      const { step = '', target } = await ask('start', update());
      const answer = { text: '', callIds: [call.id], outputChars: 100 };
      await ask('end', { step, outcome: 'ok', usage: USAGE, isCommitted: true, answer, windows: [] });
      unsent = toHistory([{ call, result }]);
      return target?.model ?? '';
    }
    return (text?: string) =>
      time(
        () => step(text),
        (model) => assert.match(model, /sonnet/),
      );
  }

  const input = count(steps, 'steps');
  const [talking, working] = [openSession(), openSession()];
  await working(TASK);
  return [
    { name: 'a resumed session', input, run: () => openSession()(TASK) },
    { name: "a person's message", input, runs: 11, run: () => talking(`${TASK} ${newTag()}`) },
    { name: 'a tool step', input, runs: TIMED_STEPS, run: () => working() },
  ];
};
