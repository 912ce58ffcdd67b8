// Formats an evaluation as Markdown, for the terminal and for a decision record.
import { CAP_DESCRIPTIONS, collapseWhitespace, formatGrounds } from '../consult/report.ts';
import type { ArchitectureEvaluation } from './evaluate.ts';

const SCORE_TITLES = [
  ['scale', 'Scale'],
  ['separability', 'Separability of the domains'],
  ['resourceIntensity', 'Resource intensity'],
] as const;

function formatHeadline({ verdict, recommended, caps }: ArchitectureEvaluation): string {
  if (verdict === 'none-fits') return 'NONE FITS: no option meets the figures.';
  if (verdict === 'recommended') return `RECOMMENDED: ${recommended}`;
  const reasons = caps.map((cap) => CAP_DESCRIPTIONS[cap]).join('; ');
  return `UNSUPPORTED: ${recommended}. Check it before you follow it, since ${reasons}.`;
}

function formatSection(title: string, items: string[]): string[] {
  return items.length > 0 ? ['', `## ${title}`, '', ...items.map((item) => `- ${item}`)] : [];
}

/** The lines hold a model's text, so the caller must escape them for a terminal. */
export function formatEvaluation(evaluation: ArchitectureEvaluation): string[] {
  const { scores, options, boundaries, justification, model } = evaluation;
  return [
    formatHeadline(evaluation),
    '',
    `Why (${model}): ${justification}`,
    ...SCORE_TITLES.flatMap(([key, title]) =>
      formatSection(
        `${title}: ${scores[key].score} of 5`,
        scores[key].figures.map(({ figure, source }) => `${figure} (${source})`),
      ),
    ),
    ...formatSection(
      'Options, simplest first',
      options.map(
        ({ name, description, meetsFigures, why }) =>
          `${name}: ${description} ${meetsFigures ? 'Meets' : 'Misses'} the figures: ${why}`,
      ),
    ),
    ...formatSection(
      'Boundaries',
      boundaries.map(({ rule }) => rule),
    ),
    ...formatSection('Grounds', formatGrounds(evaluation)),
  ].map(collapseWhitespace);
}
