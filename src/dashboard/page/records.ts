// One conversation's records, loaded from the newest backwards.
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { ConversationList } from '../../reports/conversations.ts';
import type { LoggedRequest } from '../../reports/cost.ts';
import { type ApiAccess, toReportPath, usePoll } from './api.ts';
import { type ConversationSelection, isInConversation } from './selection.ts';

const PAGE_SIZE = 300;
/** How far back a link's request is looked for without being asked. */
const MAX_SEARCHED = 10_000;

/**
 * Oldest first. A poll brings only the newest, and those before them stay, so that no turn goes while it is read.
 * `latest` is the live list, which tells when this conversation has moved on.
 */
export function useRecords(choice: ConversationSelection, access: ApiAccess, latest: LoggedRequest[]) {
  const [limit, setLimit] = useState(PAGE_SIZE);
  const refreshKey = latest.flatMap((request) =>
    isInConversation(request, choice) ? `${request.id} ${request.attempts.length}` : [],
  );
  const path = toReportPath('requests', access, { conversation: choice.conversation, limit: String(limit) });
  const { data, failure } = usePoll<LoggedRequest[]>(path, access, 15_000, refreshKey.join());
  const summaryPath = toReportPath('conversations', access, { conversation: choice.conversation });
  const summaries = usePoll<ConversationList>(summaryPath, access, 15_000, refreshKey.join()).data?.conversations;
  const known = useRef<{ records: LoggedRequest[]; more: boolean } | undefined>(undefined);
  known.current = useMemo(() => {
    if (!data) return known.current;
    const newest = data.toReversed();
    const { records = [], more = true } = known.current ?? {};
    const overlap = records.findIndex(({ id }) => id === newest[0]?.id);
    if (overlap < 0 || data.length < limit) return { records: newest, more: data.length === limit };
    return { records: [...records.slice(0, overlap), ...newest], more };
  }, [data]);
  const { records = [], more = false } = known.current ?? {};

  // A request in the live list is on its way here.
  const missing = choice.request !== undefined && ![...records, ...latest].some(({ id }) => id === choice.request);
  const searching = missing && more && records.length < MAX_SEARCHED;
  useEffect(() => {
    if (data) setLimit(searching ? Math.min(4 * records.length, MAX_SEARCHED) : PAGE_SIZE);
  }, [data, searching]);

  return {
    requests: records.filter((request) => isInConversation(request, choice)),
    /** It covers the records that are not loaded too. */
    summary: summaries?.find((summary) => isInConversation(summary, choice)),
    loading: !known.current && !failure,
    failure,
    missing,
    searching,
    loadEarlier: more ? () => setLimit(records.length + PAGE_SIZE) : undefined,
  };
}
