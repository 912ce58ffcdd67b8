import type { Effort, Tier } from './model.ts';
import type { Intent } from './turn.ts';

/** How badly the present piece of work is going. */
export interface EscalationState {
  /** How often the person has said that it is still wrong. */
  complaints: number;
  /** The tier that it has moved up to. */
  tier?: Tier;
  /** A failing check, and how many of its failed fixes have been answered already. */
  check?: { name: string; failedFixes: number };
}

/** Where a conversation's work is going. The next request's dispatch starts from it. */
export interface Route {
  /** The rule that chose the tier. Steps and follow-ups carry it along. */
  rule: string;
  intent: Intent;
  skill?: string;
  /** The tier that the rule chose, before any limit or fallback. */
  tier?: Tier;
  /** The effort that the rule chose. Without one, the client's applies. */
  effort?: Effort;
  /** The model name that pinned it, if one did. */
  pin?: string;
  struggle?: EscalationState;
  /** Who answered in the end. */
  answered?: { tier?: Tier; model: string };
}

/** What one model has of a conversation in its cache. */
export interface PromptCacheState {
  /** When it expires, in milliseconds since the epoch. */
  until: number;
  tokens: number;
  effort?: Effort;
}

/** What routing needs to know of a conversation's past. */
export interface RoutingHistory {
  route?: Route;
  /** The ids of the models that refused a turn which is still in the history. */
  refused: string[];
  /** By model id. Only caches that are still warm, and that hold a part of this very history. */
  warm: Record<string, PromptCacheState>;
}

export const EMPTY_ROUTING_HISTORY: RoutingHistory = { refused: [], warm: {} };
