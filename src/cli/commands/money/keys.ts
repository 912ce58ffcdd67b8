import type { ClientKey } from '../../../core/client-key.ts';
import { isTier, TIERS, type Tier } from '../../../core/model.ts';
import { formatUsd, type Nanos, toNanos, toUsd } from '../../../core/money.ts';
import { createKeySecret, hashKeySecret } from '../../../core/secret.ts';
import { UsageError } from '../../../lib/errors.ts';
import { parseUsd } from '../../arguments.ts';
import { withBudgetContext } from '../../context/budget.ts';
import { createTimeFormatter, printReport, type ReportOptions } from '../../output.ts';
import { formatTable } from '../../table.ts';

const NAME = /^[a-z\d][a-z\d._-]{0,31}$/;

type KeyLimits = Pick<ClientKey, 'daily' | 'monthly' | 'tiers'>;
type KeyLimitOptions = ReportOptions & { dailyUsd?: string; monthlyUsd?: string; tiers?: string };

/** A wrong name is not repeated, in case the secret was given in its place. */
function checkName(name: string): void {
  if (name === 'none') throw new UsageError('Reports say "none" for requests without a key. Choose another name.');
  if (NAME.test(name)) return;
  throw new UsageError(
    "A key's name is up to 32 lower-case letters, digits, dots, hyphens and underscores, and starts with a letter " +
      'or a digit, as in `ci-nightly`.',
  );
}

function parseCap(typed: string, flag: string): Nanos | undefined {
  return typed === 'none' ? undefined : toNanos(parseUsd(typed, `${flag} 12.50`));
}

function parseTiers(typed: string): Tier[] | undefined {
  const names = typed.split(',').map((name) => name.trim().toLowerCase());
  if (names.join() === 'all') return undefined;
  if (names.every(isTier)) return TIERS.filter((tier) => names.includes(tier));
  throw new UsageError(`--tiers takes some of ${TIERS.join(', ')}, with commas between them, or all.`);
}

/** Only the limits that were given. One that was removed is present, as undefined. */
function parseKeyLimits({ dailyUsd, monthlyUsd, tiers }: KeyLimitOptions): KeyLimits {
  return {
    ...(dailyUsd !== undefined && { daily: parseCap(dailyUsd, '--daily-usd') }),
    ...(monthlyUsd !== undefined && { monthly: parseCap(monthlyUsd, '--monthly-usd') }),
    ...(tiers !== undefined && { tiers: parseTiers(tiers) }),
  };
}

/** What the JSON forms print. */
function toKeyJson({ name, createdAt, revokedAt, daily, monthly, tiers }: ClientKey) {
  return {
    name,
    createdAt: new Date(createdAt).toISOString(),
    revokedAt: revokedAt === undefined ? null : new Date(revokedAt).toISOString(),
    dailyUsd: daily === undefined ? null : toUsd(daily),
    monthlyUsd: monthly === undefined ? null : toUsd(monthly),
    tiers: tiers ?? null,
  };
}

function formatKeyTable(keys: ClientKey[], timezone: string): string[] {
  const clock = createTimeFormatter(timezone);
  const cap = (usd: number | null) => (usd === null ? 'none' : formatUsd(usd));
  const rows = keys
    .map(toKeyJson)
    .map(({ name, dailyUsd, monthlyUsd, tiers, createdAt, revokedAt }) => [
      name,
      cap(dailyUsd),
      cap(monthlyUsd),
      tiers?.join(',') ?? 'all',
      clock(createdAt),
      revokedAt ? clock(revokedAt) : '-',
    ]);
  return formatTable([['name', 'daily cap', 'monthly cap', 'tiers', 'created', 'revoked'], ...rows], [1, 2]);
}

function requireKey(name: string, stored: ClientKey | undefined): ClientKey {
  if (stored) return stored;
  throw new UsageError(`There is no key named ${name}. \`tiergate keys list\` shows the names.`);
}

function requireActiveKey(name: string, stored: ClientKey | undefined): ClientKey {
  const key = requireKey(name, stored);
  if (key.revokedAt === undefined) return key;
  throw new UsageError(`The key ${name} is revoked permanently. Create one under another name.`);
}

function changeAndReport(
  { verb, name, secret }: { verb: string; name: string; secret?: string },
  options: ReportOptions,
  changed: (stored?: ClientKey) => ClientKey,
): Promise<void> {
  checkName(name);
  return withBudgetContext(options, async ({ store, timezone }) => {
    const key = await store.changeKey(name, changed);
    printReport(`keys ${verb}`, { ...toKeyJson(key), secret }, options, () => [
      ...formatKeyTable([key], timezone),
      ...(secret ? ['', 'Its user gives this as the API key. It is not stored, so copy it now:', secret] : []),
    ]);
  });
}

export function create(name: string, options: KeyLimitOptions): Promise<void> {
  const limits = parseKeyLimits(options);
  const secret = createKeySecret();
  return changeAndReport({ verb: 'create', name, secret }, options, (stored) => {
    if (!stored) return { name, hash: hashKeySecret(secret), createdAt: Date.now(), ...limits };
    throw new UsageError(
      stored.revokedAt === undefined
        ? `There is a key named ${name} already. Choose another name, or run \`tiergate keys rotate ${name}\`.`
        : `The name ${name} belongs to a revoked key, whose records and spend are under it. Choose another.`,
    );
  });
}

export function set(name: string, options: KeyLimitOptions): Promise<void> {
  const limits = parseKeyLimits(options);
  if (Object.keys(limits).length === 0) throw new UsageError('Say what to set: --daily-usd, --monthly-usd or --tiers.');
  return changeAndReport({ verb: 'set', name }, options, (stored) => ({
    ...requireActiveKey(name, stored),
    ...limits,
  }));
}

export function rotate(name: string, options: ReportOptions): Promise<void> {
  const secret = createKeySecret();
  const hash = hashKeySecret(secret);
  return changeAndReport({ verb: 'rotate', name, secret }, options, (stored) => ({
    ...requireActiveKey(name, stored),
    hash,
  }));
}

export function revoke(name: string, options: ReportOptions): Promise<void> {
  return changeAndReport({ verb: 'revoke', name }, options, (stored) => {
    const key = requireKey(name, stored);
    return { ...key, revokedAt: key.revokedAt ?? Date.now() };
  });
}

export function list(options: ReportOptions): Promise<void> {
  return withBudgetContext(options, async ({ store, timezone }) => {
    const keys = await store.keys();
    printReport('keys list', keys.map(toKeyJson), options, () =>
      keys.length > 0 ? formatKeyTable(keys, timezone) : ['There are no keys. `tiergate keys create NAME` makes one.'],
    );
  });
}
