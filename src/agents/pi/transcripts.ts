// pi keeps a file of JSON lines for each session. A fork copies the entries with their ids.
import { join } from 'node:path';
import { resolvePath } from '../../config/paths.ts';
import type { Block, HubUsage, Message } from '../../core/hub.ts';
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

function readPart(part: JsonObject): Block | undefined {
  if (part.type === 'toolCall') return toToolUse(part.id, part.name, part.arguments);
  return part.type === 'image' ? toEmptyMedia('image') : undefined;
}

function toHubUsage({ input, output, cacheRead, cacheWrite, cacheWrite1h }: JsonObject): HubUsage {
  return {
    input_tokens: toCount(input),
    output_tokens: toCount(output),
    cache_read_input_tokens: toCount(cacheRead),
    cache_creation_input_tokens: toCount(cacheWrite),
    cache_creation: { ephemeral_1h_input_tokens: toCount(cacheWrite1h) },
  };
}

function* read(path: string, onDamaged: () => void): Generator<RecordedRequest> {
  const thread: RecordedThread = { session: path };
  let added: Message[] = [];
  let model = 'unknown';
  let followsCompaction = false;
  let at = 0;

  for (const entry of readJsonLines(path, onDamaged)) {
    const message = toObject(entry.message);
    const content = readContent(message.content, readPart);
    at = toInstant(entry.timestamp) ?? at;
    const common = { thread, id: `${entry.id} ${at}`, answeredAt: at };
    if (entry.type === 'session') {
      thread.session = toNonEmptyString(entry.id) ?? path;
      thread.directory = toNonEmptyString(entry.cwd);
    } else if (message.role === 'user') {
      added.push({ role: 'user', content });
    } else if (message.role === 'toolResult') {
      added.push({ role: 'user', content: [toToolResult(message.toolCallId, content, message.isError)] });
    } else if (message.role === 'assistant') {
      const usage = toHubUsage(toObject(message.usage));
      model = toNonEmptyString(message.responseModel) ?? toNonEmptyString(message.model) ?? model;
      const sentAt = toInstant(message.timestamp) ?? at;
      yield { ...common, followsCompaction, added, answer: content, sentAt, model, usage };
      added = [];
      followsCompaction = false;
    } else if (isObject(entry.usage)) {
      // A summary, or a call that pi or an extension made for itself.
      const purpose = entry.type === 'usage' ? 'side' : 'compaction';
      const call = { model: toNonEmptyString(entry.model) ?? model, usage: toHubUsage(entry.usage) };
      yield { ...common, ...call, purpose, added: [], answer: [], sentAt: at };
    }
    followsCompaction ||= entry.type === 'compaction';
  }
}

export const transcripts: TranscriptReader = {
  userAgent: 'pi/',
  listPlaces: (env) => [
    resolvePath(
      env.PI_CODING_AGENT_SESSION_DIR || join(env.PI_CODING_AGENT_DIR || '~/.pi/agent', 'sessions'),
      '.',
      env,
    ),
  ],
  isOwnEntry: ({ type, cwd }) => type === 'session' && typeof cwd === 'string',
  read,
};
