// The gateway as a function, so that a workflow's calls are budgeted and recorded with no server running.

import type { ClientRequest } from '../dialects/dialect.ts';
import { messages } from '../dialects/messages/dialect.ts';
import { getErrorMessage, RequestError } from '../lib/errors.ts';
import { newOrderedId } from '../lib/hash.ts';
import { parseObject } from '../lib/json.ts';
import { endTimeline, startTimeline } from '../monitoring/timeline.ts';
import { REQUEST_ID_HEADER } from './headers.ts';
import { serveExchange } from './pipeline.ts';
import { createBufferedWriter, type ResponseWriter } from './response-writer.ts';
import type { Services } from './services.ts';

export interface InProcessCaller {
  stage: string;
  headers: Record<string, string>;
  signal: AbortSignal;
}

/** Takes the JSON of a Messages request that is not streamed, and returns only after its cost is recorded. */
export type SendMessage = (json: string) => Promise<Response>;

export function createGatewaySender(services: Services, { stage, headers, signal }: InProcessCaller): SendMessage {
  return async (json) => {
    const timeline = startTimeline(newOrderedId('req'));
    const { id } = timeline;
    let response = new Response(null, { status: 500 });
    const send = (status: number, text: string, replyHeaders: Record<string, string>) => {
      const all = { 'content-type': 'application/json', [REQUEST_ID_HEADER]: id, ...replyHeaders };
      response = new Response(text, { status, headers: all });
    };
    const body = parseObject(json) ?? {};
    const createWriter = (call: ClientRequest): ResponseWriter =>
      createBufferedWriter({ dialect: messages, call }, send);
    try {
      await serveExchange(services, { timeline, dialect: messages, stage, headers, body, createWriter, signal });
    } catch (error) {
      const known = error instanceof RequestError;
      timeline.turnedAway = known ? { status: error.status, code: error.detail.code } : { status: 500 };
      // No warning, because the workflow reports the error itself.
      services.log.info({ id, status: timeline.turnedAway.status }, getErrorMessage(error));
      if (!known) throw error;
      send(error.status, JSON.stringify(messages.errorBody(error)), {});
    } finally {
      endTimeline(timeline);
      services.traces?.add(timeline);
    }
    return response;
  };
}
