/** A violation fails the work. Work that needs review is queued for a person. */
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
