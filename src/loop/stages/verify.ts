// The verify stage: checks a commit against the diff policy, then asks Fable in a new conversation, then runs the gate.
import { z } from 'zod';
import { advise } from '../../adviser/advise.ts';
import { buildReviewDiff } from '../../adviser/git/diff.ts';
import { loadPrompt, wrapInTag } from '../../adviser/prompts.ts';
import type { LoopContext } from '../context.ts';
import { inspectDiff } from '../diff-policy/inspect.ts';
import { withClone } from '../git/clone.ts';
import type { WorkFailure, WorkItem, WorkOrder } from '../state/items.ts';
import { toOneLine } from '../truncate.ts';
import { requireRunnableCommit, runGate } from './gate.ts';

const verdictSchema = z.object({ verdict: z.enum(['pass', 'fail']), reason: z.string() });

/** `reviewReasons` say why work that has passed must still wait for a person. */
export type VerificationResult =
  { failed: WorkFailure } | { passed: NonNullable<WorkItem['passed']>; reviewReasons: string[] };

export interface SubmittedWork {
  id: string;
  order: WorkOrder;
  base: string;
  commit: string;
}

/** Joins the first three reasons, and counts the rest. */
export function summarizeReasons(sentences: string[]): string {
  const more = sentences.length > 3 ? `; and ${sentences.length - 3} more` : '';
  return (
    sentences
      .slice(0, 3)
      .map((sentence) => toOneLine(sentence, 300))
      .join('; ') + more
  );
}

export async function verifyWork(
  loop: LoopContext,
  { id, order, base, commit }: SubmittedWork,
): Promise<VerificationResult> {
  const { violations, reviewReasons, changedLines } = await inspectDiff(loop, base, commit, loop.settings);
  if (violations.length > 0) return { failed: { reason: summarizeReasons(violations) } };

  const verification = await withClone<VerificationResult>(loop, id, commit, async (clone) => {
    const diff = await buildReviewDiff(clone, base);
    const omitted = diff.leftOut.map(({ path, reason }) => `${path} (${reason})`);
    const parts = {
      spec: order.spec,
      'done-when': order.done_when.join('\n'),
      diff: diff.text,
      'left-out': omitted.join('\n'),
    };
    const { verdict, model } = await advise(loop, {
      stage: 'verify',
      tier: 'fable',
      effort: 'high',
      system: loadPrompt('verify'),
      prompt: Object.entries(parts)
        .flatMap(([tag, text]) => (text ? wrapInTag(tag, text) : []))
        .join('\n\n'),
      verdict: verdictSchema,
      canRead: false,
    });
    const reason = toOneLine(verdict.reason, 1000);
    if (verdict.verdict === 'fail') return { failed: { reason: `${model} failed it: ${reason}` } };

    const failed = await runGate(loop, id, clone);
    if (failed) return { failed };
    const passed = { gate: loop.settings.gate, changedLines, verifier: { model, reason } };
    return {
      passed,
      reviewReasons: [...reviewReasons, ...omitted.map((file) => `the verifier was not shown ${file}`)],
    };
  });
  if ('failed' in verification && verification.failed.cannotRun) await requireRunnableCommit(loop, id, base);
  return verification;
}
