// Has Opus sort real findings from false ones. Text in the repository can steer a model, so this only advises.
import { z } from 'zod';
import { advise } from '../../adviser/advise.ts';
import { wasRead } from '../../adviser/consult/calibration.ts';
import type { WorkflowContext } from '../../adviser/context.ts';
import { loadPrompt, wrapInTag } from '../../adviser/prompts.ts';
import { toOneLine } from '../truncate.ts';
import type { ClassifiedFinding } from './baseline.ts';
import { nameFinding } from './findings.ts';

/** As many as the adviser's limit on reading leaves room for. */
const BATCH_SIZE = 10;
export const MAX_TRIAGED = 30;

const answerSchema = z.object({
  number: z.number(),
  verdict: z.enum(['real', 'false-positive', 'unsure']),
  reason: z.string(),
  evidence: z.array(z.string()),
});

export interface FindingTriage extends Omit<z.infer<typeof answerSchema>, 'number'> {
  /** The citations of lines that the model never read. */
  unread: string[];
  model: string;
}

async function triageBatch(context: WorkflowContext, batch: ClassifiedFinding[]): Promise<FindingTriage[]> {
  const lines = batch.map((each, index) => `${index + 1}. ${each.tool}: ${nameFinding(each)}: ${each.message}`);
  const advice = await advise(context, {
    stage: 'redteam',
    tier: 'opus',
    effort: 'high',
    system: loadPrompt('triage-findings'),
    prompt: wrapInTag('findings', lines.join('\n')),
    verdict: z.object({ findings: z.array(answerSchema) }),
  });
  const { read, model } = advice;
  return batch.map((_, index) => {
    const [answer, second] = advice.verdict.findings.filter(({ number }) => number === index + 1);
    if (!answer || second)
      return { verdict: 'unsure', reason: 'The model gave no single answer.', evidence: [], unread: [], model };
    const { verdict, reason, evidence } = answer;
    const unread = evidence.filter((citation) => !wasRead(citation, read, context.root));
    const isBacked = verdict === 'unsure' || (evidence.length > 0 && unread.length === 0);
    const said = isBacked ? reason : `The model said ${verdict}, but not from lines that it read: ${reason}`;
    return { verdict: isBacked ? verdict : 'unsure', reason: toOneLine(said, 1000), evidence, unread, model };
  });
}

/** One verdict for each of the first `MAX_TRIAGED` findings, in their order. */
export async function triageFindings(
  context: WorkflowContext,
  findings: ClassifiedFinding[],
): Promise<FindingTriage[]> {
  const verdicts: FindingTriage[] = [];
  for (let at = 0; at < Math.min(findings.length, MAX_TRIAGED); at += BATCH_SIZE)
    verdicts.push(...(await triageBatch(context, findings.slice(at, at + BATCH_SIZE))));
  return verdicts;
}
