// Codex keeps a file of JSON lines for each thread, with the history as Responses items. A fork or a subagent begins
// with a copy of its parent's lines, under new times.
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { type Block, type HubUsage, type Message, toReminderBlock, toTextBlock } from '../../core/hub.ts';
import { parseToolArguments } from '../../core/reply.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { readJsonLines } from '../../lib/json-lines.ts';
import { toNonEmptyString } from '../shared/traffic.ts';
import {
  type RecordedRequest,
  type RecordedThread,
  readContent,
  type TranscriptReader,
  toCount,
  toEmptyMedia,
  toInstant,
  toObject,
  toToolResult,
  toToolUse,
} from '../shared/transcripts.ts';

type UncountedRequest = Pick<RecordedRequest, 'added' | 'answer' | 'sentAt' | 'answeredAt'>;

function readPart({ type, encrypted_content: text }: JsonObject): Block | undefined {
  if (type === 'input_image') return toEmptyMedia('image');
  return typeof text === 'string' ? toTextBlock(text) : undefined;
}

function readAnswerItem(item: JsonObject): Block[] | undefined {
  const { type, call_id: id, name } = item;
  if (type === 'function_call') return [toToolUse(id, name, parseToolArguments(String(item.arguments)))];
  if (type === 'custom_tool_call') return [toToolUse(id, name, { input: item.input })];
  if (type === 'reasoning') return [];
  return item.role === 'assistant' ? readContent(item.content, readPart) : undefined;
}

function readInputItem({ type, role, call_id: id, content, output }: JsonObject): Block[] {
  if (type === 'function_call_output' || type === 'custom_tool_call_output')
    return [toToolResult(id, readContent(output, readPart))];
  const blocks = readContent(content, readPart);
  if (role === 'user' || type === 'agent_message') return blocks;
  // Of the agent's instructions, only those that name its mode bear on routing.
  return blocks.flatMap((block) =>
    block.type === 'text' && block.text.startsWith('<collaboration_mode>') ? toReminderBlock(block.text) : [],
  );
}

function readThread(meta: JsonObject, path: string): RecordedThread {
  const id = toNonEmptyString(meta.id) ?? path;
  const { subagent } = toObject(meta.source);
  const parent = meta.session_id ?? toObject(toObject(subagent).thread_spawn).parent_thread_id;
  return {
    session: (subagent ? toNonEmptyString(parent) : undefined) ?? id,
    subagent: subagent ? id : undefined,
    directory: toNonEmptyString(meta.cwd),
    isHeadless: meta.originator === 'codex_exec',
  };
}

/** Its input count includes what was read from the cache and written to it. */
function toHubUsage(usage: JsonObject): HubUsage {
  const read = toCount(usage.cached_input_tokens);
  const written = toCount(usage.cache_write_input_tokens);
  return {
    input_tokens: Math.max(0, toCount(usage.input_tokens) - read - written),
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
    output_tokens: toCount(usage.output_tokens),
  };
}

function* read(path: string, onDamaged: () => void): Generator<RecordedRequest> {
  let thread: RecordedThread | undefined;
  /** The thread that a copied history began in. */
  let origin: unknown;
  let context: JsonObject = {};
  let added: Message[] = [];
  let open: UncountedRequest | undefined;
  let inputAt: number | undefined;
  let followsCompaction = false;
  let hasUsageRecords = false;
  let lastTotals = '';

  function openRequest(at: number): UncountedRequest {
    const request = { added, answer: [], sentAt: inputAt ?? at, answeredAt: at };
    added = [];
    inputAt = undefined;
    return request;
  }

  function readItem(item: JsonObject, at: number): void {
    const answer = readAnswerItem(item);
    if (answer) {
      open ??= openRequest(at);
      open.answer.push(...answer);
      open.answeredAt = at;
      return;
    }
    const content = readInputItem(item);
    if (content.length === 0) return;
    // An answer that has no usage by the next turn was interrupted or copied, and is only history.
    if (open && content[0]?.type !== 'tool_result') {
      added = [...open.added, { role: 'assistant', content: open.answer }, ...added];
      open = undefined;
    }
    added.push({ role: 'user', content });
    inputAt = at;
  }

  function* closeRequest(usage: unknown, total: unknown, model: unknown, at: number): Generator<RecordedRequest> {
    if (!thread || !isObject(usage)) return;
    // A count is repeated whenever the rate limits are reported. Only a new request moves the totals.
    const totals = Object.values(toHubUsage(toObject(total ?? usage))).join();
    if (totals === lastTotals) return;
    const id = `${origin} ${context.turn_id} ${totals}`;
    const named = toNonEmptyString(model ?? context.model) ?? 'unknown';
    yield { ...(open ?? openRequest(at)), thread, id, followsCompaction, model: named, usage: toHubUsage(usage) };
    lastTotals = totals;
    open = undefined;
    followsCompaction = false;
  }

  for (const entry of readJsonLines(path, onDamaged)) {
    const payload = toObject(entry.payload);
    const at = toInstant(entry.timestamp) ?? inputAt ?? 0;
    switch (entry.type) {
      case 'session_meta':
        thread ??= readThread(payload, path);
        origin = payload.id ?? path;
        break;
      case 'turn_context':
        context = payload;
        break;
      case 'response_item':
        readItem(payload, at);
        break;
      case 'compacted':
        added = [];
        open = undefined;
        followsCompaction = true;
        break;
      case 'token_usage_record':
        hasUsageRecords = true;
        yield* closeRequest(payload.usage, payload.thread_token_usage, payload.model, at);
        break;
      case 'event_msg': {
        // Older versions have only these counts, which come after the tools' results.
        if (payload.type !== 'token_count' || hasUsageRecords) break;
        const { last_token_usage: usage, total_token_usage: total } = toObject(payload.info);
        yield* closeRequest(usage, total, undefined, at);
      }
    }
  }
}

export const transcripts: TranscriptReader = {
  userAgent: 'codex/',
  listPlaces: (env) =>
    ['sessions', 'archived_sessions'].map((name) => join(resolvePath(env.CODEX_HOME || '~/.codex', '.', env), name)),
  isOwnEntry: ({ type }) => type === 'session_meta',
  read,
};
