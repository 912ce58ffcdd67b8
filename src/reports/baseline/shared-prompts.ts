// Threads share the start of their prompts. One model would have cached it once, where routing pays on each model.
import type { RequestRecord } from '../../core/record.ts';

/** The start of a prompt that several threads have sent. */
interface SharedPrompt {
  tokens: number;
  /** Until when one model would have had it cached, and until when each model really had. */
  until: number;
  untilByModel: Map<string, number>;
}

/** By a name for what is shared. */
export type SharedPrompts = Map<string, SharedPrompt>;

interface SharingRequest {
  model: string;
  lifetimeMs: number;
  preambleTokens: number;
  /** For a thread's first request: what it read from the cache, which other threads must have written. */
  openingRead?: number;
  /** What it read was there only because of a refresh. */
  isRefreshed: boolean;
}

/** How much of this prompt other requests would have left in the cache of one model, beyond what its usage shows. */
export function useSharedPrompts(prompts: SharedPrompts, record: RequestRecord, request: SharingRequest): number {
  const { at, agent, workspace, subagent, prompt } = record;
  const { model, lifetimeMs, preambleTokens, openingRead, isRefreshed } = request;

  function use(name: string, measure: (known?: number) => number): number {
    const earlier = prompts.get(name);
    const shared = earlier && earlier.until > at ? earlier : undefined;
    const untilByModel = shared?.untilByModel ?? new Map<string, number>();
    // If the model that answered had it too, the usage shows how much could really be read.
    const isShown = (untilByModel.get(model) ?? 0) > at && !isRefreshed;
    const tokens = measure(shared?.tokens);
    prompts.set(name, { tokens, until: at + lifetimeMs, untilByModel: untilByModel.set(model, at + lifetimeMs) });
    return shared && !isShown ? tokens : 0;
  }

  // Older records do not name their preamble, so it is taken to be the same throughout a workspace.
  const preamble = prompt?.preamble ?? `workspace ${agent} ${subagent} ${workspace}`;
  const whole = use(preamble, (known = Infinity) => Math.min(known, preambleTokens));
  // An agent's preambles begin alike even where they end differently.
  const part = use(`agent ${agent} ${subagent}`, (known = 0) => openingRead || known);
  return Math.max(whole, Math.min(part, preambleTokens));
}

export function forgetExpiredPrompts(prompts: SharedPrompts, now: number): void {
  for (const [name, { until }] of prompts) if (until <= now) prompts.delete(name);
}
