// The panels that a signed-in user sees.
import { useRef, useState } from 'preact/hooks';
import type { CostReport, LoggedRequest } from '../../reports/cost.ts';
import type { CapStop } from '../../reports/stops.ts';
import type { Overview } from '../overview.ts';
import { type ApiAccess, type ApiFailure, toReportPath, usePoll } from './api.ts';
import { BaselinePanels } from './baseline.tsx';
import { Today } from './caps.tsx';
import { Connect } from './connect.tsx';
import { Conversation } from './conversation.tsx';
import { Conversations } from './conversations.tsx';
import { Keys } from './keys.tsx';
import { Loops } from './loops.tsx';
import { Notice, Notices } from './notices.tsx';
import { OutcomesPanel } from './outcomes.tsx';
import { LATEST_REQUESTS, Requests } from './requests.tsx';
import { type ConversationSelection, isInConversation, type Navigation } from './selection.ts';
import { RANGES, type SpendRange, TrendPanel } from './trend.tsx';
import { TryRoute } from './try.tsx';
import { isMainWork } from './turns.ts';
import { Workspaces } from './workspaces.tsx';

interface BoardProps {
  overview: Overview;
  access: ApiAccess;
  navigation: Navigation;
  theme: string;
  failure?: ApiFailure;
}

/** Until someone chooses, the latest conversation as the page opened. It does not change under their eyes. */
function useFirstConversation(requests: LoggedRequest[] = []): ConversationSelection | undefined {
  const first = useRef<ConversationSelection | undefined>(undefined);
  const real = requests.find(isMainWork);
  const latest = real ?? requests[0];
  const choice = first.current ?? (latest && { conversation: latest.conversation, owner: latest.key });
  if (real) first.current = choice;
  return choice;
}

/** The requests are polled more often than the overview, so they are the first to show that a stop is over. */
function hasGoneOn({ at, conversation, key }: CapStop, requests: LoggedRequest[] = []): boolean {
  const later = requests.filter(
    (request) => request.at > at && isInConversation(request, { conversation, owner: key }),
  );
  return later.some((request) => request.outcome === 'ok' && isMainWork(request));
}

export function Board({ overview, access, navigation, theme, failure }: BoardProps) {
  const log = usePoll<LoggedRequest[]>(
    toReportPath('requests', access, { limit: String(LATEST_REQUESTS) }),
    access,
    2000,
  );
  const cost = usePoll<CostReport>(toReportPath('cost', access, { by: 'key', against: 'none' }), access, 5000);
  const [range, setRange] = useState<SpendRange>(RANGES[0]);
  const { chosen } = navigation;
  const first = useFirstConversation(log.data);
  const viewed = overview.caller || access.keyName;
  const choice = chosen && (!viewed || chosen.owner === viewed) ? chosen : first;
  const error = log.failure ?? cost.failure ?? failure;
  const requests = log.data;
  const { timezone, keyStates } = overview;
  const stops = overview.stops.filter((stop) => !hasGoneOn(stop, requests));
  const connect = <Connect overview={overview} access={access} hasTraffic={Boolean(requests?.length)} />;

  return (
    <>
      <div role="alert" class="alert">
        {error && (
          <Notice tone="bad" title="Not up to date.">
            {error.message} This page keeps trying.
          </Notice>
        )}
      </div>
      {requests && (
        <>
          <Notices overview={{ ...overview, stops }} requests={requests} />
          {requests.length === 0 && connect}
          <div class="row">
            <Today cost={cost.data} stops={stops} />
            <TrendPanel {...{ access, theme, range, setRange }} />
          </div>
          {requests.length > 0 && <BaselinePanels {...{ overview, access, navigation, range }} />}
          {requests.length > 0 && <Conversations {...{ access, timezone, choice, navigation }} />}
          {choice && (
            <div class="row traffic">
              <Requests requests={requests} timezone={timezone} choice={choice} navigation={navigation} />
              <Conversation
                key={`${choice.owner}/${choice.conversation}`}
                choice={choice}
                latest={requests}
                overview={overview}
                access={access}
              />
            </div>
          )}
          {requests.length > 0 && <OutcomesPanel access={access} />}
          {!viewed && keyStates.length > 0 && (
            <Keys keys={keyStates} today={cost.data} access={access} navigation={navigation} />
          )}
          <Workspaces workspaces={overview.workspaces} />
          {!viewed && <Loops loops={overview.loops} />}
          <TryRoute overview={overview} access={access} />
          {requests.length > 0 && connect}
        </>
      )}
    </>
  );
}
