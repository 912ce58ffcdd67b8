// The path of a request, from its decoded body to its reply. docs/architecture.md has the same stages as a diagram.
import { withFields } from '../lib/objects.ts';
import { runAttempts } from './attempt-loop.ts';
import { buildPrompt } from './build-prompt.ts';
import { sendPreview } from './preview.ts';
import { describePrompt } from './prompt-facts.ts';
import { decodeRequest, type Exchange, readContext } from './read-request.ts';
import { closeRecord, openRecord } from './request-record.ts';
import { rememberTurn, sendReply, sendUnsentError } from './respond.ts';
import { type RoutedRequest, routeRequest } from './route-request.ts';
import type { Services } from './services.ts';

/** Throws a RequestError for a request that is rejected before any reply has begun. */
export async function serveExchange(services: Services, exchange: Exchange): Promise<void> {
  const request = await decodeRequest(services, exchange);
  const context = await readContext(services, request);
  const decision = await routeRequest(services, request, context);
  const record = openRecord(services, request, context, decision);
  const routed: RoutedRequest = withFields(request, { decision, record, ...context });

  if (services.config.mode === 'preview') {
    await sendPreview(services, routed);
    return closeRecord(services, routed);
  }

  const prompt = await buildPrompt(services, routed);
  record.prompt = describePrompt(routed, prompt.contracts);
  const writer = exchange.createWriter(request.call);
  const watch = services.cacheKeeper.watch(routed);
  const settlements: Promise<void>[] = [];
  try {
    // Each attempt reserves its cost, builds the upstream's request, sends it and settles. See attempt.ts.
    const final = await runAttempts(services, routed, prompt, writer, { onSent: watch.onSent, settlements }).catch(
      async (error: unknown) => {
        await Promise.all(settlements);
        return sendUnsentError(services, routed, writer, error);
      },
    );
    if (final) {
      // The reply ends only after its cost and memory are stored, because an agent's next request follows at once.
      // They are asked for together, so that they share a commit.
      await Promise.all([rememberTurn(routed, writer, final, watch), ...settlements]);
      await sendReply(services, routed, writer, final);
    }
    closeRecord(services, routed, final?.fallbackReason);
  } finally {
    watch.onEnd();
  }
}
