// Whether a commit is good: the contract on its diff, then a fresh Fable, and last the gate.
import { z } from 'zod';
import { advise } from '../adviser/loop.ts';
import { diffSince } from '../plan/diff.ts';
import { promptNamed, tagged } from '../prompts.ts';
import { inClone } from './clone.ts';
import { inspect } from './contract/inspect.ts';
import { requireRunnableOn, runGate } from './gate.ts';
import type { Failing, Item, WorkOrder } from './items.ts';
import type { Loop } from './loop.ts';
import { oneLine } from './text.ts';

const verdictShape = z.object({ verdict: z.enum(['pass', 'fail']), reason: z.string() });

/** `holds` say why a person must see work that has passed. */
export type Judgment = { failed: Failing } | { passed: NonNullable<Item['passed']>; holds: string[] };

export interface Delivery {
  id: string;
  order: WorkOrder;
  base: string;
  commit: string;
}

/** A few of many sentences, as one. */
export function inBrief(sentences: string[]): string {
  const more = sentences.length > 3 ? `; and ${sentences.length - 3} more` : '';
  return (
    sentences
      .slice(0, 3)
      .map((sentence) => oneLine(sentence, 300))
      .join('; ') + more
  );
}

export async function judge(loop: Loop, { id, order, base, commit }: Delivery): Promise<Judgment> {
  const { breaches, holds, changedLines } = await inspect(loop, base, commit, loop.settings);
  if (breaches.length > 0) return { failed: { reason: inBrief(breaches) } };

  const judgment = await inClone<Judgment>(loop, id, commit, async (clone) => {
    const diff = await diffSince(clone, base);
    const unseen = diff.leftOut.map(({ path, reason }) => `${path} (${reason})`);
    const parts = {
      spec: order.spec,
      'done-when': order.done_when.join('\n'),
      diff: diff.text,
      'left-out': unseen.join('\n'),
    };
    const { verdict, model } = await advise(loop, {
      stage: 'verify',
      tier: 'fable',
      effort: 'high',
      system: promptNamed('verify'),
      ask: Object.entries(parts)
        .flatMap(([tag, text]) => (text ? tagged(tag, text) : []))
        .join('\n\n'),
      verdict: verdictShape,
      reads: false,
    });
    const reason = oneLine(verdict.reason, 1000);
    if (verdict.verdict === 'fail') return { failed: { reason: `${model} failed it: ${reason}` } };

    const failed = await runGate(loop, id, clone);
    if (failed) return { failed };
    const passed = { gate: loop.settings.gate, changedLines, verifier: { model, reason } };
    return { passed, holds: [...holds, ...unseen.map((file) => `the verifier was not shown ${file}`)] };
  });
  if ('failed' in judgment && judgment.failed.cannotRun) await requireRunnableOn(loop, id, base);
  return judgment;
}
