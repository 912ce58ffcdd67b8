// The part of the configuration that hooks and the work state's commands need, which has no providers or models.
import { join } from 'node:path';
import type { WorkConfig } from '../core/config.ts';
import { TIERS } from '../core/model.ts';
import { toNanos } from '../core/money.ts';
import { getMachineTimeZone } from '../lib/time-zone.ts';
import { parseStoreUrl, resolvePath } from './paths.ts';
import type { FileSettings } from './schema.ts';
import { parseScalar, readSettingsFile, type SettingsFile } from './settings-file.ts';
import { type Env, readVariable } from './variables.ts';

function resolveBudgets(env: Env, inFile: FileSettings['budgets']): WorkConfig['budgets'] {
  const cap = (usd: number | null) => (usd === null ? undefined : toNanos(usd));
  const daily = readVariable(env, 'TIERGATE_DAILY_USD');
  let { timezone } = inFile;
  const tierCaps = TIERS.flatMap((tier) => {
    const usd = inFile.tierDailyUsd?.[tier];
    return typeof usd === 'number' ? [[tier, toNanos(usd)] as const] : [];
  });
  return {
    daily: daily?.text === 'null' ? undefined : cap(parseScalar(daily, 'cap') ?? inFile.dailyUsd),
    monthly: cap(inFile.monthlyUsd),
    conversation: cap(inFile.conversationUsd),
    tierDaily: Object.fromEntries(tierCaps),
    // Looked up when first asked for: that can be slow, and few commands need it.
    get timezone() {
      timezone ??= getMachineTimeZone();
      return timezone;
    },
    timezoneIsSet: inFile.timezone !== undefined,
    webhook: parseScalar(readVariable(env, 'TIERGATE_BUDGET_WEBHOOK'), 'webhook') ?? inFile.webhook,
  };
}

function locateStore(env: Env, { home, folder, settings, fail }: SettingsFile): { path: string } | { url: string } {
  const inVariable = readVariable(env, 'TIERGATE_STORE_URL');
  if (inVariable) return parseStoreUrl(inVariable, '.', env);
  const { url } = settings.store;
  if (!url) return { path: join(home, 'tiergate.db') };
  return parseStoreUrl({ text: url, reject: (problem) => fail(['store', 'url'], problem) }, folder, env);
}

export function buildWorkConfig(env: Env, found: SettingsFile): WorkConfig {
  const { budgets, evidence, guards, store } = found.settings;
  return {
    budgets: resolveBudgets(env, budgets),
    evidence: { ...evidence, runners: evidence.runners.map((path) => resolvePath(path, found.folder, env)) },
    guards,
    store: { ...locateStore(env, found), home: found.home, retentionDays: store.retentionDays },
  };
}

/** Throws a UsageError for a file that fails its schema, and for any mistake in this part. */
export function loadWorkConfig(env: Env, file?: string): WorkConfig {
  return buildWorkConfig(env, readSettingsFile({ env, file, cached: true }));
}
