/** A violation fails the work. Work that needs review is queued for a person. */
export interface PolicyFinding {
  kind: 'violation' | 'needs-review';
  sentence: string;
}

export function violation(sentence: string): PolicyFinding {
  return { kind: 'violation', sentence };
}

export function needsReview(sentence: string): PolicyFinding {
  return { kind: 'needs-review', sentence };
}
