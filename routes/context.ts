import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { chat } from '../src/dialects/chat/dialect.ts';
import type { Dialect } from '../src/dialects/dialect.ts';
import { gemini } from '../src/dialects/gemini/dialect.ts';
import { messages } from '../src/dialects/messages/dialect.ts';
import { responses } from '../src/dialects/responses/dialect.ts';
import type { Services } from '../src/gateway/services.ts';
import type { RequestError } from '../src/lib/errors.ts';
import type { Timeline } from '../src/monitoring/timeline.ts';

export interface RouteEnv {
  Bindings: HttpBindings;
  Variables: {
    timeline: Timeline;
    /** Scoped to the caller's key, if it has one. */
    services: Services;
    /** Set if authentication failed. Public routes still answer. */
    authError?: RequestError;
  };
}

/** The dialect in which a caller expects its errors. */
export function detectDialect({ req }: Context<RouteEnv>): Dialect {
  if (req.path.includes('/chat/')) return chat;
  if (req.path.endsWith('/responses')) return responses;
  if (/^\/v1(beta|alpha)\/|Content$|countTokens$/.test(req.path)) return gemini('');
  return req.path.includes('/messages') || req.header('anthropic-version') ? messages : chat;
}
