import { shipped } from '../config/shipped.ts';
import { type Config, listServingModels } from '../core/config.ts';
import { DAY_MS } from '../lib/time.ts';
import { type DoctorResult, pass, warn } from './finding.ts';

const STALE_DAYS = 90;

export function getCatalogueAge(now: number) {
  const { asOf } = shipped;
  const ageDays = Math.max(0, Math.floor((now - Date.parse(asOf)) / DAY_MS));
  return {
    asOf,
    ageDays,
    sentence: `The catalogue is dated ${asOf}, ${ageDays} ${ageDays === 1 ? 'day' : 'days'} old.`,
  };
}

export function checkPrices(config: Config, now: number): DoctorResult {
  const { ageDays: days, sentence: age } = getCatalogueAge(now);
  const models = listServingModels(config.catalogue);
  const unpriced = models.filter(({ priceKnown }) => !priceKnown).map(({ id }) => id);
  if (unpriced.length > 0) {
    return warn(
      `No price is known for ${unpriced.join(', ')}, so costs and caps use an assumed price. ${age}`,
      'Set `prices` for each under `models` in the settings.',
    );
  }
  if (days > STALE_DAYS) {
    return warn(age, "Upgrade tiergate, or put the provider's current prices under `models` in the settings.");
  }
  return pass(
    `${models.length > 0 ? 'Every tier has a price.' : 'Models outside the catalogue get an assumed price.'} ${age}`,
  );
}
