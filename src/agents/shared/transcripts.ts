// What an agent's own records of its sessions give to `tiergate replay`. Each agent changes its format often, so a
// reader trusts no field, and passes over whatever it does not know.
import type { Env } from '../../config/variables.ts';
import { type Block, type HubUsage, type Message, toTextBlock } from '../../core/hub.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

/** A session's main history, or that of one of its subagents. */
export interface RecordedThread {
  /** A subagent has its parent's. */
  session: string;
  subagent?: string;
  directory?: string;
  isHeadless?: boolean;
}

/** One call to a model. */
export interface RecordedRequest {
  /** The same object for every request of the thread. */
  thread: RecordedThread;
  /** A copy in a resumed or forked session has the same id. */
  id: string;
  /** Absent for a request that carries the conversation on. */
  purpose?: 'compaction' | 'side';
  /** A summary has replaced the history since the request before. */
  followsCompaction?: boolean;
  /** What has joined the history since the answer before. */
  added: Message[];
  answer: Block[];
  sentAt: number;
  answeredAt: number;
  model: string;
  usage: HubUsage;
}

export interface TranscriptReader {
  /** What the agent's requests begin their user agent with. */
  userAgent: string;
  /** The folders and files in which it keeps its transcripts. They need not exist. */
  listPlaces(env: Env): string[];
  /** For JSON lines: whether only this agent writes such a line. */
  isOwnEntry?(entry: JsonObject): boolean;
  /** For any other kind of file. */
  isOwnFile?(path: string): boolean;
  /** The requests of each thread come in order. `onDamaged` is called for each entry that cannot be parsed. */
  read(path: string, onDamaged: () => void): Iterable<RecordedRequest>;
}

export function toObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function listObjects(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject) : [];
}

export function toCount(value: unknown): number {
  return typeof value === 'number' && value > 0 ? value : 0;
}

/** From an ISO time, or from milliseconds since the epoch. */
export function toInstant(value: unknown): number | undefined {
  return (typeof value === 'string' ? Date.parse(value) : toCount(value)) || undefined;
}

/** Routing asks only whether there is a picture or a document, so its bytes are not kept. */
export function toEmptyMedia(type: 'image' | 'document'): Block {
  return { type, source: { type: 'base64', media_type: type === 'image' ? 'image/png' : 'application/pdf', data: '' } };
}

export function toToolUse(id: unknown, name: unknown, input: unknown): Block {
  return { type: 'tool_use', id: String(id), name: String(name), input: toObject(input) };
}

export function toToolResult(id: unknown, content: Block[], isError?: unknown): Block {
  return { type: 'tool_result', tool_use_id: String(id), content, is_error: isError === true };
}

/** Content as a string or a list of parts. Any part with a `text` is text, and `readOther` is given the rest. */
export function readContent(content: unknown, readOther: (part: JsonObject) => Block | undefined): Block[] {
  if (typeof content === 'string') return [toTextBlock(content)];
  return listObjects(content).flatMap((part) =>
    typeof part.text === 'string' ? toTextBlock(part.text) : (readOther(part) ?? []),
  );
}
