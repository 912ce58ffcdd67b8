// The commands that read the work state: status, spark and lint.
import { existsSync } from 'node:fs';
import { AGENTS } from '../../../agents/index.ts';
import { SESSION_SHOWN_VARIABLE } from '../../../agents/shared/launch.ts';
import { createBudget } from '../../../budget/budget.ts';
import { isNearlySpent } from '../../../budget/warnings.ts';
import { formatUsd, toNanos } from '../../../core/money.ts';
import type { RequestRecord } from '../../../core/record.ts';
import { formatSessionLine } from '../../../core/session-line.ts';
import { findLedgerProblems, type Ledger, readLedgers } from '../../../evidence/ledger.ts';
import { spark as nextMove, type Spark } from '../../../evidence/spark.ts';
import { failures, isLooping, mayFinish } from '../../../evidence/state.ts';
import { buildStatus, type WorkStatus } from '../../../evidence/status.ts';
import { formatVerdict } from '../../../evidence/status-words.ts';
import { resolveWorkspace } from '../../../evidence/workspace.ts';
import { isMainRequest, readSessionSummary } from '../../../reports/session.ts';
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

function findCallingSession(): string | undefined {
  return AGENTS.map(({ sessionVariable }) => sessionVariable && process.env[sessionVariable]).find(Boolean);
}

/** A request of the session to describe. Only when no session is named does the workspace's latest stand in. */
async function findSessionRequest(
  { store, workspace }: WorkspaceCommandContext,
  conversation = findCallingSession(),
): Promise<RequestRecord | undefined> {
  if (conversation) return (await store.requests({ conversation, limit: 1 }))[0];
  const turns = (await store.requests({ limit: RECENT_REQUESTS })).filter(isMainRequest);
  return (
    turns.find((turn) => turn.workspace && resolveWorkspace(turn.workspace).key === workspace) ??
    turns.find((turn) => !turn.workspace)
  );
}

async function buildStatusLine(
  context: WorkspaceCommandContext,
  current: WorkStatus,
  conversation?: string,
): Promise<string> {
  const { store, config } = context;
  const last = await findSessionRequest(context, conversation);
  const budget = createBudget({ store, budgets: getEffectiveBudgets(config, await listRunningServers(store)) });
  const caps = await (last ? budget.listRequestStatuses(last) : budget.listStatuses()).finally(budget.close);
  const [warned] = caps
    .filter(({ spentUsd, limitUsd }) => isNearlySpent(toNanos(spentUsd), toNanos(limitUsd)))
    .toSorted((a, b) => b.spentUsd / b.limitUsd - a.spentUsd / a.limitUsd);
  // No cap applies to a subscription's use.
  const cap = last?.subscription ? undefined : (warned ?? caps[0]);
  const isShown = Boolean(process.env[SESSION_SHOWN_VARIABLE]);
  const summary =
    last && !isShown && (await readSessionSummary(store, { conversation: last.conversation, key: last.key }));
  const scope = cap?.scope === 'daily' ? '' : ` ${cap?.scope}`;
  return [
    summary && formatSessionLine(summary),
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

export function showStatus(options: WorkspaceOptions & { line?: boolean; conversation?: string }): Promise<void> {
  return withWorkspaceContext(options, async (context) => {
    if (options.line) {
      const current = buildStatus(context.workspace, await context.current(), Date.now());
      const line = toPrintable(await buildStatusLine(context, current, options.conversation));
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
