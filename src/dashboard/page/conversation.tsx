// One conversation as a timeline. It opens at the newest or the chosen turn, and only those near it are shown.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { formatCount } from '../../evidence/status-words.ts';
import type { LoggedRequest } from '../../reports/cost.ts';
import type { ApiAccess } from './api.ts';
import { Panel, Scroller, TotalCost } from './components.tsx';
import { formatInteger, formatPercent, formatUsd, toShortName } from './format.ts';
import { useRecords } from './records.ts';
import type { ConversationSelection } from './selection.ts';
import { TurnView, type TurnViewContext } from './turn.tsx';
import { type ConversationTurn, groupIntoTurns } from './turns.ts';

/** Turns shown on each side of the one that it opens at, and how many more a button adds. */
const TURNS_AROUND = 4;
const TURNS_PER_CLICK = 10;
const NEAR_END_PX = 24;

/** Counted from a request's turn, as the turns' places shift when earlier ones are loaded. */
interface TurnWindow {
  around: string;
  before: number;
  after: number;
}

/** Which turns are shown. A span that reaches the newest turn takes in new ones, and drops none. */
function useTurnWindow(turns: ConversationTurn[], chosen?: string) {
  const kept = useRef<TurnWindow | undefined>(undefined);
  const [, redraw] = useState({});
  const findTurnIndex = (id?: string) =>
    turns.findIndex(({ requests }) => requests.some((request) => request.id === id));
  const isInWindow = (place: number, { around, before, after }: TurnWindow) =>
    place >= findTurnIndex(around) - before && place <= findTurnIndex(around) + after;

  const wanted = findTurnIndex(chosen);
  if (!kept.current || findTurnIndex(kept.current.around) < 0 || (wanted >= 0 && !isInWindow(wanted, kept.current))) {
    const around = wanted >= 0 ? chosen : turns.at(-1)?.requests.at(-1)?.id;
    kept.current = around === undefined ? undefined : { around, before: TURNS_AROUND, after: TURNS_AROUND };
  }
  const span = kept.current;
  if (span && isInWindow(turns.length - 1, span)) span.after = Number.POSITIVE_INFINITY;
  const middle = findTurnIndex(span?.around);
  return {
    start: span ? Math.max(0, middle - span.before) : 0,
    end: span ? Math.min(turns.length, middle + span.after + 1) : 0,
    widen(side: 'before' | 'after') {
      if (span) span[side] += TURNS_PER_CLICK;
      redraw({});
    },
  };
}

/** Opens at the newest turn, and follows new requests unless the reader has scrolled away from them. */
function useScrollToNewest(choice: ConversationSelection, newestRequest?: string) {
  const box = useRef<HTMLDivElement>(null);
  const placedAt = useRef<number | undefined>(undefined);
  // This is read while rendering, when the new request is not on the page yet.
  const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = box.current ?? {};
  const isFollowing = scrollTop === placedAt.current || scrollHeight - scrollTop - clientHeight < NEAR_END_PX;
  const isFirst = !box.current?.querySelector('.turn');

  useLayoutEffect(() => {
    const newest = box.current?.querySelector<HTMLElement>('.turn:last-child');
    if (!box.current || !newest || !isFollowing) return;
    // A chosen request brings itself into view.
    if (box.current.querySelector('.chosen') && (isFirst || choice.request === newestRequest)) return;
    box.current.scrollTo({ top: isFirst ? newest.offsetTop : box.current.scrollHeight });
    placedAt.current = box.current.scrollTop;
  }, [newestRequest]);

  return box;
}

export function Conversation({
  access,
  latest,
  ...shown
}: TurnViewContext & { access: ApiAccess; latest: LoggedRequest[] }) {
  const { overview, choice } = shown;
  const { requests, summary, loading, failure, missing, searching, loadEarlier } = useRecords(choice, access, latest);
  const turns = groupIntoTurns(requests);
  const { start, end, widen } = useTurnWindow(turns, choice.request);
  const box = useScrollToNewest(choice, requests.at(-1)?.id);
  const { agent, workspace } = requests.findLast((request) => request.workspace) ?? requests[0] ?? {};
  const about = [
    agent,
    workspace && toShortName(workspace),
    choice.owner && `key ${choice.owner}`,
    choice.conversation,
  ];
  const cap = requests.every(({ subscription }) => subscription) ? null : overview.conversationLimitUsd;
  let number = 0;
  // With earlier turns not loaded, a turn's number is not known.
  const titles = turns.map(({ opener }) => (!opener ? 'Requests' : loadEarlier ? 'Turn' : `Turn ${++number}`));

  /** The button may go, or be pushed out of sight, so the focus moves to the box around it. */
  function show(side: 'before' | 'after'): void {
    box.current?.focus({ preventScroll: true });
    widen(side);
    if (side === 'before' && start === 0) loadEarlier?.();
  }

  const totals = summary && (
    <span class="totals">
      <span class="muted">{formatCount(summary.requests, 'request')}</span>{' '}
      {summary.cacheHitRate !== null && <span class="muted">{formatPercent(summary.cacheHitRate)} cached</span>}{' '}
      <span>
        <TotalCost {...summary} />
        {cap !== null && <span class="muted"> of a cap of {formatUsd(cap)}</span>}
      </span>
    </span>
  );
  const lost = searching
    ? 'Looking for the linked request…'
    : `The linked request is not ${loadEarlier ? `among the latest ${formatInteger(requests.length)}` : 'on record in this conversation'}.`;
  return (
    <Panel id="conversation" title="Conversation" tools={totals}>
      <p class="about">{about.filter(Boolean).join(' · ')}</p>
      <p role="status" class="lost trouble">
        {missing && requests.length > 0 && lost}
      </p>
      {turns.length > 0 && (
        <a class="skip" href="#workspaces">
          Skip the turns
        </a>
      )}
      <Scroller label="Turns" box={box}>
        {(start > 0 || loadEarlier) && (
          <p class="empty">
            {start > 0 && `${formatCount(start, 'earlier turn')} folded. `}
            {loadEarlier && `Its latest ${formatInteger(requests.length)} requests are loaded. `}
            <button type="button" onClick={() => show('before')}>
              {start > 0 ? 'Show' : 'Load'} earlier ones
            </button>
          </p>
        )}
        {requests.length === 0 && (
          <p class="empty">
            {loading ? 'Loading…' : (failure?.message ?? 'No request of this conversation is on record.')}
          </p>
        )}
        <ol class="turns">
          {turns.slice(start, end).map((turn, index) => (
            <TurnView
              key={(turn.opener ?? turn.requests[0]).id}
              turn={turn}
              title={titles[start + index] ?? ''}
              {...shown}
            />
          ))}
        </ol>
        {end < turns.length && (
          <p class="empty">
            {formatCount(turns.length - end, 'later turn')} folded.{' '}
            <button type="button" onClick={() => show('after')}>
              Show later ones
            </button>
          </p>
        )}
      </Scroller>
      <p class="footnote">
        A <dfn>contract</dfn> is a short instruction that tiergate adds for that kind of work. <dfn>Cached</dfn> prompt
        tokens cost far less than new ones. Prompts and answers are never recorded.
      </p>
    </Panel>
  );
}
