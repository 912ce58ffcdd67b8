export const INTENTS = [
  'plan',
  'review',
  'security',
  'polish',
  'debug',
  'execute',
  'test',
  'verify',
  'simplify',
  'discover',
  'research',
  'release',
  'summarize',
  'chat',
  'continue',
] as const;
export type Intent = (typeof INTENTS)[number];

export const DIFFICULTIES = ['trivial', 'normal', 'hard'] as const;
export type Difficulty = (typeof DIFFICULTIES)[number];

export interface Classification {
  intent: Intent;
  /** Only the judge reports it. */
  difficulty?: Difficulty;
  /** From 0 to 1. */
  confidence: number;
  /** Only the classifier reports them: the model's own probability of each of INTENTS. */
  probabilities?: number[];
  /** Short phrases that quote at most a few cue words. */
  reasons: string[];
}

/** Below this confidence the router is unsure. */
export const MIN_CONFIDENCE = 0.42;

/**
 * - `human`: a person (or for a subagent, its parent) has just said something.
 * - `step`: the agent carries a turn on, with tool results, a notification or the summary of a compaction.
 * - `side`: housekeeping, such as a title.
 * - `compaction`: the agent asks for a summary of the conversation.
 */
export const TURN_KINDS = ['human', 'step', 'side', 'compaction'] as const;

/** What a request means, once the agent's own additions are set aside. */
export interface AgentTurn {
  kind: (typeof TURN_KINDS)[number];
  /** The coding agent that sent it, if we know it. */
  agent?: string;
  /** What the person last asked. In a step, the words that opened the turn, if the history still has them. */
  words: string;
  /** The conversation's name by header or by the agent's own ids. Subagents have their parent's. */
  session?: string;
  /** Set for a subagent, and different for each. */
  subagent?: string;
  /** The agent exits after its answer, as `claude -p` does. */
  isHeadless?: boolean;
  /** By header, else the first directory that the agent states. Only ever used as a key. */
  workspace?: string;
  /** The first directory that the agent states, whatever the header says. Its relative paths start there. */
  directory?: string;
  /** The agent is in its plan mode now. */
  planMode: boolean;
  /** The agent has just left its plan mode, with the plan approved. */
  planApproved: boolean;
  /** The newest tool results hold an edit in the workspace that was not rejected. */
  edited: boolean;
}
