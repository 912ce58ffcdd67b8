import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import type { Model, UpstreamApi } from '../core/model.ts';
import { shippedPath } from '../lib/package.ts';
import { precomputed } from '../lib/precomputed.ts';

/** policies/billing.yaml says what each field means. */
export interface BillingTerms {
  freeEarlyRefusals: (string | null)[];
  geoPercent: Record<string, number>;
  webSearchUsd: number;
  unlistedFastPercent: number;
  mostTokens: { image: number; pdfPage: number; toolPreamble: number; providerTool: number };
  serviceTierPercent: Record<string, number>;
  hostedTools: {
    mostRounds: number;
    mostUses: number;
    resultTokens: Record<string, number | null>;
    callUsd?: Record<string, number>;
  };
  hosts: Record<string, ProviderBillingTerms>;
}

interface ProviderBillingTerms {
  unaskedTier?: string;
  flexDiscount?: boolean;
  reportsUsd?: boolean;
  offPeak?: { percent: number; peakHoursUtc: [from: number, to: number][] };
}

const TEXT = readFileSync(shippedPath('policies', 'billing.yaml'), 'utf8');
const TERMS = precomputed(`billing\n${TEXT}`, () => parse(TEXT) as Record<UpstreamApi, BillingTerms>);

export function getBillingTerms(model: Model): BillingTerms {
  return TERMS[model.provider.api];
}

export function getProviderTerms(model: Model): ProviderBillingTerms {
  const { like, vendor = '', quirks } = model.provider;
  // Only a Chat provider follows a profile. Any other is known by its vendor.
  return getBillingTerms(model).hosts[like ?? (quirks ? '' : vendor)] ?? {};
}
