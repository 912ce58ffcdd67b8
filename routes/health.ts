import type { Handler } from 'hono';
import type { BudgetStatus } from '../src/budget/budget.ts';
import { listServingModels } from '../src/core/config.ts';
import type { Services } from '../src/gateway/services.ts';
import { getErrorMessage } from '../src/lib/errors.ts';
import { VERSION } from '../src/lib/package.ts';
import type { SettingsStatus } from '../src/store/servers.ts';
import type { RouteEnv } from './context.ts';
import type { InFlight } from './in-flight.ts';

interface StoreHealth {
  store: { ok: boolean; error?: string };
  budgets: BudgetStatus[];
  spent: boolean;
}

/** A key is stopped by the shared caps too, but is shown only its own, and not where the store is. */
async function checkStore({ store, budget, key }: Services): Promise<StoreHealth> {
  try {
    await store.check();
    const shared = await budget.listStatuses();
    const budgets = key ? await budget.listStatuses(key) : shared;
    const spent = [...shared, ...budgets].some(({ spentUsd, limitUsd }) => spentUsd >= limitUsd);
    return { store: { ok: true }, budgets, spent };
  } catch (error) {
    return { store: { ok: false, error: key ? undefined : getErrorMessage(error) }, budgets: [], spent: false };
  }
}

function describeProviders({ config, breaker }: Services) {
  return config.providers.map(({ name, api, usable }) => {
    const failing = breaker.listOpen().filter(({ provider }) => provider === name);
    const models = failing.flatMap(({ model }) => model ?? []);
    return {
      ...{ name, api, usable },
      unreachable: failing.some(({ model }) => !model) || undefined,
      failingModels: models.length > 0 ? models : undefined,
    };
  });
}

export function showHealth(inFlight: InFlight, settingsStatus: () => SettingsStatus): Handler<RouteEnv> {
  return async (c) => {
    const services = c.get('services');
    const { config, breaker } = services;
    const about = { mode: config.mode === 'preview' ? 'preview' : 'live', version: VERSION };
    if (inFlight.isDraining()) return c.json({ status: 'degraded', ...about, draining: true }, 503);

    const { spent, ...checked } = await checkStore(services);
    const tiers = listServingModels(config.catalogue);
    const keyMissing = config.mode !== 'preview' && tiers.some(({ provider }) => !provider.usable);
    const settings = settingsStatus();
    const well = checked.store.ok && !settings.error && !spent && !keyMissing && breaker.listOpen().length === 0;
    const summary = { status: well ? 'ok' : 'degraded', ...about };
    // The error names files on this machine, so a client key is not shown it.
    const details = {
      ...checked,
      providers: describeProviders(services),
      settings: services.key ? undefined : settings,
    };
    const body = c.get('authError') ? summary : { ...summary, ...details };
    return c.json(body, checked.store.ok ? 200 : 503);
  };
}
