// `arch-eval`: has Fable weigh two or three architectures for a specification, and checks what its verdict rests on.
import { z } from 'zod';
import { UsageError } from '../../lib/errors.ts';
import { advise } from '../advise.ts';
import { checkGrounds } from '../consult/calibration.ts';
import { verdictSchema } from '../consult/decision.ts';
import type { WorkflowContext } from '../context.ts';
import { loadPrompt, wrapInTag } from '../prompts.ts';

const MAX_SPECIFICATION_CHARS = 64_000;
const MAX_BOUNDARIES = 5;

const text = z.string().trim().min(1);
const score = z.object({
  score: z.int().min(1).max(5),
  figures: z.array(z.object({ figure: text, source: z.enum(['specification', 'repository', 'assumed']) })).min(1),
});

const answerSchema = z
  .object({
    scores: z.object({ scale: score, separability: score, resourceIntensity: score }),
    options: z
      .array(z.object({ name: text, description: text, meetsFigures: z.boolean(), why: text }))
      .min(2)
      .max(3),
    recommended: text.nullable(),
    title: text,
    boundaries: z.array(z.object({ rule: text, predicate: text.nullable() })),
    ...verdictSchema.pick({ justification: true, falsifier: true, evidence: true, unverified: true }).shape,
  })
  .refine(({ options, recommended }) => recommended === (options.find((each) => each.meetsFigures)?.name ?? null), {
    path: ['recommended'],
    error: 'it is not the simplest option that meets the figures',
  });

export const ARCHITECTURE_EXIT_CODES = { recommended: 0, unsupported: 10, 'none-fits': 11 } as const;

export interface ArchitectureEvaluation extends z.infer<typeof answerSchema>, ReturnType<typeof checkGrounds> {
  verdict: keyof typeof ARCHITECTURE_EXIT_CODES;
  model: string;
  costUsd: number;
}

function checkSpecification(specification: string): void {
  if (!specification.trim()) throw new UsageError('The specification is empty. Say what is to be built.');
  if (specification.includes('\0')) throw new UsageError('The specification is not text. Save it as plain text.');
  if (specification.length > MAX_SPECIFICATION_CHARS) {
    throw new UsageError(
      `The specification has ${specification.length} characters, and the limit is ${MAX_SPECIFICATION_CHARS}. Shorten it.`,
    );
  }
}

export async function evaluateArchitecture(
  context: WorkflowContext,
  specification: string,
): Promise<ArchitectureEvaluation> {
  checkSpecification(specification);
  const advice = await advise(context, {
    stage: 'arch-eval',
    tier: 'fable',
    effort: 'xhigh',
    system: loadPrompt('architecture'),
    prompt: wrapInTag('specification', specification),
    verdict: answerSchema,
  });
  const { verdict: answer, read, model, costUsd } = advice;
  const grounds = checkGrounds(answer, read, context.root);
  const verdict = answer.recommended === null ? 'none-fits' : grounds.caps.length > 0 ? 'unsupported' : 'recommended';
  return { verdict, ...answer, boundaries: answer.boundaries.slice(0, MAX_BOUNDARIES), ...grounds, model, costUsd };
}
