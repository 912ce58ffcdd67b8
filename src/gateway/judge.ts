// The call to the judge: one attempt on the cheap tier, with a deadline, a cache and a circuit breaker of its own.

import { readFileSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import type { ClientKey } from '../core/client-key.ts';
import { type HubRequest, joinTextBlocks } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import { type Prompt, toPlainPrompt } from '../core/prompt.ts';
import { JUDGE, type RequestRecord } from '../core/record.ts';
import { measureRequest } from '../core/request-size.ts';
import type { Classification } from '../core/turn.ts';
import { digest, newId } from '../lib/hash.ts';
import { shippedPath } from '../lib/package.ts';
import { startTimeline, type Timeline } from '../monitoring/timeline.ts';
import { JUDGE_INSTRUCTIONS_FILE, parseVerdict, VERDICT_SCHEMA } from '../routing/judge/question.ts';
import { getUpstream } from '../upstreams/registry.ts';
import { type AttemptContext, type AttemptDeps, runAttempt } from './attempt.ts';
import { createCircuitBreaker } from './circuit-breaker.ts';
import type { Clock } from './clock.ts';

/** A probe makes a person wait, and their messages are minutes apart, so the circuit stays open for long. */
const BREAKER_TIMING = { minFailingMs: 0, minOpenMs: 60_000, maxOpenMs: 15 * 60_000 };
const MAX_VERDICT_TOKENS = 300;

interface JudgeRequest extends Pick<AttemptContext, 'keepFree'> {
  /** From `buildJudgeQuestion`. */
  question: string;
  origin: Pick<RequestRecord, 'conversation' | 'workspace' | 'agent'>;
  /** The models that may be asked, in order. By default, all of the cheap tier's. */
  models?: Model[];
  timeline?: Timeline;
  key?: ClientKey;
  /** Replaces the call to the provider, where an agent makes the calls itself. */
  call?: JudgeCall;
}

/** `text` is absent unless the model gave a whole answer in time. */
export type JudgeCall = (
  request: JudgeRequest,
  settings: { model: Model; instructions: string; maxTokens: number },
) => Promise<{ isSent: boolean; text?: string }>;

/** Undefined when there is no verdict in time, for whatever reason. The request then goes as if there were no judge. */
export type Judge = (request: JudgeRequest) => Promise<Classification | undefined>;

function buildJudgePrompt(instructions: string, question: string, model: Model): Prompt {
  const hub: HubRequest = {
    model: model.id,
    messages: [{ role: 'user', content: question }],
    max_tokens: MAX_VERDICT_TOKENS,
    thinking: { type: 'disabled' },
    output_config: { format: { type: 'json_schema', schema: VERDICT_SCHEMA } },
  };
  const decoded = { hub, stream: false, dropped: [] };
  hub.system = [instructions, ...getUpstream(model).format.emulationInstructions(decoded, model)].join('\n');
  return toPlainPrompt(decoded);
}

export function createJudge(services: AttemptDeps & { clock: Clock }): Judge {
  const { config, clock, log } = services;
  /** Calls under way are here too, so that the same question is paid for once. */
  const verdicts = new LRUCache<string, ReturnType<Judge>>({ max: 500 });
  // It is not the requests' breaker, because a model that is too slow to judge may still serve them well.
  const warn = (message: string) => log.warn(`The classifier decides without the judge for now: ${message}`);
  const breaker = createCircuitBreaker(clock.monotonic, warn, BREAKER_TIMING);
  let instructions: string | undefined;

  const callProvider: JudgeCall = async ({ question, origin, timeline, key, keepFree }, { model, instructions }) => {
    const prompt = buildJudgePrompt(instructions, question, model);
    const record: RequestRecord = {
      id: newId('req'),
      at: clock.now(),
      dialect: 'internal',
      ...origin,
      subagent: false,
      key: key?.name,
      rule: JUDGE,
      // Reports group by skill, so this gives the judge a row of its own.
      skill: JUDGE,
      reasons: [],
      outcome: 'failed',
      attempts: [],
    };
    const context = { prompt, size: measureRequest(prompt.hub), record, key, keepFree };
    const result = await runAttempt(
      services,
      { ...context, signal: AbortSignal.timeout(clock.judgeMs), timeline: timeline ?? startTimeline(record.id) },
      { model, effort: 'low', notes: [] },
    );
    const text = result.outcome === 'ok' ? joinTextBlocks(result.reply.content, '') : undefined;
    return { isSent: result.outcome !== 'blocked', text };
  };

  const ask: Judge = async (request) => {
    const { models = config.catalogue.tierLists.cheap ?? [] } = request;
    const callable = models.filter((one) => one.provider.usable && !breaker.isOpen(one));
    // The deadline leaves no time for a second host, so a failure moves the next question there.
    const model = callable.find((one) => !breaker.isFailing(one)) ?? callable[0];
    if (!model) return undefined;
    instructions ??= readFileSync(shippedPath(...JUDGE_INSTRUCTIONS_FILE), 'utf8');
    const monitor = breaker.monitor(model);
    const { call = callProvider } = request;
    // It rejects only if nothing was sent: the store failed, or the deadline passed in the budget's queue.
    const reply = await call(request, { model, instructions, maxTokens: MAX_VERDICT_TOKENS }).catch(() => undefined);
    const verdict = reply?.text === undefined ? undefined : parseVerdict(reply.text, model.id);
    if (verdict) monitor.onEnd({ outcome: 'ok' });
    else if (reply?.isSent) monitor.onFailure();
    else monitor.onEnd();
    return verdict;
  };

  return async (request) => {
    const cacheKey = digest(request.key?.name ?? '', request.origin.workspace ?? '', request.question);
    const asked = verdicts.get(cacheKey) ?? ask(request);
    verdicts.set(cacheKey, asked);
    const verdict = await asked;
    if (!verdict) verdicts.delete(cacheKey);
    return verdict;
  };
}
