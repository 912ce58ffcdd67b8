// The adviser: a model that may read the workspace for a few steps, and then gives a verdict that fits a schema.
import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import { sumUsage } from '../budget/price.ts';
import type { HubUsage } from '../core/hub.ts';
import type { Effort } from '../core/model.ts';
import { toNanos, toUsd } from '../core/money.ts';
import type { Usage } from '../core/record.ts';
import { toRecordUsage } from '../core/reply.ts';
import { newOrderedId } from '../lib/hash.ts';
import { parseObject } from '../lib/json.ts';
import { toEnforceableSchema } from '../upstreams/anthropic/schema.ts';
import { withStoredKey } from '../upstreams/stored-key.ts';
import { type WorkflowContext, WorkflowError } from './context.ts';
import { createWorkflowScrubber, openReadableFiles } from './files.ts';
import { createModelCaller, requireModel } from './model-call.ts';
import { loadPrompt } from './prompts.ts';
import { createReadTools, type LinesRead, READ_TOOLS } from './read-tools.ts';

export type { LinesRead };

/** Rounds of tool calls before the verdict. */
const MAX_READING_STEPS = 12;
/** Thinking tokens count against this too. */
const MAX_OUTPUT_TOKENS = 32_000;

/** Plain JSON, from which a conversation can be resumed. */
export interface AdviserTranscript {
  conversation: string;
  messages: Anthropic.MessageParam[];
}

export interface AdviceRequest<Verdict> {
  /** The stage under which the calls appear in the request log. */
  stage: string;
  /** A tier, or a model's id. */
  tier: string;
  effort: Effort;
  system: string;
  prompt: string;
  verdict: z.ZodType<Verdict>;
  /**
   * For a conversation that will be resumed: one output format that covers all its verdicts, since changing the format
   * would invalidate the prompt cache. The first request is then cached for an hour.
   */
  format?: z.ZodType;
  resumeFrom?: AdviserTranscript;
  /** If false, the model gets no tools. */
  canRead?: boolean;
  /** The checkout that the model reads. The default is the workspace. */
  checkout?: WorkflowContext;
}

export interface Advice<Verdict> {
  verdict: Verdict;
  /** The model that answered, as the provider names it. */
  model: string;
  costUsd: number;
  usage: Usage;
  read: LinesRead;
  transcript: AdviserTranscript;
}

function buildMessagesRequest(
  request: AdviceRequest<unknown>,
  messages: Anthropic.MessageParam[],
): Anthropic.MessageCreateParamsNonStreaming {
  const { tier, effort, system, verdict, format, resumeFrom, canRead = true } = request;
  const schema = toEnforceableSchema(z.toJSONSchema(format ?? verdict, { io: 'input' }));
  if (!schema) throw new Error(`The verdict of ${request.stage} has a schema that the provider cannot enforce.`);
  return {
    model: tier,
    max_tokens: MAX_OUTPUT_TOKENS,
    system: canRead ? `${system}\n\n${loadPrompt('reading')}` : system,
    tools: canRead ? READ_TOOLS : undefined,
    messages,
    output_config: { effort, format: { type: 'json_schema', schema } },
    cache_control: format && !resumeFrom ? { type: 'ephemeral', ttl: '1h' } : undefined,
  };
}

function parseVerdict<Verdict>({ content, model }: Anthropic.Message, schema: z.ZodType<Verdict>): Verdict {
  const json = parseObject(content.map((block) => (block.type === 'text' ? block.text : '')).join(''));
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const problem = json ? `${issue?.path.join('.') || 'as a whole'}: ${issue?.message}` : 'it is not one JSON object';
  throw new WorkflowError('malformed', `The verdict of ${model} is malformed (${problem}), and does not count.`);
}

/** A stored key can be removed from the prompt only once it has been read. The call that needs it reports a failure. */
async function readStoredKeys({ services: { config }, usesLogin }: WorkflowContext): Promise<void> {
  // Another process then makes the calls, and a password manager must not ask inside an agent's terminal.
  if (config.runProxy || usesLogin) return;
  for (const provider of config.providers) await withStoredKey(provider).catch(() => {});
}

/** Throws a WorkflowError unless the requested model gives a valid verdict. */
export async function advise<Verdict>(
  context: WorkflowContext,
  request: AdviceRequest<Verdict>,
): Promise<Advice<Verdict>> {
  const { stage, tier, prompt, resumeFrom, canRead = true, checkout = context } = request;
  const model = requireModel(context, tier);
  await readStoredKeys(context);
  const tools = createReadTools(
    checkout,
    canRead ? await openReadableFiles(checkout) : { paths: [], read: async () => '' },
  );
  const conversation = resumeFrom?.conversation ?? newOrderedId(stage);
  const call = createModelCaller(context, model, { stage, conversation });
  const messages: Anthropic.MessageParam[] = [
    ...(resumeFrom?.messages ?? []),
    { role: 'user', content: createWorkflowScrubber(context)(prompt) },
  ];
  const messagesRequest = buildMessagesRequest(request, messages);
  const usages: Usage[] = [];
  let cost = 0;
  let mayRead = canRead;

  for (let step = 1; ; step++) {
    context.progress(
      `${stage}: ${model.id} is thinking${step > 1 ? `, after ${step - 1} of ${MAX_READING_STEPS} steps of reading` : ''}`,
    );
    const { reply, costUsd } = await call(messagesRequest).finally(() => context.progress(''));
    cost += toNanos(costUsd);
    usages.push(toRecordUsage(reply.usage as HubUsage));
    messages.push({ role: 'assistant', content: reply.content });

    const calls = reply.content.filter((block) => block.type === 'tool_use');
    if (calls.length === 0) {
      const verdict = parseVerdict(reply, request.verdict);
      const transcript = { conversation, messages };
      return {
        verdict,
        model: reply.model,
        costUsd: toUsd(cost),
        usage: sumUsage(usages),
        read: tools.read,
        transcript,
      };
    }
    if (!mayRead) {
      throw new WorkflowError('limit', `${model.id} reached its limit on reading with no verdict. Ask about less.`);
    }

    const content: Anthropic.ContentBlockParam[] = [];
    for (const each of calls) content.push(await tools.run(each));
    mayRead = step < MAX_READING_STEPS && !tools.isExhausted();
    if (!mayRead) content.push({ type: 'text', text: loadPrompt('reading-over') });
    messages.push({ role: 'user', content });
  }
}
