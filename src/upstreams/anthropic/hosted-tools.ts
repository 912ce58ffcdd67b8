// A reply can end before one of Claude's hosted tools has run: when it pauses, or when it also calls a client's tool.
// The call then runs at the start of the next reply, but only if nothing except tool results comes between.
import {
  type Block,
  type HubRequest,
  isReminder,
  isThinking,
  type Message,
  type OpaqueBlock,
  type ToolResultBlock,
  toBlocks,
  toTextBlock,
} from '../../core/hub.ts';
import { mapChanged } from '../../lib/json.ts';
import { memoize } from '../../lib/memoize.ts';
import { isClientTool } from '../shared/tools.ts';
import { PLACEHOLDER } from '../shared/turns.ts';
import { isBlank } from './messages.ts';

export const DROPPED_NOTE = 'a hosted tool call that cannot be resumed was dropped';

function isHostedCall(block: Block): block is OpaqueBlock {
  return block.type === 'server_tool_use' || block.type === 'mcp_tool_use';
}

function isHostedResult(block: Block): boolean {
  return block.type.endsWith('_tool_result');
}

function isHostedBlock(block: Block): boolean {
  return isHostedCall(block) || isHostedResult(block);
}

/** Whether an answer stopped at a hosted tool, so that Claude resumes it when it is sent back. */
export function endsAtHostedTool(message: Message | undefined): boolean {
  return toBlocks(message?.content).slice(-1).some(isHostedBlock);
}

const hasHostedBlocks = memoize(({ content }: Message) => toBlocks(content).some(isHostedBlock));

/** The id of the hosted call that a block is, answers, or was made by. Hosted code can call the client's tools. */
function readHostedCallId(block: Block): string | undefined {
  if (block.type === 'tool_use') return block.caller?.tool_id;
  if (isHostedResult(block)) return (block as OpaqueBlock).tool_use_id;
  return isHostedCall(block) ? block.id : undefined;
}

function isOffered({ type, name = '' }: OpaqueBlock, { tools = [], mcp_servers }: HubRequest): boolean {
  if (type === 'mcp_tool_use') return mcp_servers !== undefined;
  // Code execution goes by several names, and the web tools bring it with them.
  return tools.some((tool) => !isClientTool(tool) && (tool.name === name || name.endsWith('code_execution')));
}

/** The ids of the hosted calls that have their result, or that the next reply can still run. */
function findValidCalls(request: HubRequest, isNote: (block: Block) => boolean): Set<string | undefined> {
  const valid = new Set<string | undefined>();
  const pending = new Map<string | undefined, OpaqueBlock>();
  /** Calls that were pending when the current answer began. Any that the answer does not resume were abandoned. */
  let awaited = new Set<string | undefined>();
  let hasResults = false;
  let paused = false;
  let previous: Message | undefined;

  function readAnswer(block: Block): void {
    const id = readHostedCallId(block);
    paused = isHostedCall(block) || (isHostedResult(block) && pending.has(id));
    if (isHostedCall(block)) pending.set(id, block);
    else if (isHostedResult(block) && pending.delete(id)) valid.add(id);
    // While hosted code is calling the client's tools, it and the calls beside it stay pending.
    else if (awaited.has(id) && pending.has(id)) awaited.clear();
  }

  function readUserTurn(block: Block): void {
    hasResults ||= block.type === 'tool_result';
    if (block.type !== 'tool_result' && !(hasResults && isNote(block))) pending.clear();
  }

  for (const message of request.messages) {
    if (message.role === 'system') continue;
    if (message.role !== previous?.role) {
      for (const id of awaited) pending.delete(id);
      awaited = new Set(message.role === 'assistant' ? pending.keys() : []);
      hasResults = false;
    }
    toBlocks(message.content).forEach(message.role === 'assistant' ? readAnswer : readUserTurn);
    previous = message;
  }
  for (const id of awaited) pending.delete(id);
  // A final answer that is not paused is a prefill, after which nothing runs.
  if (previous?.role === 'assistant' && !paused) return valid;
  for (const [id, call] of pending) if (isOffered(call, request)) valid.add(id);
  return valid;
}

/** Leaves out the other calls, and whatever refers to a call that is not under way. */
function withOnlyValidCalls(messages: Message[], valid: Set<string | undefined>): Message[] {
  const running = new Set<string>();

  function repair(block: Block): Block | [] {
    const id = readHostedCallId(block);
    if (id === undefined) return block;
    if (isHostedCall(block) && valid.has(id)) running.add(id);
    if (isHostedResult(block) ? running.delete(id) : running.has(id)) return block;
    return block.type === 'tool_use' ? { ...block, caller: undefined } : [];
  }

  return mapChanged(messages, (message) => {
    if (message.role !== 'assistant') return message;
    const blocks = toBlocks(message.content);
    const content = blocks.flatMap(repair);
    if (blocks.every((block, index) => block === content[index])) return message;
    // An answer may not be empty, or end in thinking.
    const last = content.at(-1);
    return { ...message, content: last && !isThinking(last) ? content : [...content, toTextBlock(PLACEHOLDER)] };
  });
}

function withoutMarker(block: Block): Block {
  return { ...block, cache_control: undefined };
}

/** Appends notes to the last result that the model reads as text. Undefined if there is no such result. */
function withNotesInResult(results: Block[], notes: Block[], calledByCode: Set<string>): Block[] | undefined {
  const takesText = (block: Block): block is ToolResultBlock =>
    block.type === 'tool_result' &&
    !calledByCode.has(block.tool_use_id) &&
    !toBlocks(block.content).some(({ type }) => type === 'tool_reference');
  const result = results.findLast(takesText);
  if (!result) return undefined;
  const content = [...toBlocks(result.content).filter((block) => !isBlank(block)), ...notes.map(withoutMarker)];
  return results.with(results.lastIndexOf(result), { ...result, content });
}

/** While a hosted call is pending, a user turn may contain only tool results, so its notes are moved into a result. */
function withResultsOnlyWhilePending(messages: Message[]): Message[] {
  const pending = new Set<string | undefined>();
  const calledByCode = new Set<string>();
  const rewritten: Message[] = [];
  /** Notes that no result could take. They join the first user message that may contain text. */
  const postponed: Block[] = [];

  for (const message of messages) {
    const blocks = toBlocks(message.content);
    if (message.role !== 'user') {
      for (const block of blocks) {
        if (isHostedCall(block)) pending.add(block.id);
        else if (isHostedResult(block)) pending.delete(readHostedCallId(block));
        else if (block.type === 'tool_use' && block.caller?.tool_id) calledByCode.add(block.id);
      }
      rewritten.push(message);
      continue;
    }
    if (pending.size === 0) {
      rewritten.push(postponed.length > 0 ? { ...message, content: [...blocks, ...postponed.splice(0)] } : message);
      continue;
    }
    const notes = blocks.filter(({ type }) => type !== 'tool_result');
    if (notes.length === 0) {
      rewritten.push(message);
      continue;
    }
    const earlier = rewritten.at(-1)?.role === 'user' ? toBlocks(rewritten.pop()?.content) : [];
    const results = [...earlier, ...blocks.filter(({ type }) => type === 'tool_result')];
    const joined = withNotesInResult(results, notes, calledByCode);
    if (!joined) for (const note of notes) postponed.push(withoutMarker(note));
    const marker = notes.findLast((note) => note.cache_control)?.cache_control;
    const content = (joined ?? results).map((block, index) =>
      marker && index === results.length - 1 ? { ...block, cache_control: marker } : block,
    );
    if (content.length > 0) rewritten.push({ ...message, content });
  }
  return rewritten;
}

/**
 * Keeps a pending call resumable by moving the texts that we `added`, and the agent's reminders, into a tool result. A
 * user's own words must not become tool output, so they cause the call to be dropped, like any other that can no longer
 * run.
 */
export function repairHostedCalls(request: HubRequest, added: ReadonlySet<string>, notes: string[]): Message[] {
  const { messages } = request;
  if (!messages.some((message) => hasHostedBlocks(message))) return messages;
  const valid = findValidCalls(
    request,
    (block) => block.type === 'text' && (added.has(block.text) || isReminder(block)),
  );
  const resumable = withOnlyValidCalls(messages, valid);
  if (resumable !== messages) notes.push(DROPPED_NOTE);
  return withResultsOnlyWhilePending(resumable);
}
