// The optional judge: when the classifier is unsure of a person's words, the cheap tier is asked, with a short timeout.

import { readFileSync } from 'node:fs';
import { LRUCache } from 'lru-cache';
import type { ClientKey } from '../core/client-key.ts';
import { type HubRequest, joinTextBlocks } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import { type Prompt, toPlainPrompt } from '../core/prompt.ts';
import type { RequestRecord } from '../core/record.ts';
import { measureRequest } from '../core/request-size.ts';
import { type Classification, INTENTS } from '../core/turn.ts';
import { digest, newId } from '../lib/hash.ts';
import { parseObject } from '../lib/json.ts';
import { shippedPath } from '../lib/package.ts';
import { startTimeline, type Timeline } from '../monitoring/timeline.ts';
import { isModelAllowed } from '../routing/allowed-tiers.ts';
import { getUpstream } from '../upstreams/registry.ts';
import { type AttemptDeps, runAttempt } from './attempt.ts';
import type { Clock } from './clock.ts';

/** Enough for the request itself. The middle of a long message is pasted material. */
const MAX_CHARS_PER_END = 1_000;
/** Enough to count as sure, and too little for the `light` rule, which sends a request to the cheap tier. */
const CONFIDENCE = 0.6;
const VERDICT_SCHEMA = {
  type: 'object',
  properties: { intent: { type: 'string', enum: INTENTS } },
  required: ['intent'],
  additionalProperties: false,
};

type JudgeOrigin = Pick<RequestRecord, 'conversation' | 'workspace' | 'agent'>;
/** Undefined when there is no verdict in time, for whatever reason. The request then goes as if there were no judge. */
export type Judge = (words: string, origin: JudgeOrigin, timeline?: Timeline) => Promise<Classification | undefined>;
type SharedJudge = (words: string, origin: JudgeOrigin, timeline?: Timeline, key?: ClientKey) => ReturnType<Judge>;

function buildJudgePrompt(words: string, model: Model): Prompt {
  const text =
    words.length > 2 * MAX_CHARS_PER_END
      ? `${words.slice(0, MAX_CHARS_PER_END)}\n…\n${words.slice(-MAX_CHARS_PER_END)}`
      : words;
  const hub: HubRequest = {
    model: model.id,
    messages: [{ role: 'user', content: `<message>\n${text}\n</message>` }],
    max_tokens: 300,
    thinking: { type: 'disabled' },
    output_config: { format: { type: 'json_schema', schema: VERDICT_SCHEMA } },
  };
  const decoded = { hub, stream: false, dropped: [] };
  const instructions = getUpstream(model).format.emulationInstructions(decoded, model);
  hub.system = [readFileSync(shippedPath('policies', 'judge.md'), 'utf8'), ...instructions].join('\n');
  return toPlainPrompt(decoded);
}

export function createJudge(services: AttemptDeps & { clock: Clock }): SharedJudge {
  const model = services.config.catalogue.tiers.cheap;
  /** Verdicts are cached, so that a retried request neither pays again nor gets another route. */
  const verdicts = new LRUCache<string, ReturnType<Judge>>({ max: 500 });

  const ask: SharedJudge = async (words, origin, timeline, key) => {
    if (!model?.provider.usable || !isModelAllowed(services.config, key?.tiers, 'cheap')) return undefined;
    const prompt = buildJudgePrompt(words, model);
    const record: RequestRecord = {
      id: newId('req'),
      at: services.clock.now(),
      dialect: 'internal',
      ...origin,
      subagent: false,
      key: key?.name,
      rule: 'judge',
      skill: null,
      reasons: [],
      outcome: 'failed',
      attempts: [],
    };
    const signal = AbortSignal.timeout(services.clock.judgeMs);
    const result = await runAttempt(
      services,
      { prompt, size: measureRequest(prompt.hub), record, key, signal, timeline: timeline ?? startTimeline(record.id) },
      { model, effort: 'low', notes: [] },
    );
    const named = result.outcome === 'ok' ? parseObject(joinTextBlocks(result.reply.content, ''))?.intent : undefined;
    const intent = INTENTS.find((known) => known === named);
    return intent && { intent, confidence: CONFIDENCE, reasons: [`the judge (${model.id}) read it as ${intent}`] };
  };

  return (words, origin, timeline, key) => {
    const cacheKey = digest(key?.name ?? '', origin.workspace ?? '', words);
    const verdict = verdicts.get(cacheKey) ?? ask(words, origin, timeline, key).catch(() => undefined);
    verdicts.set(cacheKey, verdict);
    return verdict;
  };
}
