// What `doctor --live` asks of a real model, and how the answers are judged.
import { priceWorstCase } from '../budget/price.ts';
import { type Block, type HubRequest, isThinking, joinTextBlocks, type Message } from '../core/hub.ts';
import { getFormatName, type Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import { THINKING_LEFT_OUT } from '../gateway/attempt-loop.ts';
import { wasBilledAsRead } from '../gateway/keep-warm/saving.ts';
import { newId } from '../lib/hash.ts';
import { countMaxTokens } from '../lib/tokens/ceiling.ts';
import { getUpstream } from '../upstreams/registry.ts';
import { type DoctorResult, fail, notChecked, pass, warn } from './finding.ts';
import { LiveCallError, type LiveCallResult, type LiveClient } from './live-client.ts';

const MAX_OUTPUT = 1500;
/** Room for the tool, the contracts and the history. */
const OTHER_TOKENS = 4000;
/** Some models cache nothing under 4,096 tokens. */
const SYSTEM = `This is a test of a connection. Do as asked, and be brief. The rest is filler.\n${'one two three four five six seven eight nine ten\n'.repeat(430)}`;
const TOOL = {
  name: 'open_locker',
  description: 'Opens the locker with this number, and returns the word inside.',
  input_schema: { type: 'object', properties: { number: { type: 'integer' } }, required: ['number'] },
};
/** Each is hard enough that a model which chooses when to think does so. */
const TURNS = [
  { skill: 'plan', locker: 'the least number that leaves 3 when divided by 7, 5 when by 11 and 8 when by 13' },
  { skill: 'review', locker: 'the sum of the primes between 80 and 110' },
];

const SEE_LOG = '`tiergate log --json` shows each attempt.';

/** Whether the cache of the tool loop's requests can be refreshed. */
function canRefresh(model: Model): boolean {
  const sample = { messages: [], cache_control: { type: 'ephemeral' }, ...toThinkingParameter(model) };
  return getUpstream(model).format.refresh?.findLifetimeMs(sample, model) !== undefined;
}

export function countLiveCalls(model: Model): number {
  return 1 + 2 * TURNS.length + Number(canRefresh(model));
}

/** The worst-case cost of all the calls, which becomes the cap of their proxy. */
export function computeLiveCeiling(model: Model): Nanos {
  const inTheLoop = priceWorstCase({ model, inputTokens: countMaxTokens(SYSTEM) + OTHER_TOKENS }, MAX_OUTPUT);
  return priceWorstCase({ model, inputTokens: OTHER_TOKENS }, MAX_OUTPUT) + (countLiveCalls(model) - 1) * inTheLoop;
}

function toCallFailure(error: unknown): DoctorResult {
  if (!(error instanceof LiveCallError)) throw error;
  return fail(error.message, `Fix that, and try again. ${SEE_LOG}`);
}

export async function checkStreaming(client: LiveClient, { id }: Model): Promise<DoctorResult> {
  const messages: Message[] = [{ role: 'user', content: 'Count from one to forty in words, and say nothing else.' }];
  try {
    const turn = { conversation: newId('doctor'), skill: 'none' };
    const { chunks } = await client({ model: id, max_tokens: MAX_OUTPUT, messages }, turn);
    if (chunks > 1) return pass(`${id} answered in ${chunks} chunks, and ended its stream.`);
    if (chunks === 0) return fail(`${id} streamed no text.`, `Check that the base URL leads to this model. ${SEE_LOG}`);
    return warn(`${id} answered in one chunk.`, 'Turn off buffering in any gateway between tiergate and the provider.');
  } catch (error) {
    return toCallFailure(error);
  }
}

function toThinkingParameter({ thinking }: Model): Pick<HubRequest, 'thinking'> {
  if (thinking.includes('adaptive')) return { thinking: { type: 'adaptive' } };
  return thinking.includes('enabled') ? { thinking: { type: 'enabled', budget_tokens: 1024 } } : {};
}

interface AnsweredCall extends LiveCallResult {
  sent: Parameters<LiveClient>;
}

/** Two turns under two skills, each a tool call and an answer. Every call that is answered is added to `calls`. */
async function runToolLoop(client: LiveClient, model: Model, calls: AnsweredCall[]): Promise<void> {
  const conversation = newId('doctor');
  // The prompt starts with a fresh id, so a cache hit can only come from this run.
  const system = `${conversation}\n${SYSTEM}`;
  const messages: Message[] = [];
  const fixed = { model: model.id, max_tokens: MAX_OUTPUT, system, tools: [TOOL], ...toThinkingParameter(model) };

  async function say(content: Message['content'], skill: string): Promise<Block[]> {
    messages.push({ role: 'user', content });
    const request: HubRequest = { ...fixed, output_config: { effort: 'high' }, messages: [...messages] };
    const call = await client(request, { conversation, skill });
    calls.push({ ...call, sent: [request, { conversation, skill }] });
    messages.push({ role: 'assistant', content: call.reply.content });
    return call.reply.content;
  }

  for (const { skill, locker } of TURNS) {
    const task = `The locker's number is ${locker}. Work it out, call ${TOOL.name} once, and then say only the word.`;
    const uses = (await say(task, skill)).filter((block) => block.type === 'tool_use');
    if (uses.length === 0) throw new LiveCallError(`${model.id} did not call the tool that it was asked to.`);
    const word = newId('word').slice(0, 11);
    const results = uses.map(({ id }): Block => ({ type: 'tool_result', tool_use_id: id, content: word }));
    const answer = joinTextBlocks(await say(results, skill), '');
    if (!answer.includes(word)) throw new LiveCallError(`${model.id} did not repeat what the tool returned.`);
  }
}

function judgeThinking(calls: LiveCallResult[], model: Model): DoctorResult {
  // The proxy recovers from a rejection by itself, so only the record shows one.
  if (calls.some(({ attempts }) => attempts.some(({ notes }) => notes.includes(THINKING_LEFT_OUT)))) {
    const fix =
      'Agents work, but lose their thinking and cache. Check for a gateway that rewrites prompts, or report it.';
    return fail(`${model.id} rejected its own earlier thinking.`, fix);
  }
  const firstTurn = calls.slice(0, 2);
  if (firstTurn.some(({ reply }) => reply.content.some(isThinking))) {
    return pass(`${model.id} used a tool under two skills, and accepted its earlier thinking.`);
  }
  const detail = `${model.id} used a tool under two skills, but did not think, so no thinking was sent back.`;
  return warn(detail, 'Try again, if this model can think.');
}

function judgeCache(calls: LiveCallResult[], { id, provider }: Model): DoctorResult {
  const reads = calls.slice(1).map(({ attempts }) => attempts.at(-1)?.usage.cacheRead ?? 0);
  if (reads.length === 0) return notChecked('The tool loop ended before its second call.');
  const hits = reads.filter((tokens) => tokens > 0);
  if (hits.length === reads.length)
    return pass(`Each later call read ${Math.min(...hits)} tokens or more from the cache.`);
  const detail = `${id} reported a cache hit for ${hits.length} of ${reads.length} calls that repeated a prompt.`;
  // Only the Messages API promises a hit.
  if (getFormatName(provider) !== 'messages')
    return warn(
      detail,
      'If this provider has a prompt cache, try again. Without one, each step pays for the whole prompt.',
    );
  return fail(
    detail,
    'Each miss pays for the whole prompt. Check for a gateway that drops cache_control or changes keys.',
  );
}

/** Sends the last request again for no output, as a refresh does. */
async function checkRefresh(client: LiveClient, model: Model, last?: AnsweredCall): Promise<DoctorResult> {
  if (!canRefresh(model)) return notChecked(`The cache of these calls to ${model.id} cannot be refreshed.`);
  if (!last) return notChecked('The cache check did not pass.');
  const fix = 'Check for a gateway that rewrites requests, or set cache.keepWarmMinutes to 0.';
  const [request, turn] = last.sent;
  try {
    const usage = (await client({ ...request, max_tokens: 0 }, turn)).attempts.at(-1)?.usage;
    return usage && wasBilledAsRead(usage)
      ? pass(`A refresh read ${usage.cacheRead} tokens from the cache, and was billed for no answer.`)
      : warn(`${model.id} billed a refresh as more than a read.`, fix);
  } catch (error) {
    return warn(toCallFailure(error).detail, fix);
  }
}

export async function checkToolLoop(
  client: LiveClient,
  model: Model,
): Promise<{ tools: DoctorResult; cache: DoctorResult; refresh: DoctorResult }> {
  const calls: AnsweredCall[] = [];
  const tools = await runToolLoop(client, model, calls).then(() => judgeThinking(calls, model), toCallFailure);
  const cache = judgeCache(calls, model);
  return {
    tools,
    cache,
    refresh: await checkRefresh(client, model, cache.status === 'pass' ? calls.at(-1) : undefined),
  };
}
