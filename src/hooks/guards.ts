// What each guard decides, as pure functions. Each denial says how to comply.

import type { Delegation, HookDecision } from '../agents/shared/hooks.ts';
import type { Tier } from '../core/model.ts';
import type { WorkState } from '../core/work.ts';
import { type AcceptedDecision, DECISIONS_FOLDER } from '../evidence/decision-records.ts';
import type { Ledger } from '../evidence/ledger.ts';
import { spark } from '../evidence/spark.ts';
import { currentCoverage, currentPhase, failures, isVerified, mayFinish, unprovenEdits } from '../evidence/state.ts';

/** `other` is a model that is known to belong to no tier. */
export type ModelClass = Tier | 'other' | 'unknown';

/** A reason to block a stop. Each `key` blocks a session only once. */
export interface StopBlocker {
  key: string;
  reason: string;
}

const MAX_LISTED = 10;
const MAX_LINE_LENGTH = 160;

const WRITE_A_LEDGER =
  'Write the requirements to .tiergate/LEDGER.md, one to a line, as "- [ ] the requirement; check: what will prove it"';
const LEAD_INSTRUCTIONS =
  'You lead this session: plan, decide and judge the results yourself. Where you can delegate, hand the bulk of the work ' +
  '(wide searches, long reading, routine edits) to subagents on a cheaper model, each with a check to pass.';

function formatList(lines: string[]): string[] {
  const shown = lines.slice(0, MAX_LISTED).map((line) => `- ${line.slice(0, MAX_LINE_LENGTH)}`);
  return lines.length > MAX_LISTED ? [...shown, `- and ${lines.length - MAX_LISTED} more`] : shown;
}

function listOpenItems({ items }: Ledger): string[] {
  return items.filter(({ state }) => state === 'open').map(({ text }) => text);
}

/** A ledger that is fully closed, and untouched since the agent started, is left over from other work. */
export function isLedgerActive(ledger: Ledger, startedAt: number): boolean {
  return listOpenItems(ledger).length > 0 || (ledger.items.length > 0 && ledger.modifiedAt >= startedAt);
}

function formatDecisionReminder([newest, ...earlier]: AcceptedDecision[]): string[] {
  if (!newest) return [];
  const others = earlier.length > 0 ? `, and ${earlier.length} more accepted in ${DECISIONS_FOLDER}` : '';
  return [`Architecture decision to follow: ${newest.title.slice(0, MAX_LINE_LENGTH)} (${newest.file}${others}).`];
}

export function buildStartContext(
  state: WorkState,
  ledgers: Ledger[],
  decisions: AcceptedDecision[],
  lead: ModelClass,
  now: number,
): string {
  const { suggestion } = spark(state, { now, openItems: ledgers.flatMap(listOpenItems) });
  const facts = [`phase ${currentPhase(state, now)}`];
  if (isVerified(state)) facts.push('verified');
  if (unprovenEdits(state).length > 0) facts.push('not verified since the last edit');
  facts.push(
    ...failures(state)
      .slice(0, 3)
      .map(({ name }) => `${name} is failing`),
  );
  if (state.card) facts.push(`card: ${state.card.slice(0, MAX_LINE_LENGTH)}`);
  const unfinished = ledgers.filter((ledger) => listOpenItems(ledger).length > 0).slice(0, 3);
  return [
    `tiergate, on the work in this workspace: ${facts.join('; ')}.`,
    ...(suggestion ? [`If you take that work up, the next move is: ${suggestion}.`] : []),
    ...unfinished.flatMap((ledger) => [`Open in ${ledger.path}:`, ...formatList(listOpenItems(ledger))]),
    ...formatDecisionReminder(decisions),
    ...(lead === 'fable' || lead === 'opus' ? [LEAD_INSTRUCTIONS] : []),
  ].join('\n');
}

export function needsLedger({ prompt, fork }: Delegation, maxChars: number | null): boolean {
  // Counting code points is slow for a huge prompt, so the length in UTF-16 units is tested first.
  return !fork && maxChars !== null && (prompt.length > 2 * maxChars || [...prompt].length > maxChars);
}

export function explainSpawnDenial(maxChars: number | null): string {
  return (
    `tiergate: this delegation is over ${maxChars} characters, and no ledger has an open item, so requirements could ` +
    `be lost on the way. ${WRITE_A_LEDGER}, then delegate again. A shorter prompt is also allowed.`
  );
}

export function explainTaskDenial(count: number): string {
  return (
    `tiergate: this is task ${count} with no ledger, and a task list is lost with the session. ${WRITE_A_LEDGER}, ` +
    'then create the task again. This check denies only once.'
  );
}

/**
 * `subagent` is what the delegation would run on. A routed session needs no change, since the proxy keeps its subagents
 * off Fable.
 */
export function decideSubagentModel(
  subagent: ModelClass | 'inherit',
  lead: ModelClass,
  routed: boolean,
): HookDecision | undefined {
  if (subagent === 'fable' && lead === 'fable') {
    return { deny: 'tiergate: Fable leads this session, and subagents do not run on it. Set model to opus or sonnet.' };
  }
  const wouldInherit = subagent === 'inherit' && !routed;
  return wouldInherit && (lead === 'fable' || lead === 'unknown') ? { subagentModel: 'opus' } : undefined;
}

export function findLedgerBlockers(touched: Ledger[]): StopBlocker[] {
  const advice =
    'Finish each, and mark it [x] with its "evidence:". Mark [~] what is deferred, and tell the user what remains.';
  return touched.flatMap((ledger) => {
    const open = formatList(listOpenItems(ledger));
    const reason = [`${ledger.path} has open items:`, ...open, advice].join('\n');
    return open.length > 0 ? { key: `ledger/${ledger.path}`, reason } : [];
  });
}

/** `own` lists the session's conversations. A file that it edited counts as its own, whoever changed it afterwards. */
export function findEditBlockers(state: WorkState, own: string[], now: number): StopBlocker[] {
  const isOwn = ({ by }: { by?: string }) => by !== undefined && own.includes(by);
  const edits = state.edits.filter(isOwn);
  const last = edits.at(-1);
  if (!last || mayFinish(state)) return [];
  const ownFiles = new Set(edits.flatMap(({ files }) => files));
  const unproven = unprovenEdits(state).filter(
    (edit) => isOwn(edit) || (!edit.by && edit.files.some((file) => ownFiles.has(file))),
  );
  const failing = failures(state).filter((check) => isOwn(check) || check.generation <= last.generation);
  const { level, missing } = currentCoverage(state);
  if (unproven.length === 0 && failing.length === 0 && level !== 'partial') return [];

  const files = [...new Set(unproven.flatMap((edit) => edit.files))].filter((file) => ownFiles.has(file));
  const cause = failing[0]
    ? `${failing[0].name} is failing`
    : unproven.length === 0
      ? missing
      : `no check has passed since ${files.slice(-3).join(', ') || 'the last edit'}${files.length > 0 ? ' changed' : ''}`;
  const move = spark(state, { now }).suggestion ?? 'run the checks';
  const reason = `Your edits are not verified: ${cause}. Next: ${move}. If that cannot be done, tell the user what is unverified.`;
  // The key changes only after a check passes, so work that no check can verify is not blocked at every stop.
  return [{ key: `edits/${state.proved?.to ?? 0}`, reason }];
}
