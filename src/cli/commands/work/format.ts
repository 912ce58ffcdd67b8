// A workspace's status, for people: what changed, what passed since, what is failing, what to do.
import type { Spark } from '../../../evidence/spark.ts';
import { ON_DISK } from '../../../evidence/state.ts';
import type { CheckStatus, WorkStatus } from '../../../evidence/status.ts';
import { describeResult, formatAge, formatCount, headline, listChanges } from '../../../evidence/status-words.ts';
import { toBold, toPrintable } from '../../output.ts';
import { alignColumns } from '../../table.ts';

const MAX_SHOWN_FILES = 6;
const MAX_SHOWN_CHECKS = 5;

function formatChanges(status: WorkStatus, now: number): string[] {
  const { edits, stale, verifiedGeneration } = status;
  const shown = stale ? edits.filter(({ generation }) => generation > verifiedGeneration) : edits;
  const last = shown.at(-1);
  const notes = shown.flatMap(({ files, note }) => (files.length === 0 && note !== ON_DISK ? (note ?? []) : []));
  const names = [listChanges(status, MAX_SHOWN_FILES), ...new Set(notes)].filter(Boolean).join(', ');
  const when =
    last && `${formatCount(shown.length, 'edit')}, ${last.note === ON_DISK ? ON_DISK : formatAge(last.at, now)}`;
  return [names && when ? `${names}  (${when})` : names || when].filter((line) => line !== undefined);
}

function describeCheck(check: CheckStatus, { mutationGeneration }: WorkStatus, now: number): string {
  const remarks = [
    check.dismissed ?? describeResult(check),
    check.blocking && check.streak > 1 && `${check.streak} times in a row`,
    check.generation < mutationGeneration && 'before the last edit',
    formatAge(check.at, now),
  ];
  return `${check.name}  (${[check.kind, ...remarks].filter(Boolean).join(', ')})`;
}

export function formatStatus(status: WorkStatus, next: Spark, openItems: string[], now: number): string[] {
  const checks = (wanted: (check: CheckStatus) => boolean, limit = MAX_SHOWN_CHECKS) =>
    status.checks
      .filter(wanted)
      .reverse()
      .slice(0, limit)
      .map((check) => describeCheck(check, status, now));
  const current = ({ generation }: CheckStatus) => generation === status.mutationGeneration;
  // Every session counts a start, which says nothing about the work.
  const { start: _, ...acted } = status.guards;
  const guards = Object.entries(acted).map(([guard, count]) => `${guard} (${formatCount(count, 'time')})`);
  const sections: [string, string[]][] = [
    ['Card', status.card ? [status.card] : []],
    ['Changed', formatChanges(status, now)],
    ['Failing', checks(({ blocking }) => blocking, Number.POSITIVE_INFINITY)],
    ['Passed', checks((check) => check.result === 'pass' && current(check))],
    ['Unclear', checks((check) => check.result === 'unknown' && current(check) && !check.dismissed)],
    ['Stale', checks((check) => check.result === 'pass' && !current(check))],
    ['Dismissed', checks(({ dismissed }) => Boolean(dismissed))],
    ['Ledger', openItems.length > 0 ? [`${formatCount(openItems.length, 'open item')}, first: ${openItems[0]}`] : []],
    ['Guards', guards.length > 0 ? [guards.join(', ')] : []],
    ['Next', next.suggestion ? [next.suggestion] : []],
  ];
  const rows = sections.flatMap(([label, lines]) => lines.map((line, index) => [index === 0 ? label : '', line]));
  const place = toPrintable(
    [status.workspace, status.phase, status.skill && `skill ${status.skill}`].filter(Boolean).join(' · '),
  );
  return [toBold(headline(status)), place, ...(rows.length > 0 ? ['', ...alignColumns(rows)] : [])];
}
