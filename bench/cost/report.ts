// The cost benchmark's figures, and their tables.
import { TIERS } from '../../src/core/model.ts';
import { sum } from '../../test/support/tokens.ts';
import { type Bill, PARTS } from './bill.ts';
import { isDecision, type Replayed } from './replay.ts';
import type { Arm } from './rig.ts';

const SHOWN_FAILURES = 5;

const getUsd = ({ bill }: Replayed) => sum(Object.values(bill));
const toShare = (part: number, whole: number) => (whole > 0 ? part / whole : null);

/** With its standard error over sessions, which tells how far a short run can be trusted. */
function compareBills(played: Replayed[], direct: Replayed[]) {
  const whole = sum(direct.map(getUsd));
  const ratio = sum(played.map(getUsd)) / whole;
  const squares = played.map((one, index) => (getUsd(one) - ratio * getUsd(direct[index] as Replayed)) ** 2);
  const error = played.length > 1 ? Math.sqrt((sum(squares) * played.length) / (played.length - 1)) / whole : null;
  return { ratio, standardError: error };
}

/** Both lists have the same sessions in the same order. */
export function summariseArm(played: Replayed[], direct: Replayed[]) {
  const total = (read: (one: Replayed) => number) => sum(played.map(read));
  const turns = played.flatMap((one) => one.turns);
  const decisions = turns.filter(({ label }) => isDecision(label));
  const misses: Record<string, number> = {};
  for (const { miss } of decisions) if (miss) misses[miss] = (misses[miss] ?? 0) + 1;
  const summariseTier = (name: string) => ({
    turns: turns.filter(({ tier }) => tier === name).length,
    requests: total(({ tiers }) => tiers[name]?.requests ?? 0),
    usd: total(({ tiers }) => tiers[name]?.usd ?? 0),
  });
  return {
    usd: total(getUsd),
    ...compareBills(played, direct),
    baseline: total((one) => one.baselineUsd ?? getUsd(one)) / sum(direct.map(getUsd)),
    decisions: decisions.length,
    onFable: toShare(decisions.filter(({ tier }) => tier === 'fable').length, decisions.length),
    turns: turns.length,
    judged: toShare(turns.filter(({ judged }) => judged).length, turns.length),
    requests: total(({ requests }) => requests),
    refreshes: total(({ refreshes }) => refreshes),
    promptTokens: total(({ promptTokens }) => promptTokens),
    parts: Object.fromEntries(PARTS.map((part) => [part, total(({ bill }) => bill[part])])) as Bill,
    tiers: Object.fromEntries(TIERS.map((tier) => [tier, summariseTier(tier)])),
    misses,
    failures: played.flatMap(({ failures }) => failures),
  };
}

export type ArmSummary = ReturnType<typeof summariseArm>;
export interface Report {
  sessions: number;
  arms: { direct: ArmSummary } & Partial<Record<Arm, ArmSummary>>;
}

const percent = (share: number | null) => (share === null ? '-' : `${(100 * share).toFixed(1)}%`);

function formatTable(rows: (string | number)[][]): string {
  const width = (column: number) => Math.max(...rows.map((row) => String(row[column]).length));
  const pad = (cell: string | number, column: number) =>
    String(cell)[column === 0 ? 'padEnd' : 'padStart'](width(column));
  return rows.map((row) => row.map(pad).join('  ')).join('\n');
}

function formatList(title: string, lines: string[]): string[] {
  return lines.length > 0 ? [[title, ...lines].join('\n  ')] : [];
}

export function formatReport({ sessions, arms }: Report): string {
  const { direct } = arms;
  const all = Object.entries(arms);
  const tabulate = (head: string[], toCells: (arm: ArmSummary) => (string | number)[]) =>
    formatTable([head, ...all.map(([name, arm]) => [name, ...toCells(arm)])]);
  return [
    `${sessions} sessions, ${direct.requests} requests, ${direct.turns} human turns, ${direct.decisions} plans and reviews.
The judge is a stand-in, every model is given the same tokens, and answer quality is not measured.`,
    tabulate(
      ['arm', 'USD', 'of direct', '±', 'plans and reviews on Fable', 'turns judged', 'refreshes', 'baseline of direct'],
      (arm) => [
        arm.usd.toFixed(2),
        arm.ratio.toFixed(3),
        arm.standardError?.toFixed(3) ?? '-',
        percent(arm.onFable),
        percent(arm.judged),
        arm.refreshes,
        arm.baseline.toFixed(3),
      ],
    ),
    tabulate(['of direct', ...PARTS], ({ parts }) => PARTS.map((part) => percent(parts[part] / direct.usd))),
    tabulate(['turns / requests / USD', ...TIERS], ({ tiers }) =>
      Object.values(tiers).map(({ turns, requests, usd }) => `${turns} / ${requests} / ${usd.toFixed(2)}`),
    ),
    ...all.flatMap(([name, { misses, failures }]) => [
      ...formatList(
        `Why plans and reviews missed Fable in ${name}:`,
        Object.entries(misses)
          .sort(([, a], [, b]) => b - a)
          .map(([why, count]) => `${String(count).padStart(3)}  ${why}`),
      ),
      ...formatList(`${failures.length} FAILED in ${name}:`, failures.slice(0, SHOWN_FAILURES)),
    ]),
  ].join('\n\n');
}
