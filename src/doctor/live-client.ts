// A Messages client of the proxy, which streams as an agent does.
import { createParser } from 'eventsource-parser';
import type { HubEvent, HubReply, HubRequest } from '../core/hub.ts';
import type { Attempt } from '../core/record.ts';
import { collectReply } from '../core/reply.ts';
import { REQUEST_ID_HEADER } from '../gateway/headers.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { isObject, type JsonObject, parseObject } from '../lib/json.ts';

const DEADLINE_MS = 180_000;

/** A call gave no whole answer. */
export class LiveCallError extends Error {}

export interface LiveCallResult {
  reply: HubReply;
  /** How many chunks its text came in. */
  chunks: number;
  /** From its record. */
  attempts: Pick<Attempt, 'notes' | 'usage'>[];
}

export type LiveClient = (
  request: HubRequest,
  turn: { conversation: string; skill: string },
) => Promise<LiveCallResult>;

function parseEvents(text: string): JsonObject[] {
  const events: JsonObject[] = [];
  createParser({ onEvent: ({ data }) => events.push(parseObject(data) ?? {}) }).feed(text);
  return events;
}

function toCallError(id: string | null, error: unknown, otherwise: string): LiveCallError {
  return new LiveCallError(`${id} failed: ${String((isObject(error) && error.message) || otherwise).slice(0, 400)}`);
}

function readReply(text: string, id: string | null): Pick<LiveCallResult, 'reply' | 'chunks'> {
  const events = parseEvents(text);
  const error = [parseObject(text), ...events].map((event) => event?.error).find(isObject);
  if (error || events.at(-1)?.type !== 'message_stop') throw toCallError(id, error, 'its stream has no ending.');
  const { add, reply } = collectReply();
  for (const event of events) add(event as HubEvent);
  if (reply.stop_reason === 'refusal') throw new LiveCallError(`${id} was refused.`);
  return { reply, chunks: events.filter(({ delta }) => isObject(delta) && delta.text).length };
}

/** A request for no output cannot be streamed. */
function readWholeReply(text: string, id: string | null): Pick<LiveCallResult, 'reply' | 'chunks'> {
  const reply = parseObject(text);
  if (reply?.type !== 'message') throw toCallError(id, reply?.error, 'its reply is not a message.');
  return { reply: reply as unknown as HubReply, chunks: 0 };
}

export function createLiveClient(url: string, token: string, interrupted: AbortSignal): LiveClient {
  async function fetchText(path: string, headers: Record<string, string>, body?: string) {
    const signal = AbortSignal.any([interrupted, AbortSignal.timeout(DEADLINE_MS)]);
    try {
      const init = { method: body ? 'POST' : 'GET', headers: { ...headers, 'x-api-key': token }, body, signal };
      const response = await fetch(url + path, init);
      return { text: await response.text(), ok: response.ok, id: response.headers.get(REQUEST_ID_HEADER) };
    } catch (error) {
      throw new LiveCallError(
        interrupted.aborted ? 'It was interrupted.' : `A call did not end: ${getErrorMessage(error)}.`,
      );
    }
  }

  return async (request, { conversation, skill }) => {
    const headers = {
      'x-tiergate-conversation': conversation,
      'x-tiergate-skill': skill,
      'x-tiergate-stage': 'doctor',
      'x-tiergate-fallback': 'off',
    };
    const stream = request.max_tokens !== 0;
    const { text, id } = await fetchText('/v1/messages', headers, JSON.stringify({ ...request, stream }));
    const answer = stream ? readReply(text, id) : readWholeReply(text, id);
    const records = await fetchText(`/tiergate/requests?conversation=${conversation}`, {});
    const record =
      records.ok && (JSON.parse(records.text) as (LiveCallResult & { id: string })[]).find((one) => one.id === id);
    if (!record) throw new LiveCallError(`${id} was answered, but is not on record.`);
    return { ...answer, attempts: record.attempts };
  };
}
