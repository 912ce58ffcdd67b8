// How an agent's folder describes the requests that the agent sends. src/transcript reads requests with these specs.
import { getHeader, type HubRequest, type RequestHeaders } from '../../core/hub.ts';
import type { AgentToolSpec } from './tools.ts';

/** What an agent says about a request outside its prompt, mostly in headers. */
export interface RequestLabels {
  session?: string;
  subagent?: string;
  /** The request is from a subagent that has no id. A hash of its first message then serves as one. */
  isUnnamedSubagent?: boolean;
  /** The agent was started with one prompt, and exits after its answer. */
  isHeadless?: boolean;
  /** `main` marks the request as part of the conversation itself, even if its text looks like housekeeping. */
  purpose?: 'main' | 'side' | 'compaction';
}

/** Marks the text that an agent adds to user messages. All but `tags` and `syntheticTurns` are prefixes. */
export interface AgentTextMarkers {
  /**
   * The names of elements, such as `system-reminder`. They are cut from every client's messages before those are hashed,
   * so a new name would lose stored conversations. An element that is not listed is read as context anyway.
   */
  tags?: string[];
  /** A single line, which the person's own text may follow. */
  lines?: string[];
  /** A mark in front of the person's text. It counts as a note, so it can announce a mode. */
  prefixes?: string[];
  /** A whole text block. */
  blocks?: string[];
  /** A text or a tool result after which the rest of the message is the agent's. */
  attachments?: string[];
  /** The summary that replaces a compacted history. */
  summaries?: string[];
  /** The request for such a summary. */
  compactions?: string[];
  /** The content of a system reminder that reports the end of a background command. */
  notifications?: string[];
  /** The exact text of user turns that the agent inserts into the history, and that a person might also type. */
  syntheticTurns?: string[];
}

export interface PlanModeSpec {
  /** Where the agent announces the mode: once in the history, again in every turn, or in every system prompt. */
  statedIn: 'history' | 'turn' | 'system';
  /** Prefixes of the lines that announce that the mode is on, and off. */
  on: string[];
  off?: string[];
  /** Set if the announcement is not the first line of a note, but the line below this one. */
  heading?: string;
  enterTool?: string;
  /** The tool that asks the person to approve a plan, and the prefixes of its result when they do. */
  approval?: { tool: string; results: string[] };
  /** Matches the paths at which the agent saves its plans. */
  files?: RegExp;
}

export interface TrafficSpec {
  userAgent: RegExp;
  /** A header that only this agent sends. It identifies the agent when another proxy has replaced the user agent. */
  uniqueHeader?: string;
  readLabels?(headers: RequestHeaders, request: HubRequest): RequestLabels;
  /** Captures the working directory from the text that the agent adds to a prompt. */
  directoryPattern: RegExp;
  textMarkers: AgentTextMarkers;
  /** The elements in which the agent records a slash command, and the part of the command that each contains. */
  commandTags?: Record<string, 'name' | 'arguments' | 'output'>;
  /** Prefixes of the system prompts of its housekeeping requests, such as for a title or a summary. */
  systemPrompts?: { side?: string[]; compaction?: string[] };
  /** The same for requests whose last user message says what they are. */
  userPrompts?: { side?: string[]; compaction?: string[] };
  /**
   * All the elements that it adds to a user message besides those in `textMarkers`. Where this is set, any other is the
   * person's. Without it, every element may be context.
   */
  otherTags?: string[];
  /** It always puts a person's words in an element of their own, so any other text is the agent's. */
  wrapsWords?: boolean;
  tools: AgentToolSpec;
  /**
   * What it does with a streamed tool call that never ends. Most agents drop it, and retry after an error.
   * - `repairs`: it may run the call anyway, as by completing its JSON, so it must be sent only whole calls.
   * - `asks again`: it drops the call and asks again if the reply has a stop reason. After an error it waits for the person.
   */
  onPartialCall?: 'repairs' | 'asks again';
  planMode?: PlanModeSpec;
  /** If the request carries a subscription's login, returns its name, what to set instead, and how else to route. */
  detectSubscription?(headers: RequestHeaders): { name: string; fix: string; withoutProxy?: string } | undefined;
}

/** A coding agent or an editor, as far as reading its requests goes. The name is stored with them. */
export interface KnownClient {
  name: string;
  traffic: TrafficSpec;
}

export function toNonEmptyString(value: unknown): string | undefined {
  return typeof value === 'string' && value ? value : undefined;
}

export function startsWithAny(text: string, prefixes: readonly string[] = []): boolean {
  return prefixes.some((prefix) => text.startsWith(prefix));
}

export function readBearerToken(headers: RequestHeaders): string | undefined {
  return /^bearer +(\S+)/i.exec(getHeader(headers, 'authorization') ?? '')?.[1];
}
