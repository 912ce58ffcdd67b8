// The commands that read the work state: status, spark and lint.
import { existsSync } from 'node:fs';
import { createBudget } from '../../../budget/budget.ts';
import { isNearlySpent } from '../../../budget/warnings.ts';
import { formatUsd, toNanos } from '../../../core/money.ts';
import { KEEP_WARM } from '../../../core/record.ts';
import { findLedgerProblems, type Ledger, readLedgers } from '../../../evidence/ledger.ts';
import { spark as nextMove, type Spark } from '../../../evidence/spark.ts';
import { failures, isLooping, mayFinish } from '../../../evidence/state.ts';
import { buildStatus, type WorkStatus } from '../../../evidence/status.ts';
import { formatVerdict } from '../../../evidence/status-words.ts';
import { resolveWorkspace } from '../../../evidence/workspace.ts';
import { getEffectiveBudgets, listRunningServers } from '../../../store/servers.ts';
import { type WorkspaceCommandContext, type WorkspaceOptions, withWorkspaceContext } from '../../context/workspace.ts';
import { print, printReport, toPrintable } from '../../output.ts';
import { formatStatus } from './format.ts';

/** How far back the status line looks for the last turn in its workspace. */
const RECENT_REQUESTS = 50;

function loadLedgers({ directory }: WorkspaceCommandContext): Ledger[] {
  return existsSync(directory) ? readLedgers(directory) : [];
}

function listOpenLedgerItems(context: WorkspaceCommandContext): string[] {
  return loadLedgers(context).flatMap(({ items }) =>
    items.filter(({ state }) => state === 'open').map(({ text }) => text),
  );
}

async function buildStatusLine(
  { store, config, workspace }: WorkspaceCommandContext,
  current: WorkStatus,
): Promise<string> {
  const recent = await store.requests({ limit: RECENT_REQUESTS });
  const turns = recent.filter(
    ({ rule, subagent, attempts }) => rule !== 'side-request' && rule !== KEEP_WARM && !subagent && attempts.length > 0,
  );
  const last =
    turns.find((turn) => turn.workspace && resolveWorkspace(turn.workspace).key === workspace) ??
    turns.find((turn) => !turn.workspace);
  const budget = createBudget({ store, budgets: getEffectiveBudgets(config, await listRunningServers(store)) });
  const caps = await (last ? budget.listRequestStatuses(last) : budget.listStatuses()).finally(budget.close);
  const [warned] = caps
    .filter(({ spentUsd, limitUsd }) => isNearlySpent(toNanos(spentUsd), toNanos(limitUsd)))
    .toSorted((a, b) => b.spentUsd / b.limitUsd - a.spentUsd / a.limitUsd);
  const cap = warned ?? caps[0];
  const attempt = last?.attempts.at(-1);
  const scope = cap?.scope === 'daily' ? '' : ` ${cap?.scope}`;
  return [
    attempt && `${attempt.tier ?? attempt.model} (${last?.rule})`,
    cap && `${formatUsd(cap.spentUsd)} of ${formatUsd(cap.limitUsd)}${scope}${warned ? '!' : ''}`,
    formatVerdict(current),
  ]
    .filter(Boolean)
    .join(' · ');
}

export async function buildStatusReport(context: WorkspaceCommandContext) {
  const now = Date.now();
  const work = await context.current();
  const current = buildStatus(context.workspace, work, now);
  const items = listOpenLedgerItems(context);
  const next = nextMove(work.state, { now, openItems: items });
  return { data: { ...current, openItems: items, next }, lines: formatStatus(current, next, items, now) };
}

export function showStatus(options: WorkspaceOptions & { line?: boolean }): Promise<void> {
  return withWorkspaceContext(options, async (context) => {
    if (options.line) {
      const current = buildStatus(context.workspace, await context.current(), Date.now());
      const line = toPrintable(await buildStatusLine(context, current));
      return printReport('status', { ...current, line }, options, () => [line]);
    }
    const { data, lines } = await buildStatusReport(context);
    printReport('status', data, options, () => lines);
  });
}

export async function findNextMove(context: WorkspaceCommandContext, text = ''): Promise<Spark> {
  const intent = text ? (await import('../../../routing/classifier/classify.ts')).classifyIfConfident(text) : undefined;
  return nextMove((await context.current()).state, {
    now: Date.now(),
    intent,
    openItems: listOpenLedgerItems(context),
  });
}

export function showSpark(words: string[], options: WorkspaceOptions): Promise<void> {
  return withWorkspaceContext(options, async (context) => {
    const next = await findNextMove(context, words.join(' '));
    if (options.json || options.jsonV1) printReport('spark', next, options, () => []);
    else if (next.suggestion) print([toPrintable(next.suggestion)]);
  });
}

export function lintWork(options: WorkspaceOptions): Promise<number> {
  return withWorkspaceContext(options, async (context) => {
    const now = Date.now();
    const state = await context.recorded();
    const problems = findLedgerProblems(loadLedgers(context));
    if (state.phase === 'complete' && state.substantial) {
      const current = (await context.current()).state;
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
    printReport('lint', { ok: problems.length === 0, problems }, options, () =>
      problems.length > 0 ? problems.map(toPrintable) : ['No problems.'],
    );
    return problems.length > 0 ? 1 : 0;
  });
}
