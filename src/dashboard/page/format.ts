import { sumPromptTokens, type Usage } from '../../core/record.ts';
import { formatPercent as formatKnownPercent } from '../../evidence/status-words.ts';

const WHOLE = new Intl.NumberFormat('en');
const formats = new Map<string, Intl.DateTimeFormat>();

const STYLES = {
  time: { timeStyle: 'medium' },
  hour: { timeStyle: 'short' },
  day: { day: 'numeric', month: 'short' },
  dayAndHour: { day: 'numeric', month: 'short', hour: '2-digit', minute: '2-digit' },
  date: { dateStyle: 'short' },
} as const;

/** In the budgets' time zone, so that "today" is the same here as in a cap. */
export function formatAt(at: string | number, style: keyof typeof STYLES, timeZone: string): string {
  const key = `${style} ${timeZone}`;
  const format = formats.get(key) ?? new Intl.DateTimeFormat('en-GB', { ...STYLES[style], timeZone });
  formats.set(key, format);
  return format.format(new Date(at));
}

/** The time, and the day too unless it is today. */
export function formatWhen(at: string, timeZone: string): string {
  const today = formatAt(at, 'date', timeZone) === formatAt(Date.now(), 'date', timeZone);
  return formatAt(at, today ? 'time' : 'dayAndHour', timeZone);
}

/** Amounts that stand together have the same places: totals two, and single requests and turns four. */
export function formatUsd(usd: number, places = 2): string {
  const least = 10 ** -places;
  return usd > 0 && usd < least / 2 ? `<$${least.toFixed(places)}` : `$${usd.toFixed(places)}`;
}

export function formatInteger(count: number): string {
  return WHOLE.format(count);
}

export function formatPercent(share: number | null): string {
  return share === null ? '–' : formatKnownPercent(share);
}

export function formatDuration(ms: number): string {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

/** The share of prompt tokens that were read from a cache. */
export function computeCacheShare(attempts: { usage: Usage }[]): number | null {
  const prompt = sum(attempts.map(({ usage }) => sumPromptTokens(usage)));
  return prompt > 0 ? sum(attempts.map(({ usage }) => usage.cacheRead)) / prompt : null;
}

/** A workspace by its last folder. */
export function toShortName(workspace: string): string {
  if (workspace.startsWith('conversation:')) return 'Unnamed workspace';
  return workspace.split(/[\\/]/).findLast(Boolean) ?? workspace;
}

/** Users choose these names, and one may be `constructor`. */
export function lookUp<T>(table: Record<string, T>, name: string): T | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}
