/** A breach fails the work, and a hold sends it to a person. */
export interface PolicyFinding {
  kind: 'breach' | 'hold';
  sentence: string;
}

export function violation(sentence: string): PolicyFinding {
  return { kind: 'breach', sentence };
}

export function needsReview(sentence: string): PolicyFinding {
  return { kind: 'hold', sentence };
}
