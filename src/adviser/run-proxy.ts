// `tiergate run` keeps the keys from its agent. So a workflow that the agent starts sends its calls to the run's own
// proxy, which also puts them under the run's cap.

import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { MeteredSpend } from '../budget/meter.ts';
import { toNanos } from '../core/money.ts';
import { REQUEST_ID_HEADER } from '../gateway/headers.ts';
import type { Services } from '../gateway/services.ts';
import type { WorkflowContext } from './context.ts';

const COST_HEADER = 'x-tiergate-cost-usd';

/** Not the global `fetch`, which gives up on a reply that takes over five minutes. */
function post(url: string, headers: Record<string, string>, body: string, signal: AbortSignal): Promise<Response> {
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method: 'POST', headers, signal, agent: false }, (reply) => {
      const replyHeaders = {
        'content-type': 'application/json',
        [COST_HEADER]: String(reply.headers[COST_HEADER] ?? 0),
        [REQUEST_ID_HEADER]: String(reply.headers[REQUEST_ID_HEADER] ?? ''),
      };
      text(reply)
        .then((answer) => new Response(answer, { status: reply.statusCode, headers: replyHeaders }))
        .then(resolve, reject);
    });
    outgoing.on('error', reject).end(body);
  });
}

/** The proxy records the calls, so what they cost here is summed from its replies. */
export function connectToRunProxy(
  services: Services,
  run: { url: string; token: string },
): Pick<WorkflowContext, 'services' | 'sender'> {
  const spent: MeteredSpend = { cost: 0, estimatedCost: 0, requests: 0, byTier: new Map() };
  return {
    services: { ...services, budget: { ...services.budget, metered: () => structuredClone(spent) } },
    sender:
      ({ stage, headers, signal }) =>
      async (_url, init) => {
        const ownHeaders = { 'content-type': 'application/json', 'x-api-key': run.token, 'x-tiergate-stage': stage };
        // A header carries bytes, and a folder's name may hold any character.
        const callerHeaders = Object.entries(headers).map(([name, value]) => [
          name,
          Buffer.from(value).toString('latin1'),
        ]);
        const all = { ...Object.fromEntries(callerHeaders), ...ownHeaders };
        const reply = await post(`${run.url}/v1/messages`, all, String(init?.body), signal);
        const cost = toNanos(Number(reply.headers.get(COST_HEADER)));
        spent.cost += cost;
        if (reply.ok || cost > 0) spent.requests += 1;
        return reply;
      },
  };
}
