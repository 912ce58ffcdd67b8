// The doctor's own requests. They use the proxy's connections, so they also test any corporate proxy.

import { getHeader } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import { toPlainPrompt } from '../core/prompt.ts';
import { REQUEST_ID_HEADER } from '../gateway/headers.ts';
import { type JsonObject, parseObject } from '../lib/json.ts';
import { networkError } from '../upstreams/errors.ts';
import { prepareTokenCount } from '../upstreams/prepare.ts';
import type { Connections } from '../upstreams/transport/connections.ts';
import { readBodyText } from '../upstreams/transport/response.ts';
import type { HttpRequest } from '../upstreams/upstream.ts';

const DEADLINE_MS = 10_000;

export interface ProbeResponse {
  status: number;
  body?: JsonObject;
  isTiergate: boolean;
}

export async function probe(connections: Connections, call: HttpRequest): Promise<ProbeResponse | { failure: string }> {
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const { host } = new URL(call.url);
  try {
    const response = await connections.send(call, {}, signal);
    const body = parseObject(await readBodyText(response));
    return { status: response.status, body, isTiergate: getHeader(response.headers, REQUEST_ID_HEADER) !== undefined };
  } catch (error) {
    if (signal.aborted) return { failure: `${host} did not answer within ${DEADLINE_MS / 1000} s` };
    return { failure: networkError(error, host, connections.timeoutMs).summary };
  }
}

/** A request to count the tokens of one word, which is free. Undefined if the model's API cannot count. */
export function prepareGreetingCount(connections: Connections, model: Model) {
  const hub = { model: model.id, messages: [{ role: 'user' as const, content: 'hello' }] };
  const settings = { model, maxOutput: 1, lowered: false, promptTokens: 1 };
  return prepareTokenCount(connections, toPlainPrompt({ hub, stream: false, dropped: [] }), settings);
}

/** The tiergate that serves at this address, if one does. No credential is sent. */
export async function probeTiergate(connections: Connections, url: string) {
  const reply = await probe(connections, { method: 'GET', url: `${url}/health`, headers: {} });
  if (!('status' in reply) || !reply.isTiergate) return undefined;
  const { version, mode, status } = reply.body ?? {};
  return {
    version: String(version),
    isPreview: mode === 'preview',
    canServe: reply.status === 200,
    isHealthy: status === 'ok',
  };
}
