// Whose traffic is shown, and which conversation is open. Both are in the address, so that a link, a reload and the
// Back button work.
import { useEffect, useState } from 'preact/hooks';
import type { LoggedRequest } from '../../reports/cost.ts';

export interface ConversationSelection {
  conversation: string;
  /** The client key that it belongs to. Two keys may use one name for their conversations. */
  owner?: string;
  /** The request to bring into view. */
  request?: string;
}

/** Without a `keyName`, the key that is shown stays. An empty one stands for everyone. */
type Destination = Partial<ConversationSelection> & { keyName?: string };

export interface Navigation {
  keyName: string;
  chosen?: ConversationSelection;
  go(destination: Destination, how?: 'pushState' | 'replaceState'): void;
  /** The attributes of a link that opens without loading the page again, and brings the panel with that id into view. */
  linkTo(destination: Destination, panel?: string): { href: string; onClick(event: MouseEvent): void };
}

export function toSelection({ conversation, key, id }: LoggedRequest): ConversationSelection {
  return { conversation, owner: key, request: id };
}

export function isInConversation(
  request: Pick<LoggedRequest, 'conversation' | 'key'>,
  choice?: ConversationSelection,
): boolean {
  return request.conversation === choice?.conversation && request.key === choice.owner;
}

function readAddress(): Pick<Navigation, 'keyName' | 'chosen'> {
  const { keyName = '', conversation, owner, request } = Object.fromEntries(new URLSearchParams(location.search));
  return { keyName, chosen: conversation ? { conversation, owner, request } : undefined };
}

export function useNavigation(): Navigation {
  const [address, setAddress] = useState(readAddress);
  useEffect(() => {
    // A link to a section of the page fires this too, and must not bring the request back into view.
    const follow = () =>
      setAddress((old) => (JSON.stringify(old) === JSON.stringify(readAddress()) ? old : readAddress()));
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);

  function toHref(destination: Destination): string {
    const given = Object.entries({ keyName: address.keyName, ...destination }).filter(([, value]) => value);
    return `?${new URLSearchParams(given)}`;
  }
  const go: Navigation['go'] = (destination, how = 'pushState') => {
    history[how](null, '', toHref(destination));
    setAddress(readAddress());
  };
  const linkTo: Navigation['linkTo'] = (destination, panel) => ({
    href: toHref(destination),
    onClick(event) {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      go(destination);
      if (panel) document.getElementById(panel)?.scrollIntoView({ block: 'nearest' });
    },
  });
  return { ...address, go, linkTo };
}
