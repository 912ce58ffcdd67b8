// What raises or lowers every token price of a call to a Chat provider: its service tier, and the time of day.
import { shipped } from '../config/shipped.ts';
import type { Model, Provider } from '../core/model.ts';
import { getBillingTerms, getProviderTerms } from './billing-terms.ts';

/** The highest rate that each provider has applied to a call that named no service tier. */
const providerChosenPercents = new WeakMap<Provider, number>();

function findTierPercent(model: Model, tier: unknown): number | undefined {
  return Object.entries(getBillingTerms(model).serviceTierPercent).find(([name]) => name === tier)?.[1];
}

/** A provider that only shares a shipped provider's profile may not give the same discounts. */
function isVendorItself({ name, like, baseUrl }: Provider): boolean {
  return name === like || (shipped.hosts[like ?? '']?.addresses.includes(new URL(baseUrl).hostname) ?? false);
}

function isPeak(at: number, peakHours: [from: number, to: number][]): boolean {
  const time = new Date(at);
  const [day, hour] = [time.getUTCDay(), time.getUTCHours()];
  return day >= 1 && day <= 5 && peakHours.some(([from, to]) => hour >= from && hour < to);
}

/** The highest rate at which a call that asks for this tier may be served, in percent. */
export function getHighestRate(model: Model, askedTier: unknown): number {
  const { unaskedTier } = getProviderTerms(model);
  const unasked = Math.max(
    findTierPercent(model, unaskedTier) ?? 100,
    providerChosenPercents.get(model.provider) ?? 100,
  );
  return Math.max(100, findTierPercent(model, askedTier) ?? unasked);
}

/** If the provider chose a more expensive service tier by itself, later holds use that tier's rate. */
export function noteServedTier(model: Model, askedTier: unknown, servedTier: unknown): void {
  const percent = findTierPercent(model, servedTier) ?? 100;
  if (findTierPercent(model, askedTier) === undefined && percent > getHighestRate(model, askedTier)) {
    providerChosenPercents.set(model.provider, percent);
  }
}

/** The rate that was billed, in percent. `times` are the call's start and end, in milliseconds since the epoch. */
export function getBilledRate(model: Model, tiers: { asked?: unknown; served?: string }, times: number[] = []): number {
  const { flexDiscount, offPeak } = getProviderTerms(model);
  const served = findTierPercent(model, tiers.served);
  // A discount counts only when the reply confirms it.
  const least = flexDiscount && served ? 0 : 100;
  const tierPercent = Math.max(least, served ?? findTierPercent(model, tiers.asked) ?? 100);
  if (!offPeak || times.length === 0 || !isVendorItself(model.provider)) return tierPercent;
  const touchesPeak = times.some((at) => isPeak(at, offPeak.peakHoursUtc));
  return touchesPeak ? tierPercent : Math.ceil((tierPercent * offPeak.percent) / 100);
}
