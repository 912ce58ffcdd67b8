// Plays conversations through a real proxy, as an agent would, and keeps what the simulator billed.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startServer } from '../routes/server.ts';
import { createLogger } from '../src/cli/logger.ts';
import { loadConfig } from '../src/config/load.ts';
import type { Intent } from '../src/core/turn.ts';
import { eventsOf, messagesWire, promptSize, TOOLS } from '../test/support/clients.ts';
import type { Json, Reply } from '../test/support/simulator-types.ts';
import { startAnthropic } from '../test/support/simulators.ts';
import { FAILS, PASSES } from '../test/support/work.ts';
import { type HumanTurn, PREAMBLE_TOKENS, type Step } from './workload.ts';

/** Simulated seconds before each request, and further seconds before each human turn. */
export interface Pace {
  request: number;
  turn: number;
}

export interface Billed {
  intent: Intent;
  /** The first request of a human turn. */
  opens: boolean;
  tier: string;
  rule: string;
  model: string;
  usage: Json;
  usd: number;
  promptTokens: number;
  cachedTokens: number;
  outputTokens: number;
}

const LINE = '  const total = rows.reduce(add, 0); //\n';
const filler = (tokens: number) => LINE.repeat(Math.ceil(tokens / 10));
const marked = (block: Json) => ({ ...block, cache_control: { type: 'ephemeral' } });

function toolCall({ action, result }: Step, path: string): { name: string; input: Json; result: string } {
  const printed = filler(result);
  if (action === 'read') return { name: 'read', input: { path }, result: printed };
  if (action === 'edit') return { name: 'edit', input: { path }, result: `Edit applied successfully.\n${printed}` };
  if (action === 'search') return { name: 'bash', input: { command: 'rg -n total src' }, result: printed };
  if (action === 'git') return { name: 'bash', input: { command: 'git diff' }, result: printed };
  const [call, summary] = action === 'pass' ? PASSES : FAILS;
  return { ...(call as { name: string; input: Json }), result: printed + summary };
}

/** Cache markers go where agents put them: after the system prompt, and on the newest block. */
function bodyOf(model: string, history: Json[]): string {
  const { role, content } = history.at(-1);
  const newest = { role, content: [...content.slice(0, -1), marked(content.at(-1))] };
  const body = messagesWire.body({
    model,
    system: '',
    history: [...history.slice(0, -1), newest],
    tools: TOOLS,
    stream: true,
  });
  return JSON.stringify({ ...body, system: [marked({ type: 'text', text: filler(PREAMBLE_TOKENS) })] });
}

async function startRig(now: () => number) {
  const upstream = await startAnthropic({ now });
  const home = mkdtempSync(join(tmpdir(), 'tiergate-bench-'));
  writeFileSync(join(home, 'tiergate.yaml'), 'budgets: { dailyUsd: null }\n');
  const env = {
    TIERGATE_HOME: home,
    TIERGATE_ANTHROPIC_BASE_URL: upstream.url,
    ANTHROPIC_API_KEY: 'sk-test-anthropic',
  };
  const config = loadConfig({ port: '0', env: { ...env, TIERGATE_LOG_LEVEL: 'warn' } });
  const proxy = await startServer(config, createLogger(config, process.stderr), { clock: { now } });
  async function close() {
    await proxy.close();
    await upstream.close();
    rmSync(home, { recursive: true, force: true });
  }
  return { upstream, url: proxy.url, close };
}

/** One conversation, from cold caches. `model` is what the client asks for. */
export async function replay(turns: HumanTurn[], model: string, pace: Pace): Promise<Billed[]> {
  let now = Date.now();
  const { upstream, url, close } = await startRig(() => now);
  const history: Json[] = [];
  const bill: Billed[] = [];

  async function ask(intent: Intent, opens: boolean, reply: Reply) {
    now += 1000 * (pace.request + (opens ? pace.turn : 0));
    // Reasoning is written as text: a model skips another's thinking, which would shorten only the routed prompts.
    upstream.next({ ...reply, thinking: false });
    const response = await fetch(`${url}/v1/messages`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'x-tiergate-workspace': '/srv/app' },
      body: bodyOf(model, history),
    });
    const raw = await response.text();
    const answer = messagesWire.readStream(eventsOf(raw));
    const [call, ...others] = upstream.calls.splice(0);
    if (!answer.stop || !call || others.length > 0) {
      throw new Error(`A request for ${model} was not answered in one call: ${upstream.rejections[0] ?? raw}`);
    }
    history.push(...answer.items);
    bill.push({
      intent,
      opens,
      tier: String(response.headers.get('x-tiergate-tier')),
      rule: String(response.headers.get('x-tiergate-rule')),
      model: call.body.model,
      usage: call.usage,
      usd: call.costUsd,
      promptTokens: promptSize(call),
      cachedTokens: call.usage.cache_read_input_tokens,
      outputTokens: call.usage.output_tokens,
    });
    return answer;
  }

  try {
    for (const { intent, words, steps, answer } of turns) {
      history.push({ role: 'user', content: [{ type: 'text', text: words }] });
      for (const [index, step] of steps.entries()) {
        const { result, ...call } = toolCall(step, `/srv/app/src/part${history.length}.js`);
        const { calls } = await ask(intent, index === 0, { text: filler(step.output), calls: [call] });
        history.push(...messagesWire.results(calls.map((made) => ({ ...made, text: result }))));
      }
      await ask(intent, steps.length === 0, { text: filler(answer) });
    }
    return bill;
  } finally {
    await close();
  }
}
