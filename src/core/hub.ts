// The hub form is tiergate's canonical form of a request and a reply. It has the shape of Anthropic's Messages API, and
// every dialect is translated to and from it. Only the fields that we use are typed. Objects are copied by spreading,
// so the other fields are kept.

import { writeJson } from '../lib/exact-json.ts';
import type { JsonObject } from '../lib/json.ts';
import { memoizeByItems } from '../lib/memoize.ts';

export interface CacheMarker {
  type: 'ephemeral';
  ttl?: string;
}

export interface CacheMarkable {
  cache_control?: CacheMarker | null;
}

export interface TextBlock extends CacheMarkable {
  type: 'text';
  text: string;
  citations?: unknown[] | null;
  /** Only in a reply from a Responses provider to a Responses client: `commentary` or `final_answer`. */
  phase?: string;
}

export type BlockSource =
  | { type: 'base64' | 'text'; media_type: string; data: string }
  | { type: 'url'; url: string }
  | { type: 'file'; file_id: string }
  | { type: 'content'; content: string | Block[] };

export interface MediaBlock extends CacheMarkable {
  type: 'image' | 'document';
  source: BlockSource;
  title?: string | null;
}

export interface ToolUseBlock extends CacheMarkable {
  type: 'tool_use';
  id: string;
  name: string;
  input: JsonObject;
  /** With a `tool_id`, the call was made by code that a hosted tool runs. */
  caller?: { tool_id?: string } | null;
}

export interface ToolResultBlock extends CacheMarkable {
  type: 'tool_result';
  tool_use_id: string;
  content?: string | Block[];
  is_error?: boolean;
  /** `running` keeps the call open for later results. */
  status?: string;
}

export interface ThinkingBlock extends CacheMarkable {
  type: 'thinking';
  thinking: string;
  signature: string;
}

/** Any block that is passed on without being read. Its type may also be one that is not listed here. */
export interface OpaqueBlock extends CacheMarkable {
  type:
    | 'redacted_thinking'
    | 'server_tool_use'
    | 'mcp_tool_use'
    | 'fallback'
    | 'compaction'
    | 'tool_reference'
    | 'tool_addition'
    | 'tool_removal';
  /** A hosted tool's call has the first two, and its result the third. */
  id?: string;
  name?: string;
  tool_use_id?: string;
}

/** An output item of a Responses provider, such as a hosted tool's call. Only a Responses client's reply has one. */
interface ResponsesItemBlock extends CacheMarkable {
  type: 'responses_item';
  item: JsonObject;
}

export type Block =
  TextBlock | MediaBlock | ToolUseBlock | ToolResultBlock | ThinkingBlock | OpaqueBlock | ResponsesItemBlock;

export interface Message {
  role: 'user' | 'assistant' | 'system';
  content: string | Block[];
  output_config?: { effort?: string };
  clear_at?: string | null;
}

export interface Tool extends CacheMarkable {
  name: string;
  /** Anything but `custom` is a tool that the provider defines. */
  type?: string | null;
  description?: string;
  input_schema?: JsonObject;
  strict?: boolean;
  /** The model that an advisor tool consults. */
  model?: string;
}

export interface HubRequest extends CacheMarkable {
  model: string;
  system?: string | TextBlock[];
  messages: Message[];
  tools?: Tool[];
  tool_choice?: { type: 'auto' | 'none' | 'any' | 'tool'; name?: string; disable_parallel_tool_use?: boolean };
  max_tokens?: number;
  stop_sequences?: string[];
  temperature?: number;
  top_p?: number;
  top_k?: number;
  thinking?: { type: string; budget_tokens?: number; display?: string };
  output_config?: { effort?: string; format?: { type: 'json_schema'; schema: JsonObject } };
  metadata?: { user_id?: string | null };
  [other: string]: unknown;
}

export interface HubUsage {
  input_tokens?: number | null;
  output_tokens?: number | null;
  cache_read_input_tokens?: number | null;
  cache_creation_input_tokens?: number | null;
  cache_creation?: { ephemeral_5m_input_tokens?: number; ephemeral_1h_input_tokens?: number } | null;
  output_tokens_details?: { thinking_tokens?: number } | null;
  server_tool_use?: { web_search_requests?: number } | null;
  speed?: string | null;
  inference_geo?: string | null;
  iterations?: (HubUsage & { type?: string; model?: string })[] | null;
}

export interface StopInfo {
  stop_reason: string | null;
  stop_sequence?: string | null;
  stop_details?: { type?: string; category?: string | null; explanation?: string | null } | null;
}

export interface HubReply extends StopInfo {
  id: string;
  type: 'message';
  role: 'assistant';
  model: string;
  content: Block[];
  usage: HubUsage;
}

export type BlockDelta =
  | { type: 'text_delta'; text: string }
  | { type: 'input_json_delta'; partial_json: string }
  | { type: 'thinking_delta'; thinking: string }
  | { type: 'signature_delta'; signature: string }
  | { type: 'citations_delta'; citation: unknown };

export type HubEvent =
  | { type: 'message_start'; message: HubReply }
  | { type: 'content_block_start'; index: number; content_block: Block }
  | { type: 'content_block_delta'; index: number; delta: BlockDelta }
  | { type: 'content_block_stop'; index: number }
  | { type: 'message_delta'; delta: StopInfo; usage?: HubUsage }
  | { type: 'message_stop' }
  | { type: 'ping' };

export function toTextBlock(text: string): TextBlock {
  return { type: 'text', text };
}

export function toBlocks(content: string | Block[] | undefined): Block[] {
  return typeof content === 'string' ? [toTextBlock(content)] : (content ?? []);
}

/** The text blocks of some content, joined. */
export function joinTextBlocks(content: string | Block[] | undefined, separator = '\n'): string {
  if (typeof content === 'string') return content;
  return listBlockTexts(content).join(separator);
}

export function listBlockTexts(content: string | Block[] | undefined): string[] {
  return toBlocks(content)
    .filter((block) => block.type === 'text')
    .map((block) => block.text);
}

const stringifyList = memoizeByItems((list: object[]) => writeJson(list));

export function stringifyTools({ tools = [] }: Pick<HubRequest, 'tools'>): string {
  return stringifyList(tools, undefined);
}

/** Ids of tool calls this long are random, so they name a call even across conversations. */
export const UNIQUE_ID_LENGTH = 20;

export function isThinking(block: Block): boolean {
  return block.type === 'thinking' || block.type === 'redacted_thinking';
}

/** Wraps a system message from the middle of the history as user text, in the form that agents use for that. */
export function toReminderBlock(text: string): TextBlock {
  return toTextBlock(`<system-reminder>\n${text}\n</system-reminder>`);
}

export function isReminder({ text }: TextBlock): boolean {
  return text.startsWith('<system-reminder>') && text.trimEnd().endsWith('</system-reminder>');
}

/** Whether a block of a system message offers a tool or withdraws one. */
export function isToolChange({ type }: Block): boolean {
  return type === 'tool_addition' || type === 'tool_removal';
}

/** Whether a compaction block, Claude's own summary, has replaced the earlier messages. */
export function opensWithSummary([first]: Message[]): boolean {
  return toBlocks(first?.content)[0]?.type === 'compaction';
}

/** Request headers with lower-case names, as Node gives them. */
export type RequestHeaders = Record<string, string | string[] | undefined>;

export function getHeader(headers: RequestHeaders, name: string): string | undefined {
  const value = headers[name];
  return (Array.isArray(value) ? value[0] : value) || undefined;
}
