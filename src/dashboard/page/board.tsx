// The panels that a signed-in user sees.
import { useRef } from 'preact/hooks';
import type { CostReport, LoggedRequest } from '../../reports/cost.ts';
import type { Overview } from '../overview.ts';
import { type ApiAccess, type ApiFailure, toReportPath, usePoll } from './api.ts';
import { Today } from './caps.tsx';
import { Connect } from './connect.tsx';
import { Conversation } from './conversation.tsx';
import { Loops } from './loops.tsx';
import { Notice, Notices } from './notices.tsx';
import { Requests } from './requests.tsx';
import { type ConversationSelection, useSelection } from './selection.ts';
import { TrendPanel } from './trend.tsx';
import { TryRoute } from './try.tsx';
import { isMainWork } from './turns.ts';
import { Workspaces } from './workspaces.tsx';

interface BoardProps {
  overview: Overview;
  access: ApiAccess;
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

export function Board({ overview, access, theme, failure }: BoardProps) {
  const log = usePoll<LoggedRequest[]>(toReportPath('requests', access, { limit: '50' }), access, 2000);
  const cost = usePoll<CostReport>(toReportPath('cost', access), access, 5000);
  const [chosen, choose] = useSelection();
  const first = useFirstConversation(log.data);
  const viewed = overview.caller || access.keyName;
  const choice = chosen && (!viewed || chosen.owner === viewed) ? chosen : first;
  const error = log.failure ?? cost.failure ?? failure;
  const requests = log.data;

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
          <Notices overview={overview} requests={requests} />
          {requests.length === 0 && <Connect overview={overview} hasToken={access.token !== undefined} />}
          <div class="row">
            <Today cost={cost.data} />
            <TrendPanel access={access} theme={theme} />
          </div>
          {choice && (
            <div class="row traffic">
              <Requests requests={requests} timezone={overview.timezone} choice={choice} choose={choose} />
              <Conversation
                key={`${choice.owner}/${choice.conversation}`}
                choice={choice}
                latest={requests}
                overview={overview}
                access={access}
              />
            </div>
          )}
          <Workspaces workspaces={overview.workspaces} />
          {!viewed && <Loops loops={overview.loops} />}
          <TryRoute overview={overview} access={access} />
        </>
      )}
    </>
  );
}
