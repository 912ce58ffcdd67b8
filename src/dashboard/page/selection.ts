// Which conversation is open. It is in the address, so that a link to it and the Back button work.
import { useEffect, useState } from 'preact/hooks';
import type { LoggedRequest } from '../../reports/cost.ts';

export interface ConversationSelection {
  conversation: string;
  /** The client key that it belongs to. Two keys may use one name for their conversations. */
  owner?: string;
  /** The request to bring into view. */
  request?: string;
}

export function toSelection({ conversation, key, id }: LoggedRequest): ConversationSelection {
  return { conversation, owner: key, request: id };
}

export function isInConversation(request: LoggedRequest, choice?: ConversationSelection): boolean {
  return request.conversation === choice?.conversation && request.key === choice.owner;
}

export function toSelectionLink(choice: ConversationSelection): string {
  return `?${new URLSearchParams(Object.entries(choice).filter(([, value]) => value !== undefined))}`;
}

function readSelectionFromUrl(): ConversationSelection | undefined {
  const { conversation, owner, request } = Object.fromEntries(new URLSearchParams(location.search));
  return conversation ? { conversation, owner, request } : undefined;
}

export function useSelection(): [ConversationSelection | undefined, (choice: ConversationSelection) => void] {
  const [choice, setChoice] = useState(readSelectionFromUrl);
  useEffect(() => {
    // A link to a section of the page fires this too, and must not bring the request back into view.
    const follow = () =>
      setChoice((old) =>
        JSON.stringify(old) === JSON.stringify(readSelectionFromUrl()) ? old : readSelectionFromUrl(),
      );
    addEventListener('popstate', follow);
    return () => removeEventListener('popstate', follow);
  }, []);
  return [
    choice,
    (next) => {
      history.pushState(null, '', toSelectionLink(next));
      setChoice(next);
    },
  ];
}
