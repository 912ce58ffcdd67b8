// `arch-eval --save`: writes the decision record, and proposes its boundaries as goals.
import type { ArchitectureEvaluation } from '../../adviser/architecture/evaluate.ts';
import { formatEvaluation } from '../../adviser/architecture/report.ts';
import { createWorkflowScrubber } from '../../adviser/files.ts';
import { DECISIONS_FOLDER, listDecisionFiles } from '../../evidence/decision-records.ts';
import { type GoalContext, proposeGoal, toSlug } from '../goals/goals.ts';
import { toOneLine } from '../truncate.ts';
import { createFile } from '../workspace-files.ts';

const MAX_TITLE_CHARS = 120;
const MAX_LINE_CHARS = 8000;

export interface SavedDecision {
  /** Relative to the workspace's top folder. */
  file: string;
  status: 'accepted' | 'proposed';
  /** `goal` is null if the boundary has no usable command, or a goal has that command already. */
  goals: { rule: string; goal: string | null }[];
}

export async function saveDecisionRecord(
  context: GoalContext,
  evaluation: ArchitectureEvaluation,
): Promise<SavedDecision> {
  const scrub = createWorkflowScrubber(context);
  const title = toOneLine(scrub(evaluation.title), MAX_TITLE_CHARS);
  const status = evaluation.verdict === 'recommended' ? 'accepted' : 'proposed';
  const day = (await context.services.budget.calendar()).day(context.services.clock.now()).name;
  const body = formatEvaluation(evaluation).map((line) => toOneLine(scrub(line), MAX_LINE_CHARS));
  const text = [`# ${title}`, '', `Status: ${status}`, '', `Date: ${day}`, '', ...body, ''].join('\n');

  let number = Number.parseInt(listDecisionFiles(context.root)[0] ?? '0', 10);
  let file: string;
  do file = `${DECISIONS_FOLDER}/${String(++number).padStart(4, '0')}-${toSlug(title, 'decision')}.md`;
  while (!createFile(context.root, file, text));

  const goals: SavedDecision['goals'] = [];
  for (const { rule, predicate } of evaluation.boundaries) {
    const goal = predicate && (await proposeGoal(context, { predicate, origin: file, about: rule }));
    goals.push({ rule, goal: goal ?? null });
  }
  return { file, status, goals };
}
