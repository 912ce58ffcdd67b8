import type { Effort, Tier } from './model.ts';
import type { Intent } from './turn.ts';

/** How badly the current piece of work is going, which decides when it moves up a tier. */
export interface EscalationState {
  /** How often the person has said that it is still wrong. */
  complaints: number;
  /** The tier that it has moved up to. */
  tier?: Tier;
  /** A failing check, and how many of its failed fixes have already caused an escalation. */
  check?: { name: string; failedFixes: number };
  /** The hash of the repeated call that caused the escalation, if one did. */
  call?: string;
  /** How many replies there have been since it last moved up. */
  replies?: number;
}

/** A tool call that has failed several times in a row, the last time in the newest round. */
export interface RepeatedCall {
  hash: string;
  /** How many rounds before the newest each failure was. */
  ages: number[];
}

/** The efforts that a client sent with a request. */
export interface ClientEffort {
  /** The model name that they were sent with. */
  model: string;
  topLevel?: Effort;
  /** That of its newest message with an effort, or else the top-level one. */
  current?: Effort;
  /** Set once the client has changed its effort within the conversation. */
  chosen?: Effort;
  /** Set during a turn for which the agent may have raised its effort by itself. `from` is the effort before it. */
  raised?: { from?: Effort };
}

/** How a conversation was last routed. Routing of its next request starts from this. */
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
  /** The model that answered, after any fallback. */
  answered?: { tier?: Tier; model: string };
}

/** A request went to a model that its tier does not list, because the tier's own could not take it. */
export interface Substitution {
  tier: Tier;
  from: string;
  to: string;
  /** It reads on from the model's name, as in "does not take images". */
  cause: string;
}

export function describeSubstitution({ tier, from, to, cause }: Substitution): { detail: string; fix: string } {
  const choose = `choose the model for such requests, list it after ${from} under tiers.${tier}.`;
  return {
    detail: `Work for the ${tier} tier went to ${to}, because ${from} ${cause}.`,
    fix: cause.endsWith('safeguards')
      ? `Claude Code sends those in its auto permission mode, so leave that mode to use ${from}. Or, to ${choose}`
      : `To ${choose}`,
  };
}

/** How much of a conversation is in one model's prompt cache. */
export interface PromptCacheState {
  /** When it expires, in milliseconds since the epoch. */
  until: number;
  tokens: number;
  effort?: Effort;
  /** The id of the request whose body a process keeps, in order to refresh this cache. */
  keptBy?: string;
}

/** The tokens in one prompt, as we estimated them and as its provider counted them. The names of its fields are stored. */
export interface PromptCount {
  estimated: number;
  counted: number;
}

/** What routing needs to know of a conversation's past. */
export interface RoutingHistory {
  route?: Route;
  /** The ids of the models that refused a turn which is still in the history. */
  refused: string[];
  /** By model id. Only caches that are still warm, and that hold a part of this very history. */
  warm: Record<string, PromptCacheState>;
  /** Of the latest prompt that a provider counted. */
  promptCount?: PromptCount;
}

export const EMPTY_ROUTING_HISTORY: RoutingHistory = { refused: [], warm: {} };
