// Plays one session on a rig, as its agent would, and keeps what the simulator billed.
import { createHash, randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { request as send } from 'undici';
import { INTENTS, type Intent } from '../../src/core/turn.ts';
import { eventsOf, messagesWire } from '../../test/support/clients.ts';
import { readQuestion, verdict } from '../../test/support/judge.ts';
import type { Json, Reply } from '../../test/support/simulator-types.ts';
import { type Bill, createBill, createItemiser } from './bill.ts';
import { API_KEY, type Rig } from './rig.ts';
import { type ScriptedRequest, scriptSession } from './script.ts';
import type { Session } from './sessions.ts';

export const JUDGE_MODES = ['on', 'off', 'down'] as const;
export interface JudgeOptions {
  mode: (typeof JUDGE_MODES)[number];
  /** The share of its answers that name another intent than the label. */
  wrong: number;
  seed: number;
}

/** A proxy is not told that a session has ended, so whatever it spends in this long afterwards is in the bill. */
const AFTERWARDS_MS = 24 * 3_600_000;

export interface Turn {
  label: Intent;
  tier: string;
  judged: boolean;
  /** For a plan or review that did not open on Fable. */
  miss?: string;
}

export interface Replayed {
  bill: Bill;
  /** What `tiergate cost` says that Opus would have cost with no proxy. */
  baselineUsd?: number;
  /** The person's turns. */
  turns: Turn[];
  tiers: Record<string, { requests: number; usd: number }>;
  requests: number;
  refreshes: number;
  promptTokens: number;
  /** Requests that did not get their answer, and calls that the simulator refused. */
  failures: string[];
}

export const isDecision = (label: Intent) => label === 'plan' || label === 'review';
const isJudgeCall = (body: Json) => readQuestion(body) !== undefined;
const isRefresh = (body: Json) => body.max_tokens === 0;

/** It depends on the seed and the turn alone, so every arm meets the same mistakes. */
function answerAsJudge({ mode, wrong, seed }: JudgeOptions, label: Intent, turnId: string): Reply {
  if (mode === 'down') return { status: 529 };
  const random = createHash('sha256').update(`${seed} ${turnId}`).digest();
  const others = INTENTS.filter((intent) => intent !== label);
  const intent = random.readUInt32BE(0) / 2 ** 32 < wrong ? others[random.readUInt32BE(4) % others.length] : label;
  return verdict(intent as Intent);
}

function answerAsModel({ answer: [{ text }, ...calls], shape }: ScriptedRequest): Reply {
  return { text, calls, thinking: false, usage: { output_tokens: shape.out }, framing: 'one-write' };
}

async function post({ url }: Rig, { body, thread }: ScriptedRequest, session: string) {
  const headers = {
    'content-type': 'application/json',
    'anthropic-version': '2023-06-01',
    'x-api-key': API_KEY,
    'x-claude-code-session-id': session,
    'x-tiergate-workspace': `/tiergate-bench/${session}`,
    ...(thread && { 'x-claude-code-agent-id': thread }),
  };
  const response = await send(`${url}/v1/messages`, { method: 'POST', headers, body });
  return { headers: response.headers, text: await response.body.text() };
}

/** From the proxy's own record of the request. */
async function explainMiss({ url }: Rig, id: unknown, judged: boolean): Promise<string> {
  const log: Json = await (await fetch(`${url}/tiergate/requests?limit=5`)).json();
  const { rule, reasons } = log.find((record: Json) => record.id === id);
  if (rule !== 'decision') return `rule ${rule}, ${judged ? 'after asking the judge' : 'without asking the judge'}`;
  const limit: string = reasons.find((reason: string) => /fable/i.test(reason) && /instead|stays|refused/.test(reason));
  return (limit ?? reasons.at(-1)).replace(/about \d+/, 'too many').replace(/ \(.*/, '');
}

async function readBaseline({ url, clock }: Rig, since: number): Promise<number> {
  const period = `since=${new Date(since).toISOString()}&until=${new Date(clock.now()).toISOString()}`;
  const report: Json = await (await fetch(`${url}/tiergate/cost?${period}&misses=0`)).json();
  return report.baseline.usd;
}

export async function replay(rig: Rig, session: Session, judge: JudgeOptions): Promise<Replayed> {
  const { upstream, clock } = rig;
  const bill = createBill();
  const played: Replayed = { bill, turns: [], tiers: {}, requests: 0, refreshes: 0, promptTokens: 0, failures: [] };
  const itemise = createItemiser(bill);
  const sessionId = randomUUID();
  const startedAt = clock.now();

  /** Whatever reaches the provider while no request is open is the proxy's own upkeep. */
  async function wait(ms: number): Promise<void> {
    await clock.advance(ms);
    for (const call of upstream.calls.splice(0)) {
      bill.refreshes += call.costUsd;
      played.refreshes++;
    }
  }

  for (const request of scriptSession(session, rig.model)) {
    const { shape, label } = request;
    const where = `${session.id}, request ${++played.requests}`;
    await wait(shape.gap * 1000);
    upstream.respond = (body) => {
      if (isRefresh(body)) return {};
      return isJudgeCall(body) ? answerAsJudge(judge, label, where) : answerAsModel(request);
    };
    const { headers, text } = await post(rig, request, sessionId);
    const answer = messagesWire.readStream(eventsOf(text));
    if (!answer.stop || !isDeepStrictEqual(answer.items[0].content, request.answer)) {
      played.failures.push(`${where}: ${answer.error ?? text.slice(0, 300)}`);
    }

    const calls = upstream.calls.splice(0).filter(({ rejection }) => !rejection);
    const judged = calls.some(({ body }) => isJudgeCall(body));
    const tier = rig.arm === 'direct' ? 'opus' : String(headers['x-tiergate-tier'] ?? 'none');
    const onTier = played.tiers[tier] ?? { requests: 0, usd: 0 };
    played.tiers[tier] = onTier;
    onTier.requests++;
    for (const call of calls.filter(({ usage }) => usage)) {
      if (isJudgeCall(call.body)) {
        bill.judge += call.costUsd;
        continue;
      }
      const { input_tokens, cache_creation_input_tokens, cache_read_input_tokens } = call.usage;
      played.promptTokens += input_tokens + cache_creation_input_tokens + cache_read_input_tokens;
      onTier.usd += call.costUsd;
      itemise(request, call, clock.now());
    }
    if (shape.kind !== 'human') continue;
    const isMiss = rig.model === 'auto' && isDecision(label) && tier !== 'fable' && answer.stop;
    const miss = isMiss ? await explainMiss(rig, headers['x-tiergate-request-id'], judged) : undefined;
    played.turns.push({ label, tier, judged, miss });
  }
  await wait(AFTERWARDS_MS);
  if (rig.arm !== 'direct') played.baselineUsd = await readBaseline(rig, startedAt);
  played.failures.push(...upstream.rejections.map((rejection) => `${session.id}: the simulator refused: ${rejection}`));
  upstream.reset();
  return played;
}
