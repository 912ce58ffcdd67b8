// Formats plans for people. The lines hold a model's text, so the caller must escape them for a terminal.

import type { CheckpointResult, CritiqueResult, PlanResult } from './plan.ts';

export function formatSection(heading: string, items: string[], mark: (index: number) => string = () => '-'): string[] {
  return items.length > 0 ? ['', heading, ...items.map((item, index) => `  ${mark(index)} ${item}`)] : [];
}

export function formatNumbered(heading: string, items: string[]): string[] {
  return formatSection(heading, items, (index) => `${index + 1}.`);
}

function formatBriefNotes({ brief, notes }: PlanResult | CritiqueResult): string[] {
  const shortened = brief.shortened.map(({ path, how }) => `${path}: ${how}`);
  return [...formatSection('Not whole in the brief', shortened), ...formatSection('Notes', notes)];
}

export function formatPlan(plan: PlanResult): string[] {
  return [
    `Plan by ${plan.model}`,
    plan.summary,
    ...formatNumbered('Steps', plan.steps),
    ...formatSection('Risks', plan.risks),
    ...formatSection('Checkpoints', plan.checkpoints),
    ...formatSection('Assumptions', plan.assumptions),
    ...formatBriefNotes(plan),
  ];
}

export function formatCritique(critique: CritiqueResult): string[] {
  return [
    `${critique.verdict}, by ${critique.model}`,
    critique.summary,
    ...formatSection('Problems', critique.problems),
    ...formatNumbered(critique.verdict === 'REPLACE' ? 'The plan to follow instead' : 'Changes', critique.steps),
    ...formatBriefNotes(critique),
  ];
}

export function formatCheckpoint({ verdict, model, summary, steps }: CheckpointResult): string[] {
  return [`${verdict}, by ${model}`, summary, ...formatNumbered('The steps that remain', steps)];
}
