// The list of conversations, a page at a time.
import { useEffect, useState } from 'preact/hooks';
import { DAY_MS } from '../../lib/time.ts';
import type { ConversationList, ConversationSummary } from '../../reports/conversations.ts';
import { type ApiAccess, toReportPath, usePoll } from './api.ts';
import { Badge, Panel, Scroller, TableHead, TierLabel, TotalCost } from './components.tsx';
import { formatInteger, formatPercent, formatWhen, toShortName } from './format.ts';
import { type ConversationSelection, isInConversation, type Navigation } from './selection.ts';

const PAGE_SIZE = 8;
/** A search can read many records, so it waits for a pause in typing. */
const TYPING_PAUSE_MS = 250;

interface ConversationsProps {
  access: ApiAccess;
  timezone: string;
  choice?: ConversationSelection;
  navigation: Navigation;
}

/** A date input gives a day that is meant to be included, and `until` is exclusive. */
function toNextDay(day: string): string {
  return new Date(Date.parse(day) + DAY_MS).toISOString().slice(0, 10);
}

function Row({
  summary,
  timezone,
  choice,
  navigation,
}: Omit<ConversationsProps, 'access'> & { summary: ConversationSummary }) {
  const { conversation, key, workspace, agent, lastAt, tiers, requests, unanswered, cacheHitRate } = summary;
  const isOpen = isInConversation(summary, choice);
  return (
    <tr class={isOpen ? 'chosen' : undefined}>
      <th scope="row">
        <a
          {...navigation.linkTo({ conversation, owner: key }, 'conversation')}
          aria-current={isOpen || undefined}
          title={conversation}
        >
          {workspace && <span class="strong">{toShortName(workspace)} · </span>}
          {conversation}
        </a>
      </th>
      <td>{[agent, key && `key ${key}`].filter(Boolean).join(' · ')}</td>
      <td class="tiers">
        {tiers.map((tier) => (
          <TierLabel key={tier} tier={tier} />
        ))}
        {unanswered > 0 && <Badge tone="bad">{formatInteger(unanswered)} unanswered</Badge>}
      </td>
      <td class="number">
        <time dateTime={lastAt}>{formatWhen(lastAt, timezone)}</time>
      </td>
      <td class="number">{formatInteger(requests)}</td>
      <td class="number">{formatPercent(cacheHitRate)}</td>
      <td class="number">
        <TotalCost {...summary} />
      </td>
    </tr>
  );
}

export function Conversations({ access, ...shown }: ConversationsProps) {
  const [typed, setTyped] = useState({ search: '', day: '' });
  const [filter, setFilter] = useState(typed);
  // The `until` of each page after the first, up to the one that is shown.
  const [pages, setPages] = useState<string[]>([]);
  // How far back a search has got that has found nothing for this page yet.
  const [searchedTo, setSearchedTo] = useState<string>();
  const until = searchedTo ?? pages.at(-1) ?? (filter.day && toNextDay(filter.day));
  const query = { limit: String(PAGE_SIZE), search: filter.search, ...(until && { until }) };
  const { data, failure } = usePoll<ConversationList>(toReportPath('conversations', access, query), access, 5000);
  const searchOn = data?.conversations.length === 0 && data.next;
  useEffect(() => {
    if (searchOn) setSearchedTo(searchOn);
  }, [searchOn]);

  function turnTo(wanted: string[]): void {
    setPages(wanted);
    setSearchedTo(undefined);
  }
  useEffect(() => {
    if (typed === filter) return;
    const timer = setTimeout(() => {
      setFilter(typed);
      turnTo([]);
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const toField = (name: keyof typeof typed) => ({
    value: typed[name],
    onInput: (event: { currentTarget: HTMLInputElement }) => setTyped({ ...typed, [name]: event.currentTarget.value }),
  });

  // A disabled button would lose the focus while the next page loads.
  const tools = (
    <div class="buttons filters">
      <input
        type="search"
        aria-label="Search conversations"
        placeholder="Workspace, agent, key or id"
        {...toField('search')}
      />
      <label>
        Last active by <input type="date" max="2999-12-31" {...toField('day')} />
      </label>
      <button type="button" aria-disabled={pages.length === 0} onClick={() => turnTo(pages.slice(0, -1))}>
        Newer
      </button>
      <button type="button" aria-disabled={!data?.next} onClick={() => data?.next && turnTo([...pages, data.next])}>
        Older
      </button>
    </div>
  );
  const none = `No ${pages.length > 0 ? 'older ' : ''}conversation matches.`;
  return (
    <Panel id="conversations" title="Conversations" tools={tools}>
      {data?.conversations.length ? (
        <Scroller label="Conversations found">
          <table class="list">
            <TableHead
              text={['Conversation', 'Agent', 'Tiers']}
              numbers={['Last active', 'Requests', 'Cached', 'Cost']}
            />
            <tbody>
              {data.conversations.map((summary) => (
                <Row key={`${summary.key}/${summary.conversation}`} summary={summary} {...shown} />
              ))}
            </tbody>
          </table>
        </Scroller>
      ) : (
        <p class="empty">{failure?.message ?? (data && !searchOn ? none : 'Searching…')}</p>
      )}
    </Panel>
  );
}
