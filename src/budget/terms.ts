import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { precomputed } from '../config/precomputed.ts';
import type { Api, Model } from '../core/model.ts';
import { shippedPath } from '../core/package.ts';

/** policies/billing.yaml says what each field means. */
export interface Terms {
  freeEarlyRefusals: (string | null)[];
  geoPercent: Record<string, number>;
  webSearchUsd: number;
  unlistedFastPercent: number;
  mostTokens: { image: number; pdfPage: number; toolPreamble: number; providerTool: number };
  serviceTierPercent: Record<string, number>;
  hostedTools: { mostRounds: number; mostUses: number; resultTokens: Record<string, number | null> };
  hosts: Record<string, HostTerms>;
}

interface HostTerms {
  unaskedTier?: string;
  flexDiscount?: boolean;
  reportsUsd?: boolean;
  offPeak?: { percent: number; peakHoursUtc: [from: number, to: number][] };
}

const TEXT = readFileSync(shippedPath('policies', 'billing.yaml'), 'utf8');
const TERMS = precomputed(`billing\n${TEXT}`, () => parse(TEXT) as Record<Api, Terms>);

export function termsOf(model: Model): Terms {
  return TERMS[model.provider.api];
}

export function hostTermsOf(model: Model): HostTerms {
  return termsOf(model).hosts[model.provider.like ?? ''] ?? {};
}
