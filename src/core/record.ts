import type { Effort, Tier } from './model.ts';
import type { Nanos } from './money.ts';
import type { Substitution } from './route.ts';
import type { AgentTurn, Intent } from './turn.ts';

export type RequestOutcome = 'ok' | 'refused' | 'failed' | 'aborted' | 'blocked' | 'preview';

/** Token counts that do not overlap: the whole prompt is input + cacheRead + both kinds of cache write. */
export interface Usage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite5m: number;
  cacheWrite1h: number;
}

export const NO_USAGE: Usage = Object.freeze({ input: 0, output: 0, cacheRead: 0, cacheWrite5m: 0, cacheWrite1h: 0 });

export function sumPromptTokens(usage: Usage): number {
  return usage.input + usage.cacheRead + usage.cacheWrite5m + usage.cacheWrite1h;
}

/** One model's work on a call. A call has several when the upstream itself fell back or compacted. */
export interface Charge {
  /** The model that the upstream named, which may be unknown to us. */
  model?: string;
  usage: Usage;
  /** Set when the model refused before any output, which is billed in some categories only. */
  earlyRefusal?: { category: string | null };
}

/** What an upstream call used, as far as we saw. */
export interface Bill {
  charges: Charge[];
  /** True when some count is our own estimate. */
  estimated: boolean;
  fast?: boolean;
  inferenceGeo?: string;
  webSearches?: number;
  /** The kind of each call of a hosted tool, where the provider lists them. */
  hostedCalls?: string[];
  /** The `service_tier` that a Chat provider says it used. */
  serviceTier?: string;
  /** The upstream's own figure for the call, where it gives one. Not every provider means dollars by it. */
  reportedUsd?: number;
}

/** One call to one model. */
export interface Attempt {
  tier: Tier | null;
  model: string;
  effort?: Effort;
  outcome: RequestOutcome;
  cost: Nanos;
  estimated: boolean;
  usage: Usage;
  /** Parameters that were dropped or adapted for this model. */
  notes: string[];
  refusalCategory?: string | null;
  /** What went wrong, in our own words: an upstream's message can quote the prompt. */
  error?: string;
  ms: number;
}

/** What a request says about the person's turn that it is part of, and about the turns before. */
export interface TurnReport {
  id: string;
  /** For a message that begins new work: its kind. Absent if that is unsure, or if the client's setting pins the model. */
  intent?: Intent;
  /** The turn has edited files. */
  edited?: boolean;
  /** How the work stood when the request came. It is `untestable` if there is no test to run. Absent without evidence. */
  work?: 'verified' | 'unverified' | 'untestable';
  /** This step moved the turn up a tier. */
  escalated?: boolean;
  /** What the message says of the turn before it. */
  previous?: { id: string; stillWrong?: boolean; overridden?: boolean; escalated?: boolean };
  /** The tier that the person chose over the rules', for the work that the turn `taskId` began. */
  wanted?: { taskId: string; tier: Tier };
}

/** What the baseline needs to know of a prompt. The sizes are estimates. */
export interface PromptFacts {
  /** For a subagent: a name that tells it apart from the conversation's others. */
  thread?: string;
  /** It continues no earlier request, and none is likely to continue it. */
  oneOff?: boolean;
  /** The whole prompt as the client sent it. */
  tokens: number;
  /** A short hash of the system prompt and the tools, and their size. */
  preamble: string;
  preambleTokens: number;
  /** The contracts and notes that were added to it. */
  addedTokens: number;
  /** What a Messages client marked for the cache, if that was less than its history. */
  marked?: 'preamble' | 'nothing';
}

/** What is kept of a request. It holds no prompt and no answer. */
export interface RequestRecord {
  id: string;
  /** Milliseconds since the epoch. */
  at: number;
  dialect: string;
  agent: string | null;
  /** The name of the client key that it came with. */
  key?: string;
  /** The workflow's stage, for a call that tiergate made itself. Reports show it as the skill `workflow:STAGE`. */
  stage?: string;
  conversation: string;
  workspace: string | null;
  subagent: boolean;
  /** What kind of request it was. Older records and the judge's calls lack this and the next three. */
  turn?: AgentTurn['kind'];
  /** The tier that routing chose, before any fallback, and even if no model was called. */
  routedTo?: Tier;
  /**
   * For the rule `pinned`: whether the pin came from the client's model name, or from a `tier:` that the person typed.
   */
  pinnedBy?: 'client' | 'person';
  /** Whether a contract applied. With no `skill`, that is the core alone. */
  contract?: boolean;
  rule: string;
  skill: string | null;
  reasons: string[];
  /**
   * Whether the work was verified when this request arrived. For a turn's last request, that is the state in which the
   * turn ended. Null if there were no edits.
   */
  verified?: boolean | null;
  /** It came from a worker of `tiergate trial`. */
  trial?: boolean;
  /** Absent for overhead, side requests, workflows and trials, and in older records. */
  inTurn?: TurnReport;
  /** Absent for overhead, in preview mode and in older records. */
  prompt?: PromptFacts;
  /** A subscription covered it. Its costs are list prices that nobody was billed, and count against no cap. */
  subscription?: boolean;
  /** Set when the same request had come before, as when an agent retries. */
  resent?: boolean;
  outcome: RequestOutcome;
  /** The tier or model that it first fell back from, and why, as in `x-tiergate-fallback`. */
  fallback?: { from: string; reason: string };
  substitution?: Substitution;
  /** For a blocked request: the cap that its error names, in words. */
  stoppedBy?: string;
  attempts: Attempt[];
}

/** The rule under which a refresh of a prompt cache is recorded. */
export const KEEP_WARM = 'keep-warm';

/** The rule under which a call to the judge is recorded. */
export const JUDGE = 'judge';

/** The rule under which the routing helper records a call that only asks whether a model answers. */
export const PROBE = 'probe';

/**
 * A refresh, a probe or a call to the judge. It costs money, but is no request of a client's, so reports count only its
 * cost. A client's request has a `turn`, which tells it apart if a user's own rule has one of these names.
 */
export function isOverhead({ rule, turn }: Pick<RequestRecord, 'rule' | 'turn'>): boolean {
  return turn === undefined && (rule === KEEP_WARM || rule === JUDGE || rule === PROBE);
}

/** The tier that was called last, or if none was, the one that routing chose. */
export function getFinalTier({
  attempts,
  routedTo,
}: {
  attempts: Pick<Attempt, 'tier'>[];
  routedTo?: Tier;
}): Tier | null {
  return (attempts.length > 0 ? attempts.at(-1)?.tier : routedTo) ?? null;
}
