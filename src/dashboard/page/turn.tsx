// One of the person's turns, and under it what the agent went on to do.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { getFinalTier, JUDGE, KEEP_WARM } from '../../core/record.ts';
import { formatCount } from '../../evidence/status-words.ts';
import type { LoggedRequest } from '../../reports/cost.ts';
import type { Overview } from '../overview.ts';
import { Attempts } from './attempts.tsx';
import { Badge, Cost, Fact, OUTCOMES, OutcomeBadge, TierLabel } from './components.tsx';
import { computeCacheShare, formatPercent, formatWhen } from './format.ts';
import { RoutingReasons } from './routing-reasons.tsx';
import type { ConversationSelection } from './selection.ts';
import {
  type ConversationTurn,
  getRole,
  groupSimilarRequests,
  hadProblem,
  type RequestGroup,
  ROLE_NAMES,
  withoutOverhead,
} from './turns.ts';

/** Under these rules, what follows a person's message holds no surprise, and starts folded. */
const ROUTINE = ['tool-loop', 'pinned', 'side-request', JUDGE, KEEP_WARM];

/** A choice takes the focus once, however often its request is drawn again. */
const revealed = new WeakSet<ConversationSelection>();

export interface TurnViewContext {
  overview: Overview;
  choice: ConversationSelection;
}

export function Totals({ requests }: { requests: LoggedRequest[] }) {
  const cached = computeCacheShare(withoutOverhead(requests).flatMap((request) => request.attempts));
  return (
    <span class="totals">
      {cached !== null && <span class="muted">{formatPercent(cached)} cached</span>} <Cost requests={requests} />
    </span>
  );
}

function describeOutcome({ outcome, stoppedBy, attempts }: LoggedRequest): string {
  const { meaning } = OUTCOMES[outcome];
  if (outcome === 'blocked') {
    const cause = stoppedBy ? `Too little was left of the ${stoppedBy}.` : meaning;
    return `${cause} No ${attempts.length > 0 ? 'further ' : ''}model was called.`;
  }
  if (outcome !== 'failed' || !/^the upstream (answered|reported)/.test(attempts.at(-1)?.error ?? '')) return meaning;
  return `${meaning} The agent got the provider's full message, which is not recorded because it can quote the prompt.`;
}

function RequestGroupView({ run, overview, choice }: TurnViewContext & { run: RequestGroup }) {
  const [first] = run;
  const role = getRole(first);
  const [open, setOpen] = useState(
    role === 'message' || (role !== 'resent' && (hadProblem(first) || !ROUTINE.includes(first.rule))),
  );
  const summary = useRef<HTMLElement>(null);
  const chosen = run.some(({ id }) => id === choice.request);
  const notes = [...new Set(run.flatMap(({ attempts }) => attempts.flatMap((attempt) => attempt.notes)))];

  useLayoutEffect(() => {
    if (!chosen || revealed.has(choice)) return;
    setOpen(true);
    if (!open) return;
    revealed.add(choice);
    summary.current?.parentElement?.scrollIntoView({ block: 'nearest' });
    summary.current?.focus();
  }, [choice, chosen, open]);

  return (
    <li data-tier={getFinalTier(first)} class={chosen ? 'chosen' : undefined}>
      <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary ref={summary}>
          <span class="strong">
            {ROLE_NAMES[role]}
            {run.length > 1 && ` × ${run.length}`}
          </span>{' '}
          <TierLabel tier={getFinalTier(first)} /> <OutcomeBadge request={first} />{' '}
          {!open && first.skill && <span class="muted">{first.skill} contract</span>} <Totals requests={run} />
        </summary>
        {open && (
          <div class="explained">
            <dl class="facts">
              <RoutingReasons routed={first} overview={overview} />
              {first.outcome !== 'ok' && <Fact name="Result">{describeOutcome(first)}</Fact>}
              {notes.length > 0 && <Fact name="Adapted">{notes.join('; ')}</Fact>}
              {chosen && (
                <Fact name="Request">
                  <code>{choice.request}</code>
                </Fact>
              )}
            </dl>
            {first.attempts.length > 0 && (
              <Attempts requests={run} timezone={overview.timezone} chosen={choice.request} />
            )}
          </div>
        )}
      </details>
    </li>
  );
}

export function TurnView({
  turn: { requests },
  title,
  ...shown
}: TurnViewContext & { turn: ConversationTurn; title: string }) {
  const { at } = requests[0];
  const verified = requests.findLast((request) => typeof request.verified === 'boolean')?.verified;
  return (
    <li class="turn">
      <header>
        <h3>{title}</h3>
        <span class="muted">
          <time dateTime={at}>{formatWhen(at, shown.overview.timezone)}</time> ·{' '}
          {formatCount(withoutOverhead(requests).length, 'request')}
        </span>
        {verified !== undefined && (
          <Badge tone={verified ? 'good' : 'warn'}>{verified ? 'work verified' : 'work not verified'}</Badge>
        )}
        <Totals requests={requests} />
      </header>
      <ol class="runs">
        {groupSimilarRequests(requests).map((run) => (
          <RequestGroupView key={run[0].id} run={run} {...shown} />
        ))}
      </ol>
    </li>
  );
}
