// A workflow that an agent starts may have no key. It then sends its calls to another of tiergate's processes, which
// records them: the proxy of the enclosing `tiergate run`, or the routing helper of the agent's session.

import { type RequestOptions, request } from 'node:http';
import { text } from 'node:stream/consumers';
import type { MeteredSpend } from '../budget/meter.ts';
import { toNanos } from '../core/money.ts';
import type { Services } from '../gateway/services.ts';
import type { WorkflowContext } from './context.ts';

export const COST_HEADER = 'x-tiergate-cost-usd';
/** From a routing helper: the id of the model that it asked, and whether a subscription covered the call. */
export const MODEL_HEADER = 'x-tiergate-model';
export const SUBSCRIPTION_HEADER = 'x-tiergate-subscription';
const HELPER_ENDED = "the session's routing helper has ended. The user's next message starts another.";

/** Not the global `fetch`, which gives up on a reply that takes over five minutes. */
function post(url: string, options: RequestOptions, body: string): Promise<Response> {
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { ...options, method: 'POST', agent: false }, (reply) => {
      const own = Object.entries(reply.headers).filter(([name]) => name.startsWith('x-tiergate-'));
      const headers = [['content-type', 'application/json'], ...own.map(([name, value]) => [name, String(value)])];
      text(reply)
        .then((answer) => new Response(answer, { status: reply.statusCode, headers }))
        .then(resolve, reject);
    });
    outgoing.on('error', reject).end(body);
  });
}

/** The other process records the calls, so what they cost here is summed from its replies. */
export function connectToRemote(
  services: Services,
  { url = 'http://localhost', token, socketPath }: { url?: string; token?: string; socketPath?: string },
): Pick<WorkflowContext, 'services' | 'sender'> {
  const spent: MeteredSpend = { cost: 0, estimatedCost: 0, requests: 0, byTier: new Map() };
  return {
    services: { ...services, budget: { ...services.budget, metered: () => structuredClone(spent) } },
    sender:
      ({ stage, headers, signal }) =>
      async (body) => {
        // A header carries bytes, and a folder's name may hold any character.
        const callerHeaders = Object.entries(headers).map(([name, value]) => [
          name,
          Buffer.from(value).toString('latin1'),
        ]);
        const all = {
          ...Object.fromEntries(callerHeaders),
          ...(token && { 'x-api-key': token }),
          'content-type': 'application/json',
          'x-tiergate-stage': stage,
        };
        const reply = await post(`${url}/v1/messages`, { headers: all, signal, socketPath }, body).catch(
          (error: unknown) => {
            throw socketPath ? new Error(HELPER_ENDED, { cause: error }) : error;
          },
        );
        const cost = toNanos(Number(reply.headers.get(COST_HEADER)));
        spent.cost += cost;
        if (reply.ok || cost > 0) spent.requests += 1;
        if (reply.headers.has(SUBSCRIPTION_HEADER)) spent.subscription = true;
        return reply;
      },
  };
}
