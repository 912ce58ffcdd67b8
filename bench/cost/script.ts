// Turns a session's shape into the requests that Claude Code would send for it, and the answers that it should get.
// Nothing here knows of routing, so every arm is sent the same bytes apart from the model's name.
import type { Intent } from '../../src/core/turn.ts';
import { countBlock } from '../../test/support/anthropic/prompt.ts';
import type { Json } from '../../test/support/simulator-types.ts';
import { sum } from '../../test/support/tokens.ts';
import {
  type Block,
  countAll,
  createBlock,
  type History,
  listBlocks,
  rewriteAfter,
  serialise,
  takePrefix,
} from './history.ts';
import { MAX_OUTPUT_TOKENS, type RequestShape, type Session } from './sessions.ts';
import { scriptCalls, TOOLS, type ToolCall } from './tools.ts';

const TOOL_TOKENS = sum(TOOLS.map(countBlock));
const USUAL_MAX_TOKENS = 32_000;
/** What a first prompt leaves for its message, beside the person's words. */
const OPENING_TOKENS = 100;

/** A subagent's words are not recorded, only its job. */
const OTHER_JOB = { label: 'execute', text: 'Make the change described below, and report what you did.' } as const;
const JOBS = new Map<string | undefined, { label: Intent; text: string }>([
  ['explore', { label: 'discover', text: 'Find where this is implemented in the codebase, and explain how it works.' }],
  ['review', { label: 'review', text: 'Review the changes on this branch, and list any problems.' }],
  ['plan', { label: 'plan', text: 'Design an implementation plan for the feature described below.' }],
]);

export interface ScriptedRequest {
  shape: RequestShape;
  /** The subagent's name, or '' for the main thread. */
  thread: string;
  /** The intent of the thread's latest words. */
  label: Intent;
  body: Buffer;
  /** The content of the answer. Output that the next prompt does not hold, such as reasoning, is only billed. */
  answer: Json[];
  /** How many tokens at the start of the prompt are as in the thread's last request, and how many were there at all. */
  keptTokens: number;
  oldTokens: number;
}

const toText = (text: string) => ({ type: 'text', text });
const fixedText = (text: string) => createBlock(() => toText(text));
const inTag = (tag: string, text: string) => toText(`<${tag}>\n${text}\n</${tag}>`);
const getThread = ({ kind, sub }: RequestShape) => (kind === 'subagent' ? `agent${sub ?? 0}` : '');
const countWords = ({ text = '' }: RequestShape) => countBlock(toText(text));

/** A block ends at each of `ends`, so that a prefix can break there. */
function buildSystem(ends: number[], tag: string): Block[] {
  let start = TOOL_TOKENS;
  return [...new Set(ends)]
    .sort((a, b) => a - b)
    .map((end, index) => {
      const block = createBlock(toText, `${tag}.${index}`, end - start);
      start += block.tokens;
      return block;
    });
}

/** What the user's message holds whatever its size: the words, and the agent's notices. */
function listNotices(shape: RequestShape, words: string | undefined, wasPlanning: boolean): Block[] {
  const notices: Block[] = [];
  const remind = (text: string) => notices.push(createBlock(() => inTag('system-reminder', text)));
  if (shape.plan && !wasPlanning) remind('Plan mode is active.');
  if (!shape.plan && wasPlanning && !shape.approved) remind('## Exited Plan Mode');
  if (words) notices.push(fixedText(words));
  if (shape.kind === 'compaction') notices.push(fixedText('CRITICAL: Respond with TEXT ONLY. Summarise the work.'));
  return notices;
}

/** The blocks of a user's message that can take any size: the tools' results, or else the agent's own text. */
function listFillable(calls: ToolCall[], followsCompaction: boolean, hasWords: boolean): Block['build'][] {
  if (followsCompaction)
    return [(text) => toText(`This session is being continued from a previous conversation. ${text}`)];
  if (calls.length === 0) return [(text) => inTag(hasWords ? 'system-reminder' : 'task-notification', text)];
  return calls.map(({ use, result }) => (text) => ({
    type: 'tool_result',
    tool_use_id: use.id,
    content: result + text,
  }));
}

/** As much of the output as the next prompt has room for. */
function buildAnswer(shape: RequestShape, next: RequestShape | undefined, calls: ToolCall[], tag: string): Block[] {
  const uses = calls.map(({ use }) => createBlock(() => use));
  const grows = next && next.prompt > shape.prompt;
  const room = grows ? next.prompt - shape.prompt - (next.res ?? 0) - countWords(next) : shape.out;
  return [createBlock(toText, tag, Math.min(shape.out, room) - countAll(uses)), ...uses];
}

/** `shared` is where the part of the system prompt ends that the thread shares with others of its job. */
function* scriptThread(
  shapes: RequestShape[],
  model: string,
  shared: number,
  id: string,
): Generator<ScriptedRequest, void> {
  const [first] = shapes as [RequestShape];
  const thread = getThread(first);
  const job = JOBS.get(first.role) ?? OTHER_JOB;
  const systemEnd = first.prompt - countWords(first) - OPENING_TOKENS;
  const keeps = shapes.map(({ keep }, index) => (index > 0 ? keep : undefined));
  const ends = [shared, ...keeps].filter((end = 0) => end > TOOL_TOKENS && end < systemEnd) as number[];
  const history: History = { system: buildSystem([...ends, systemEnd], `${id} ${first.role}`), messages: [] };
  const findEnd = (tokens?: number) => takePrefix(history, (tokens ?? 0) - TOOL_TOKENS).at(-1);
  const measure = () => TOOL_TOKENS + countAll(listBlocks(history));
  // Only the shared part is the same as another subagent's.
  if (thread) rewriteAfter(history, takePrefix(history, shared - TOOL_TOKENS).length, 0, thread);
  let label: Intent = job.label;
  let calls: ToolCall[] = [];
  let sentTokens = 0;

  for (const [index, shape] of shapes.entries()) {
    const [before, next] = [shapes[index - 1], shapes[index + 1]];
    const tag = `${thread}n${index}`;
    const words = shape.kind === 'human' ? shape.text : thread && index === 0 ? job.text : undefined;
    if (shape.kind === 'human') label = shape.label ?? label;
    const followsCompaction = before?.kind === 'compaction';
    if (followsCompaction) history.messages = [];
    const notices = listNotices(shape, words, Boolean(before?.plan) && !followsCompaction);
    const fillable = listFillable(calls, followsCompaction, Boolean(words));
    const framing = countAll(notices) + sum(fillable.map((build) => countBlock(build(''))));

    let keptTokens = Math.min(sentTokens, measure());
    const keep = keeps[index] ?? (before && shape.prompt < before.prompt ? 0 : undefined);
    if (keep !== undefined) {
      const kept = takePrefix(history, keep - TOOL_TOKENS);
      rewriteAfter(history, kept.length, measure() + framing + (shape.res ?? 0) - shape.prompt, tag);
      keptTokens = Math.min(keptTokens, kept.length > 0 ? TOOL_TOKENS + countAll(kept) : 0);
    }
    const oldTokens = Math.min(sentTokens, measure());
    const each = Math.floor((shape.prompt - measure() - framing) / fillable.length);
    const blocks = [...fillable.map((build) => createBlock(build, tag, each)), ...notices];
    history.messages.push({ role: 'user', blocks });
    sentTokens = measure();

    // A cache can be read only where a marker has stood, so one stands where this break and the next leave off.
    const nextKeep = keeps.find((later, at) => at > index && later !== undefined);
    const marked = [findEnd(index === 0 ? shared : keep), findEnd(nextKeep), blocks.at(-1)];
    const max_tokens = shape.out < USUAL_MAX_TOKENS ? USUAL_MAX_TOKENS : MAX_OUTPUT_TOKENS;
    const body = serialise(history, { model, max_tokens, stream: true, tools: TOOLS }, marked);

    calls = shape.kind === 'compaction' ? [] : scriptCalls(shape, next, tag);
    const answer = buildAnswer(shape, next, calls, tag);
    history.messages.push({ role: 'assistant', blocks: answer });
    yield { shape, thread, label, body, answer: answer.map(({ value }) => value), keptTokens, oldTokens };
  }
}

/** Subagents with one job share as much of a system prompt as any of them was recorded to have read at its start. */
function measureSharedPrompt(opening: RequestShape, openings: RequestShape[]): number {
  if (!getThread(opening)) return 0;
  const alike = openings.filter((other) => getThread(other) && other.role === opening.role);
  const smallest = Math.min(...alike.map(({ prompt }) => prompt));
  return Math.min(Math.max(...alike.map(({ read = 0 }) => read)), smallest - 2 * OPENING_TOKENS);
}

export function* scriptSession({ id, requests }: Session, model: string): Generator<ScriptedRequest> {
  const threads = new Map<string, RequestShape[]>(requests.map((shape) => [getThread(shape), []]));
  for (const shape of requests) threads.get(getThread(shape))?.push(shape);
  const openings = [...threads.values()].map(([first]) => first as RequestShape);
  const scripts = new Map(
    [...threads].map(([name, shapes]) => [
      name,
      scriptThread(shapes, model, measureSharedPrompt(shapes[0] as RequestShape, openings), id),
    ]),
  );
  for (const shape of requests) yield scripts.get(getThread(shape))?.next().value as ScriptedRequest;
}
