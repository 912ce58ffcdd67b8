// The live list.
import { useMemo, useRef, useState } from 'preact/hooks';
import { getFinalTier } from '../../core/record.ts';
import type { LoggedRequest } from '../../reports/cost.ts';
import { Cost, OutcomeBadge, Panel, TierLabel } from './components.tsx';
import { formatWhen, toShortName } from './format.ts';
import { type ConversationSelection, isInConversation, type Navigation, toSelection } from './selection.ts';
import { getRole, ROLE_NAMES } from './turns.ts';

export const LATEST_REQUESTS = 50;
const MAX_KEPT = 500;
const MOVES = new Map([
  ['ArrowDown', 1],
  ['ArrowUp', -1],
  ['Home', -MAX_KEPT],
  ['End', MAX_KEPT],
]);

interface RequestsProps {
  requests: LoggedRequest[];
  timezone: string;
  choice?: ConversationSelection;
  navigation: Navigation;
}

function isInUse(list: HTMLElement | null): boolean {
  const selection = getSelection();
  const selected = selection?.isCollapsed === false && list?.contains(selection.anchorNode);
  return Boolean(list && (selected || list.scrollTop > 0 || list.contains(document.activeElement)));
}

function onArrow(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const move = MOVES.get(event.key);
  if (!move) return;
  event.preventDefault();
  const links = [...(event.currentTarget.closest('ol')?.querySelectorAll('a') ?? [])] as HTMLElement[];
  links[Math.max(0, Math.min(links.length - 1, links.indexOf(event.currentTarget) + move))]?.focus();
}

export function Requests({ requests, timezone, choice, navigation }: RequestsProps) {
  const list = useRef<HTMLOListElement>(null);
  const shown = useRef(requests);
  const [paused, setPaused] = useState(false);
  const [focused, setFocused] = useState<string>();

  // While someone is reading the list, old rows stay, so that no focus or selection drops off its end.
  shown.current = useMemo(() => {
    if (paused) return shown.current;
    const fresh = new Set(requests.map(({ id }) => id));
    const kept = isInUse(list.current) ? shown.current.filter(({ id }) => !fresh.has(id)) : [];
    return requests.length + kept.length > MAX_KEPT ? shown.current : [...requests, ...kept];
  }, [requests, paused]);
  // The list is one stop for the Tab key.
  const stop = shown.current.find(({ id }) => id === focused) ?? shown.current[0];

  const pause = (
    <button type="button" onClick={() => setPaused(!paused)}>
      {paused ? 'Resume' : 'Pause'}
    </button>
  );
  return (
    <Panel id="requests" title="Latest requests" tools={pause}>
      <p class="about">Choose one to see why it went where it did.</p>
      <ol class="requests" ref={list}>
        {shown.current.map((request) => {
          const { id, at, rule, workspace, key, agent } = request;
          const { href, onClick } = navigation.linkTo(toSelection(request));
          return (
            <li key={id} class={isInConversation(request, choice) ? 'related' : undefined}>
              <a
                href={href}
                onClick={onClick}
                aria-current={id === choice?.request || undefined}
                tabIndex={request === stop ? 0 : -1}
                onFocus={() => setFocused(id)}
                onKeyDown={onArrow}
              >
                <TierLabel tier={getFinalTier(request)} />
                <span class="what">
                  <span class={getRole(request) === 'message' ? 'strong' : undefined}>
                    {ROLE_NAMES[getRole(request)]}
                  </span>{' '}
                  <OutcomeBadge request={request} />
                </span>
                <Cost requests={[request]} />
                <time dateTime={at}>{formatWhen(at, timezone)}</time>
                <span class="where">
                  {[rule, key && `key ${key}`, workspace && toShortName(workspace), agent].filter(Boolean).join(' · ')}
                </span>
              </a>
            </li>
          );
        })}
      </ol>
    </Panel>
  );
}
