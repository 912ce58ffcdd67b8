import { getHeader, type HubRequest, joinTextBlocks, type RequestHeaders } from '../../core/hub.ts';
import { digest } from '../../lib/hash.ts';
import type { AgentToolSpec } from './tools.ts';

/** What an agent says about a request outside its prompt. */
export interface RequestLabels {
  session?: string;
  subagent?: string;
  /** `main` is the conversation itself, whatever its text looks like. */
  purpose?: 'main' | 'side' | 'compaction';
}

/** Text that an agent writes into the user's turn. Apart from tags and invented turns, each is given by how it opens. */
export interface AgentTextMarkers {
  /** Elements, such as `<system-reminder>…</system-reminder>`. */
  tags?: string[];
  /** One line, which the person's words may follow. */
  lines?: string[];
  /** A whole block of text. */
  blocks?: string[];
  /** Text or a tool result after which the rest of the message is the agent's. */
  attachments?: string[];
  /** The summary that stands in for a compacted history. */
  summaries?: string[];
  /** The request for such a summary. */
  compactions?: string[];
  /** Whole turns that it makes up for the past, in words that a person might also type. */
  inventedTurns?: string[];
}

export interface PlanModeSpec {
  /** Where the mode is stated: once, in the history; anew in every turn; or in the system prompt of every request. */
  statedIn: 'history' | 'turn' | 'system';
  /** How the lines that announce it open. */
  on: string[];
  off?: string[];
  enterTool?: string;
  /** The tool that puts a plan to the person, and how its result opens when they approve. */
  approval?: { tool: string; results: string[] };
  /** Where it keeps its plans, which are not the work itself. */
  files?: RegExp;
}

/** What one coding agent's traffic means. */
export interface TrafficSpec {
  name: string;
  userAgent: RegExp;
  /** A header that only this agent sends, for when something in between has replaced the user agent. */
  ownHeader?: string;
  labels?(headers: RequestHeaders, request: HubRequest): RequestLabels;
  /** Captures the working directory from the agent's own text. */
  directory: RegExp;
  additions: AgentTextMarkers;
  /** The elements in which it records a slash command, and the part that each holds. */
  commandTags?: Record<string, 'name' | 'arguments' | 'output'>;
  /** How the system prompts of its housekeeping requests open. */
  systemPrompts?: { side?: string[]; compaction?: string[] };
  tools: AgentToolSpec;
  planMode?: PlanModeSpec;
  /** If the request carries a subscription's login: which subscription, and what to set instead. */
  subscription?(headers: RequestHeaders): { name: string; fix: string } | undefined;
}

export function startsWithAny(text: string, openings: readonly string[] = []): boolean {
  return openings.some((opening) => text.startsWith(opening));
}

export function toNonEmptyString(value: unknown): string | undefined {
  return typeof value === 'string' && value ? value : undefined;
}

/** Names a subagent that comes without an id. */
export function hashFirstMessage({ messages }: HubRequest): string {
  return digest(joinTextBlocks(messages[0]?.content));
}

export function readBearerToken(headers: RequestHeaders): string | undefined {
  return /^bearer +(\S+)/i.exec(getHeader(headers, 'authorization') ?? '')?.[1];
}
