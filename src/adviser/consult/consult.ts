// `consult`: checks the vetoes, then the limits on asking, and then asks Fable. Every outcome is stored before it is
// returned.

import { toUsd } from '../../core/money.ts';
import { getErrorMessage, StoreError, UsageError } from '../../lib/errors.ts';
import { newOrderedId } from '../../lib/hash.ts';
import { advise } from '../advise.ts';
import type { WorkflowContext } from '../context.ts';
import { createWorkflowScrubber } from '../files.ts';
import { loadPrompt, wrapInTag } from '../prompts.ts';
import { calibrate } from './calibration.ts';
import {
  type CalibratedVerdict,
  CONSULT_EXIT_CODES,
  type Consultation,
  type ConsultDecision,
  decideFromVerdict,
  type Veto,
  verdictSchema,
} from './decision.ts';
import { checkConsultLimits, type DecisionLogEntry, hashQuestion, openDecisionLog } from './log.ts';
import { readPacket } from './packet.ts';
import { foldCharacters } from './phrases.ts';
import { findVetoes, listVetoClasses } from './vetoes.ts';

export type { Consultation };

export interface ConsultRequest {
  question: string;
  /** The contents of the packet and the plan, not their paths. */
  packet?: string;
  plan?: string;
  run?: string;
  autonomous?: boolean;
}

const MAX_CHARACTERS = { question: 4000, packet: 32_000, plan: 64_000, run: 200 };

function checkRequest(request: ConsultRequest): void {
  for (const [name, maxLength] of Object.entries(MAX_CHARACTERS)) {
    const text = request[name as keyof typeof MAX_CHARACTERS];
    if (text === undefined) continue;
    if (text.length > maxLength) {
      throw new UsageError(`The ${name} has ${text.length} characters, and the limit is ${maxLength}. Shorten it.`);
    }
    if (text.includes('\0')) throw new UsageError(`The ${name} is not text. Save it as plain text, in UTF-8.`);
    if (!foldCharacters(text).trim()) {
      throw new UsageError(`The ${name} is empty. Fill it in${name === 'question' ? '' : ', or leave it out'}.`);
    }
  }
}

/** The steps of the plan that the question names by number. Only these are checked for vetoes. */
function extractNamedSteps(question: string, plan: string): string {
  const numbers: string[] =
    question
      .match(/\bsteps? #?\d+(?:(?:,| and| or|, and|, or) \d+)*/gi)
      ?.join(' ')
      .match(/\d+/g) ?? [];
  const steps = plan.split(/^(?=[ #*-]{0,8}(?:step )?\d+[.):])/im);
  return steps.filter((step) => numbers.includes(/^[ #*-]{0,8}(?:step )?(\d+)/i.exec(step)?.[1] ?? '')).join('\n\n');
}

function collectVetoes(texts: { question: string; packet: string; plan: string }): Veto[] {
  const sources = ['question', 'packet', 'plan'] as const;
  return sources.flatMap((source) => {
    const others = sources.flatMap((other) => (other === source ? [] : texts[other]));
    return findVetoes(texts[source], others).map((veto) => ({ ...veto, source }));
  });
}

async function askAdviser(
  context: WorkflowContext,
  { question, packet, plan }: ConsultRequest,
): Promise<CalibratedVerdict> {
  const classes = listVetoClasses().map(({ name, title }) => `- ${name}: ${title}`);
  const parts = Object.entries({ plan, packet, question }).flatMap(([tag, text]) =>
    text ? [wrapInTag(tag, text)] : [],
  );
  const { verdict, model, read } = await advise(context, {
    stage: 'consult',
    tier: 'fable',
    effort: 'xhigh',
    system: [loadPrompt('consult'), ...classes].join('\n'),
    prompt: parts.join('\n\n'),
    verdict: verdictSchema,
  });
  return { ...verdict, ...calibrate(verdict, read, context.root), model };
}

/** Throws if there is no verdict, or if the verdict cannot be stored. */
export async function consult(context: WorkflowContext, request: ConsultRequest): Promise<Consultation> {
  checkRequest(request);
  const { clock, store, budget } = context.services;
  const scrub = createWorkflowScrubber(context);
  const question = scrub(request.question.trim());
  const packet = scrub(request.packet ?? '');
  const { options, proposals } = readPacket(packet);
  const decisions = openDecisionLog(store, context.workspace);
  const id = newOrderedId('decision');
  const at = clock.now();
  const topic = hashQuestion(question);
  const run = request.run?.trim() ?? (await budget.calendar()).day(at).name;

  function toLogEntry(decision: ConsultDecision): DecisionLogEntry {
    const identity = { id, at: new Date(at).toISOString(), run, question, options };
    const { verdict, reason, vetoes = [], answer = null, costUsd = 0, ...rest } = decision;
    const value = {
      ...identity,
      verdict,
      reason,
      exitCode: CONSULT_EXIT_CODES[verdict],
      vetoes,
      answer,
      ...rest,
      costUsd,
    };
    return { id, at, topic, run, open: reason === 'unfinished', value };
  }

  async function saveDecision(decision: ConsultDecision): Promise<Consultation> {
    const entry = toLogEntry(decision);
    await decisions.save(entry).catch((error) => throwLogFailure(error, decision.error));
    return entry.value;
  }

  // If the packet lists no options, the proposal may be anywhere in it.
  const proposed = options.length > 0 ? proposals : packet;
  const vetoes = collectVetoes({
    question,
    packet: proposed,
    plan: extractNamedSteps(question, scrub(request.plan ?? '')),
  });
  if (vetoes.length > 0) return saveDecision({ verdict: 'vetoed', reason: 'veto', vetoes });

  // "Which option is best?" is a new question when it comes in another run with other options.
  const isRepeatOf = ({ value }: DecisionLogEntry) =>
    value.run === run ||
    options.length === 0 ||
    hashQuestion(value.options.join('\n')) === hashQuestion(options.join('\n'));
  // The open entry counts against the limits while Fable answers, and stays in the log if this process dies.
  const admitted = await decisions
    .admit([{ topic }, { run }], ([sameQuestion = [], sameRun = []]) =>
      toLogEntry(
        checkConsultLimits(sameQuestion.filter(isRepeatOf), sameRun) ?? { verdict: 'failed', reason: 'unfinished' },
      ),
    )
    .catch(throwLogFailure);
  if (!admitted.open) return admitted.value;

  const before = budget.metered().cost;
  const measureCostUsd = () => toUsd(budget.metered().cost - before);
  const answer = await askAdviser(context, request).catch(async (error: unknown) => {
    await saveDecision({
      verdict: 'failed',
      reason: 'error',
      error: getErrorMessage(error),
      costUsd: measureCostUsd(),
    });
    throw error;
  });
  return saveDecision({ ...decideFromVerdict(answer, request.autonomous ?? false), answer, costUsd: measureCostUsd() });
}

function throwLogFailure(cause: unknown, earlierFailure?: string): never {
  const message = `The decision log cannot be written, so there is no verdict. ${getErrorMessage(cause)}`;
  throw new StoreError(earlierFailure ? `${earlierFailure}\n${message}` : message, { cause });
}
