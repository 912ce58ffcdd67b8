// `plan`, `critique` (of someone else's plan) and `checkpoint` (the one question allowed in the middle of the work).
import type { z } from 'zod';
import { StoreError, UsageError } from '../../lib/errors.ts';
import { newId } from '../../lib/hash.ts';
import { countMaxTokens } from '../../lib/tokens/ceiling.ts';
import { advise } from '../advise.ts';
import type { WorkflowContext } from '../context.ts';
import { readPosition } from '../git/commits.ts';
import { loadPrompt, wrapInTag } from '../prompts.ts';
import { CHECKPOINT_ANSWER, CRITIQUE_ANSWER, PLAN_ANSWER } from './answers.ts';
import { buildBrief, type ShortenedFile } from './brief.ts';
import {
  askInPlanConversation,
  explainStaleness,
  loadLatestPlan,
  replacePlan,
  updatePlan,
  withPlanLock,
} from './stored-plan.ts';

const MAX_TASKS = 3;
const MAX_CHECKPOINT_TOKENS = 3500;
const MAX_CRITIQUED_TOKENS = 20_000;

interface AnswerMetadata {
  /** The model that really answered. */
  model: string;
  costUsd: number;
}

interface BriefedAnswerMetadata extends AnswerMetadata {
  brief: { tokens: number; shortened: ShortenedFile[] };
  notes: string[];
}

export type PlanResult = z.infer<typeof PLAN_ANSWER> & BriefedAnswerMetadata & { tasks: string[] };
export type CritiqueResult = z.infer<typeof CRITIQUE_ANSWER> & BriefedAnswerMetadata;
export type CheckpointResult = z.infer<typeof CHECKPOINT_ANSWER> & AnswerMetadata & { tasks: string[] };

function checkTasks(tasks: string[]): void {
  if (tasks.some((task) => !task.trim())) throw new UsageError('A task is empty. Say what is to be done.');
  if (tasks.length > MAX_TASKS) {
    throw new UsageError(
      `A plan takes at most ${MAX_TASKS} tasks, and ${tasks.length} were given. Plan the rest later.`,
    );
  }
}

function checkText(what: string, text: string, maxTokens: number): void {
  if (!text.trim()) throw new UsageError(`${what} is empty. Give its text.`);
  const tokens = countMaxTokens(text);
  if (tokens > maxTokens) {
    throw new UsageError(
      `${what} is too long: it counts as ${tokens} tokens, and the limit is ${maxTokens}. Shorten it.`,
    );
  }
}

export async function plan(
  context: WorkflowContext,
  request: { tasks: string[]; files?: string[]; done?: string },
): Promise<PlanResult> {
  const { tasks } = request;
  if (tasks.length === 0) throw new UsageError('There is no task. Say what is to be done.');
  checkTasks(tasks);
  const position = await readPosition(context);
  const { text, notes, condensingUsd, ...brief } = await buildBrief(context, request);
  const system = loadPrompt('plan');
  const { verdict, model, costUsd, transcript } = await askInPlanConversation(
    context,
    { system },
    { stage: 'plan', prompt: text, verdict: PLAN_ANSWER },
  );
  const at = context.services.clock.now();
  try {
    await replacePlan(context, { ...position, id: newId('plan'), tasks, at, system, transcript, hadCheckpoint: false });
  } catch (error) {
    // The plan has been paid for and is still usable, so it is returned even if it cannot be stored.
    if (!(error instanceof StoreError)) throw error;
    notes.push(`This plan could not be stored, so review the work with --cold. ${error.message}`);
  }
  return { ...verdict, tasks, brief, notes, model, costUsd: costUsd + condensingUsd };
}

/** A critique does not change the workspace's stored plan. */
export async function critique(
  context: WorkflowContext,
  { plan, tasks = [], files, done }: { plan: string; tasks?: string[]; files?: string[]; done?: string },
): Promise<CritiqueResult> {
  checkTasks(tasks);
  checkText('The plan', plan, MAX_CRITIQUED_TOKENS);
  const about = [...tasks, plan].join('\n');
  const { text, notes, condensingUsd, ...brief } = await buildBrief(context, { tasks, files, done, about });
  const { verdict, model, costUsd } = await advise(context, {
    stage: 'critique',
    tier: 'fable',
    effort: context.services.config.adviser.planEffort,
    system: loadPrompt('critique'),
    prompt: `${text}\n${wrapInTag('plan', plan)}`,
    verdict: CRITIQUE_ANSWER,
  });
  return { ...verdict, brief, notes, model, costUsd: costUsd + condensingUsd };
}

export async function checkpoint(context: WorkflowContext, { text }: { text: string }): Promise<CheckpointResult> {
  checkText('The checkpoint', text, MAX_CHECKPOINT_TOKENS);
  const latest = await loadLatestPlan(context);
  if (!latest) throw new UsageError('This workspace has no plan from the last day. Make one with `tiergate plan`.');
  const stale = await explainStaleness(context, latest, await readPosition(context));
  if (stale) throw new UsageError(`The last plan ${stale}. Make a new one with \`tiergate plan\`.`);

  return withPlanLock(context, latest.id, async (stored) => {
    if (stored.review || stored.hadCheckpoint) {
      const used = stored.review ? 'review' : 'one checkpoint';
      throw new UsageError(`This plan has had its ${used}. Go on with the work, or make a new plan.`);
    }
    const { verdict, model, costUsd, transcript } = await askInPlanConversation(context, stored, {
      stage: 'checkpoint',
      prompt: wrapInTag('checkpoint', text),
      verdict: CHECKPOINT_ANSWER,
    });
    await updatePlan(context, { ...stored, transcript, hadCheckpoint: true });
    return { ...verdict, tasks: stored.tasks, model, costUsd };
  });
}
