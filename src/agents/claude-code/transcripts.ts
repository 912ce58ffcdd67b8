// Claude Code keeps a file of JSON lines for each session and each subagent. A reply has a line for each of its blocks,
// and each of those repeats the usage.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import { type Block, toReminderBlock } from '../../core/hub.ts';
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

const PLAN_MODE_ATTACHMENTS = new Map<unknown, boolean>([
  ['plan_mode', true],
  ['plan_mode_reentry', true],
  ['plan_mode_exit', false],
]);

interface ThreadInFile {
  thread: RecordedThread;
  /** The reply whose lines are still coming. A tool's result may come between two of them. */
  open?: RecordedRequest;
  /** The next user message, which Claude Code joins from several entries. */
  input: Block[];
  lastAt: number;
  followsCompaction?: boolean;
}

type Housekeeping = Omit<RecordedRequest, 'thread'>;

function readBlock(block: JsonObject): Block | undefined {
  const { type } = block;
  if (type === 'tool_use') return toToolUse(block.id, block.name, block.input);
  if (type === 'tool_result')
    return toToolResult(block.tool_use_id, readContent(block.content, readBlock), block.is_error);
  return type === 'image' || type === 'document' ? toEmptyMedia(type) : undefined;
}

/** Only some versions store the text of an attachment, so the announcement is made from the mode. */
function announceMode({ permissionMode, attachment }: JsonObject): Block[] {
  const isPlanning = permissionMode ? permissionMode === 'plan' : PLAN_MODE_ATTACHMENTS.get(toObject(attachment).type);
  if (isPlanning === undefined) return [];
  return [toReminderBlock(isPlanning ? 'Plan mode is active.' : '## Exited Plan Mode')];
}

/** The calls that are no part of the history, such as for a summary, are in a file of their own. */
function listHousekeeping(transcript: string, onDamaged: () => void): Housekeeping[] {
  const path = join(transcript.replace(/\.jsonl$/, ''), 'subagents', 'model-calls', 'calls.jsonl.record');
  if (!existsSync(path)) return [];
  const calls: Housekeeping[] = [];
  const sentBySource = new Map<unknown, { model: string; sentAt: number }>();
  for (const { attachment, timestamp, uuid } of readJsonLines(path, onDamaged)) {
    const { type, source, sent, came } = toObject(attachment);
    if (type !== 'model_call') continue;
    const at = toInstant(timestamp) ?? 0;
    if (isObject(sent)) sentBySource.set(source, { model: String(sent.model), sentAt: at });
    const { usage, requestId } = toObject(came);
    const call = sentBySource.get(source);
    if (!call || !isObject(usage)) continue;
    const purpose = source === 'compact' ? 'compaction' : 'side';
    calls.push({ ...call, id: String(requestId ?? uuid), purpose, added: [], answer: [], answeredAt: at, usage });
  }
  return calls;
}

/** Yields the reply before, if this line begins another. */
function* readReplyLine(state: ThreadInFile, entry: JsonObject, at: number): Generator<RecordedRequest> {
  const { id: messageId, model, usage, content } = toObject(entry.message);
  // Claude Code writes its own notices, such as of an error, as replies.
  if (!isObject(usage) || typeof model !== 'string' || model === '<synthetic>') return;
  const id = `${messageId ?? entry.uuid ?? at} ${entry.requestId ?? ''}`;
  const { thread, input, lastAt, followsCompaction } = state;
  if (state.open?.id !== id) {
    if (state.open) yield state.open;
    const added = input.length > 0 ? [{ role: 'user' as const, content: input }] : [];
    const sentAt = input.length > 0 && lastAt > 0 ? Math.min(lastAt, at) : at;
    state.open = { thread, id, followsCompaction, added, answer: [], sentAt, answeredAt: at, model, usage };
    state.input = [];
    state.followsCompaction = false;
  }
  state.open.answer.push(...readContent(content, readBlock));
  state.open.answeredAt = at;
  // A line that was written while the reply was streaming has only the output so far.
  if (toCount(usage.output_tokens) >= toCount(state.open.usage.output_tokens)) state.open.usage = usage;
}

function* readReplies(path: string, onDamaged: () => void): Generator<RecordedRequest> {
  const threads = new Map<string | undefined, ThreadInFile>();

  function findThread({ isSidechain, agentId, sessionId, cwd, entrypoint }: JsonObject): ThreadInFile {
    const subagent = isSidechain === true ? String(agentId ?? 'unnamed') : undefined;
    const state = threads.get(subagent) ?? {
      thread: { session: toNonEmptyString(sessionId) ?? path, subagent, directory: toNonEmptyString(cwd) },
      input: [],
      lastAt: 0,
    };
    // A session may be resumed in another way than it began.
    state.thread.isHeadless = entrypoint === 'sdk-cli';
    threads.set(subagent, state);
    return state;
  }

  for (const entry of readJsonLines(path, onDamaged)) {
    const { type } = entry;
    const isCompaction = type === 'system' && entry.subtype === 'compact_boundary';
    if (type !== 'user' && type !== 'assistant' && type !== 'attachment' && !isCompaction) continue;
    const state = findThread(entry);
    const at = toInstant(entry.timestamp) ?? state.lastAt;
    if (type === 'assistant') {
      yield* readReplyLine(state, entry, at);
    } else if (isCompaction) {
      state.input = [];
      state.followsCompaction = true;
    } else {
      state.input.push(...announceMode(entry), ...readContent(toObject(entry.message).content, readBlock));
    }
    state.lastAt = Math.max(state.lastAt, at);
  }
  for (const { open } of threads.values()) if (open) yield open;
}

function* read(path: string, onDamaged: () => void): Generator<RecordedRequest> {
  const housekeeping = listHousekeeping(path, onDamaged);
  let main: RecordedThread | undefined;

  function* takeHousekeeping(thread: RecordedThread, until: number): Generator<RecordedRequest> {
    for (let [call] = housekeeping; call && call.sentAt <= until; [call] = housekeeping) {
      yield { ...call, thread };
      housekeeping.shift();
    }
  }

  for (const request of readReplies(path, onDamaged)) {
    if (!request.thread.subagent) {
      main = request.thread;
      yield* takeHousekeeping(main, request.sentAt);
    }
    yield request;
  }
  if (main) yield* takeHousekeeping(main, Infinity);
}

export const transcripts: TranscriptReader = {
  userAgent: 'claude-cli/',
  listPlaces: (env) =>
    (env.CLAUDE_CONFIG_DIR ? [env.CLAUDE_CONFIG_DIR] : ['~/.claude', '~/.config/claude']).map((folder) =>
      join(resolvePath(folder, '.', env), 'projects'),
    ),
  isOwnEntry: ({ type, message }) => (type === 'user' || type === 'assistant') && 'content' in toObject(message),
  read,
};
