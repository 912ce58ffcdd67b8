// The commands that read the work state: status, spark and lint.
import { existsSync } from 'node:fs';
import { createBudget } from '../budget/budget.ts';
import { isNearlySpent } from '../budget/warnings.ts';
import { formatUsd, toNanos } from '../core/money.ts';
import { type Ledger, ledgerProblems, readLedgers } from '../evidence/ledger.ts';
import { spark as nextMove, type Spark } from '../evidence/spark.ts';
import { failures, isLooping, mayFinish } from '../evidence/state.ts';
import { type Status, statusOf } from '../evidence/status.ts';
import { verdictOf } from '../evidence/status-words.ts';
import { workspaceOf } from '../evidence/workspace.ts';
import { budgetsInForce, listRunningServers } from '../store/servers.ts';
import { print, printable, report } from './output.ts';
import { statusLines } from './status-lines.ts';
import { inWorkplace, type WorkOptions, type Workplace } from './workplace.ts';

/** How far back the status line looks for the last turn in its workspace. */
const RECENT_REQUESTS = 50;

function ledgersOf({ directory }: Workplace): Ledger[] {
  return existsSync(directory) ? readLedgers(directory) : [];
}

function openItems(place: Workplace): string[] {
  return ledgersOf(place).flatMap(({ items }) => items.filter(({ state }) => state === 'open').map(({ text }) => text));
}

async function statusLine({ store, config, workspace }: Workplace, current: Status): Promise<string> {
  const recent = await store.requests({ limit: RECENT_REQUESTS });
  const turns = recent.filter(
    ({ rule, subagent, attempts }) => rule !== 'side-request' && !subagent && attempts.length > 0,
  );
  const last =
    turns.find((turn) => turn.workspace && workspaceOf(turn.workspace).key === workspace) ??
    turns.find((turn) => !turn.workspace);
  const budget = createBudget({ store, budgets: budgetsInForce(config, await listRunningServers(store)) });
  const caps = await (last ? budget.standingAfter(last) : budget.standing()).finally(budget.close);
  const [warned] = caps
    .filter(({ spentUsd, limitUsd }) => isNearlySpent(toNanos(spentUsd), toNanos(limitUsd)))
    .toSorted((a, b) => b.spentUsd / b.limitUsd - a.spentUsd / a.limitUsd);
  const cap = warned ?? caps[0];
  const attempt = last?.attempts.at(-1);
  const scope = cap?.scope === 'daily' ? '' : ` ${cap?.scope}`;
  return [
    attempt && `${attempt.tier ?? attempt.model} (${last?.rule})`,
    cap && `${formatUsd(cap.spentUsd)} of ${formatUsd(cap.limitUsd)}${scope}${warned ? '!' : ''}`,
    verdictOf(current),
  ]
    .filter(Boolean)
    .join(' · ');
}

export async function statusReport(place: Workplace) {
  const now = Date.now();
  const work = await place.current();
  const current = statusOf(place.workspace, work, now);
  const items = openItems(place);
  const next = nextMove(work.state, { now, openItems: items });
  return { data: { ...current, openItems: items, next }, lines: statusLines(current, next, items, now) };
}

export function status(options: WorkOptions & { line?: boolean }): Promise<void> {
  return inWorkplace(options, async (place) => {
    if (options.line) {
      const current = statusOf(place.workspace, await place.current(), Date.now());
      const line = printable(await statusLine(place, current));
      return report('status', { ...current, line }, options, () => [line]);
    }
    const { data, lines } = await statusReport(place);
    report('status', data, options, () => lines);
  });
}

export async function sparkFor(place: Workplace, text = ''): Promise<Spark> {
  const intent = text ? (await import('../routing/classify.ts')).sureIntent(text) : undefined;
  return nextMove((await place.current()).state, { now: Date.now(), intent, openItems: openItems(place) });
}

export function spark(words: string[], options: WorkOptions): Promise<void> {
  return inWorkplace(options, async (place) => {
    const next = await sparkFor(place, words.join(' '));
    if (options.json || options.jsonV1) report('spark', next, options, () => []);
    else if (next.suggestion) print([printable(next.suggestion)]);
  });
}

export function lint(options: WorkOptions): Promise<number> {
  return inWorkplace(options, async (place) => {
    const now = Date.now();
    const state = await place.recorded();
    const problems = ledgerProblems(ledgersOf(place));
    if (state.phase === 'complete' && state.substantial) {
      const current = (await place.current()).state;
      const [changed] = current.edits.flatMap(({ files }) => files);
      if (!mayFinish(current)) {
        const cause = changed ? `${changed} has changed since the last pass` : 'no pass covers its last edit';
        problems.push(`The work is complete without fresh proof: ${cause}. Run its checks again.`);
      }
    }
    if (state.phase === 'executing' && isLooping(state, now)) {
      const names = failures(state).map(({ name }) => name);
      problems.push(
        `The work is still executing after repeated failures of ${names.join(', ')}. Diagnose them: tiergate state recovering.`,
      );
    }
    report('lint', { ok: problems.length === 0, problems }, options, () =>
      problems.length > 0 ? problems.map(printable) : ['No problems.'],
    );
    return problems.length > 0 ? 1 : 0;
  });
}
