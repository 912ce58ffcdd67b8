// What raises or lowers every token price of a call to a Chat host: its service tier, and the time of day.
import { shipped } from '../config/shipped.ts';
import type { Model, Provider } from '../core/model.ts';
import { hostTermsOf, termsOf } from './terms.ts';

/** The dearest tier that each provider has chosen of its own accord. */
const unaskedPercents = new WeakMap<Provider, number>();

function listedPercent(model: Model, tier: unknown): number | undefined {
  return Object.entries(termsOf(model).serviceTierPercent).find(([name]) => name === tier)?.[1];
}

/** A host that only behaves like a shipped one need not give its discounts. */
function isVendorItself({ name, like, baseUrl }: Provider): boolean {
  return name === like || (shipped.hosts[like ?? '']?.addresses.includes(new URL(baseUrl).hostname) ?? false);
}

function isPeak(at: number, peakHours: [from: number, to: number][]): boolean {
  const time = new Date(at);
  const [day, hour] = [time.getUTCDay(), time.getUTCHours()];
  return day >= 1 && day <= 5 && peakHours.some(([from, to]) => hour >= from && hour < to);
}

/** The dearest rate at which a call that asks for this tier may be served, in percent. */
export function highestRate(model: Model, askedTier: unknown): number {
  const { unaskedTier } = hostTermsOf(model);
  const unasked = Math.max(listedPercent(model, unaskedTier) ?? 100, unaskedPercents.get(model.provider) ?? 100);
  return Math.max(100, listedPercent(model, askedTier) ?? unasked);
}

/** Later calls that name no tier are held at the rate of one that the provider chose for this call. */
export function noteServedTier(model: Model, askedTier: unknown, servedTier: unknown): void {
  const percent = listedPercent(model, servedTier) ?? 100;
  if (listedPercent(model, askedTier) === undefined && percent > highestRate(model, askedTier)) {
    unaskedPercents.set(model.provider, percent);
  }
}

/** The rate that was billed, in percent. `times` are the call's start and end, in milliseconds since the epoch. */
export function billedRate(model: Model, tiers: { asked?: unknown; served?: string }, times: number[] = []): number {
  const { flexDiscount, offPeak } = hostTermsOf(model);
  const served = listedPercent(model, tiers.served);
  // A discount counts only when the reply confirms it.
  const least = flexDiscount && served ? 0 : 100;
  const tierPercent = Math.max(least, served ?? listedPercent(model, tiers.asked) ?? 100);
  if (!offPeak || times.length === 0 || !isVendorItself(model.provider)) return tierPercent;
  const touchesPeak = times.some((at) => isPeak(at, offPeak.peakHoursUtc));
  return touchesPeak ? tierPercent : Math.ceil((tierPercent * offPeak.percent) / 100);
}
