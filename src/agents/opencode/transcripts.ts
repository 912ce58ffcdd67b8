// OpenCode keeps all its sessions in one SQLite database. An assistant's message is one request, and its parts hold the
// tools' results too.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import Database from 'libsql';
import { resolvePath } from '../../config/paths.ts';
import { type Block, type HubUsage, type Message, toReminderBlock, toTextBlock } from '../../core/hub.ts';
import { type JsonObject, parseObject } from '../../lib/json.ts';
import { toNonEmptyString } from '../shared/traffic.ts';
import {
  type RecordedRequest,
  type RecordedThread,
  type TranscriptReader,
  toCount,
  toEmptyMedia,
  toInstant,
  toObject,
  toToolResult,
  toToolUse,
} from '../shared/transcripts.ts';

type SessionRow = { id: string; parent_id: string | null; directory: string };
type DataRow = { id: string; data: string };
type StoredMessage = { message: JsonObject; parts: JsonObject[] };

function isOwnFile(path: string): boolean {
  return /^opencode.*\.db$/.test(basename(path));
}

/** A read-only connection still creates the log's files, unless it is told that no other connection is writing. */
function openReadOnly(path: string): Database.Database {
  return new Database(`${pathToFileURL(path).href}?${existsSync(`${path}-wal`) ? 'mode=ro' : 'immutable=1'}`);
}

function readPart({ type, text, ignored, mime, callID, tool, state }: JsonObject): Block | Block[] {
  if (type === 'text' && typeof text === 'string' && !ignored) return toTextBlock(text);
  if (type === 'file' && String(mime).startsWith('image/')) return toEmptyMedia('image');
  return type === 'tool' ? toToolUse(callID, tool, toObject(state).input) : [];
}

function readResult({ callID, state }: JsonObject): Block {
  const { status, output, error } = toObject(state);
  return toToolResult(callID, [toTextBlock(String(output ?? error ?? ''))], status === 'error');
}

/** Whether `output` includes the reasoning depends on the version, so the total decides where there is one. */
function toHubUsage({ total, input, output, reasoning, cache }: JsonObject): HubUsage {
  const { read, write } = toObject(cache);
  const prompt = toCount(input) + toCount(read) + toCount(write);
  return {
    input_tokens: toCount(input),
    cache_read_input_tokens: toCount(read),
    cache_creation_input_tokens: toCount(write),
    output_tokens: total ? Math.max(toCount(output), toCount(total) - prompt) : toCount(output) + toCount(reasoning),
  };
}

function* readSession(thread: RecordedThread, stored: Iterable<StoredMessage>): Generator<RecordedRequest> {
  let added: Message[] = [];
  let followsCompaction = false;
  for (const { message, parts } of stored) {
    const content = parts.flatMap(readPart);
    if (message.role === 'user') {
      // The announcement is added as a request is sent, and is not stored.
      if (message.agent === 'plan' && content.length > 0) content.push(toReminderBlock('Plan mode is active.'));
      if (content.length > 0) added.push({ role: 'user', content });
    }
    if (message.role !== 'assistant') continue;
    const { created, completed } = toObject(message.time);
    const sentAt = toInstant(created) ?? 0;
    const calls = parts.filter(({ type }) => type === 'tool');
    // A message is completed only once its tools have run.
    const answeredAt = toInstant(toObject(toObject(calls.at(-1)?.state).time).start ?? completed) ?? sentAt;
    const usage = toHubUsage(toObject(message.tokens));
    // A fork gives its copies new ids, and keeps their times.
    const id = `${created} ${completed} ${Object.values(usage)}`;
    const model = toNonEmptyString(message.modelID) ?? 'unknown';
    const purpose = message.summary === true ? 'compaction' : undefined;
    yield { thread, id, purpose, followsCompaction, added, answer: content, sentAt, answeredAt, model, usage };
    added = calls.length > 0 ? [{ role: 'user', content: calls.map(readResult) }] : [];
    followsCompaction = purpose === 'compaction';
  }
}

function* read(path: string, onDamaged: () => void): Generator<RecordedRequest> {
  const db = openReadOnly(path);
  try {
    const sessions = db.prepare('select id, parent_id, directory from session order by time_created').all();
    const messages = db.prepare('select id, data from message where session_id = ? order by time_created, id');
    const parts = db.prepare('select id, data from part where message_id = ? order by id');
    const parse = ({ data }: DataRow) => parseObject(data) ?? onDamaged() ?? {};
    function* readMessages(session: string): Generator<StoredMessage> {
      for (const row of messages.iterate([session]) as Iterable<DataRow>)
        yield { message: parse(row), parts: (parts.all([row.id]) as DataRow[]).map(parse) };
    }
    for (const { id, parent_id: parent, directory } of sessions as SessionRow[])
      yield* readSession({ session: parent ?? id, subagent: parent ? id : undefined, directory }, readMessages(id));
  } finally {
    db.close();
  }
}

export const transcripts: TranscriptReader = {
  userAgent: 'opencode/',
  listPlaces(env) {
    // The folder also holds whole repositories, so it is not searched.
    const folder = join(resolvePath(env.XDG_DATA_HOME || '~/.local/share', '.', env), 'opencode');
    return (existsSync(folder) ? readdirSync(folder) : []).filter(isOwnFile).map((name) => join(folder, name));
  },
  isOwnFile,
  read,
};
