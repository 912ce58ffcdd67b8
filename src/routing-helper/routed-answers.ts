// Remembers which answers came from a model that routing chose. An answer is known by its content, since a fork of a
// session has another id.
import type { Answer, HelperMethods } from '../agents/shared/helper-protocol.ts';
import { digest } from '../lib/hash.ts';
import { toModelId } from './route.ts';
import type { RoutingSession } from './session.ts';

/** As long as Claude Code keeps a session by default. */
const KEPT_MS = 30 * 24 * 60 * 60_000;

function toKey(model: string, { text, callIds }: Answer): string {
  return `routing-helper:routed:${digest(toModelId(model), callIds[0] ?? text.trim())}`;
}

export async function noteRouted({ services }: RoutingSession, model: string, answer: Answer): Promise<void> {
  await services.store.memory.set(toKey(model, answer), true, KEPT_MS).catch(() => {});
}

export async function findRouted(
  { services }: RoutingSession,
  { model, answer }: HelperMethods['findRouted']['params'],
): Promise<{ wasRouted: boolean }> {
  return { wasRouted: (await services.store.memory.get(toKey(model, answer))) === true };
}
