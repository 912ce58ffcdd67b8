// A reply can end before one of Claude's hosted tools has run: when it pauses, or when it also calls a client's tool.
// The call then runs at the start of the next reply, but only if nothing except tool results comes between.
import {
  type Block,
  blocksOf,
  type HubRequest,
  isReminder,
  isThinking,
  type Message,
  type OpaqueBlock,
  type ToolResultBlock,
  textBlock,
} from '../../core/hub.ts';
import { remembered } from '../../core/remember.ts';
import { isClientTool } from '../tools.ts';
import { isBlank, PLACEHOLDER } from './messages.ts';

export const DROPPED_NOTE = 'a hosted tool call that cannot be resumed was dropped';

function isHostedCall(block: Block): block is OpaqueBlock {
  return block.type === 'server_tool_use' || block.type === 'mcp_tool_use';
}

function isHostedResult(block: Block): boolean {
  return block.type.endsWith('_tool_result');
}

export function isHostedBlock(block: Block | undefined): boolean {
  return block !== undefined && (isHostedCall(block) || isHostedResult(block));
}

const hasHostedBlocks = remembered(({ content }: Message) => blocksOf(content).some(isHostedBlock));

/** The id of the hosted call that a block is, answers, or was made by. Hosted code can call the client's tools. */
function hostedCallId(block: Block): string | undefined {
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
  /** Whether the newest answer left a hosted call to run. Without one, what is pending was passed over. */
  let waiting = false;
  let hasResults = false;
  let previousRole: Message['role'] | undefined;

  for (const { role, content } of request.messages) {
    if (role === 'system') continue;
    if (role === 'assistant' && previousRole === 'user') {
      waiting = false;
      hasResults = false;
    }
    previousRole = role;
    for (const block of blocksOf(content)) {
      if (role === 'user') {
        hasResults ||= block.type === 'tool_result';
        if (block.type !== 'tool_result' && !(hasResults && isNote(block))) pending.clear();
        continue;
      }
      const id = hostedCallId(block);
      if (isHostedCall(block)) pending.set(id, block);
      else if (isHostedResult(block) && pending.delete(id)) valid.add(id);
      waiting ||= pending.has(id);
    }
  }
  for (const [id, call] of waiting ? pending : []) if (isOffered(call, request)) valid.add(id);
  return valid;
}

function withOnlyValidCalls(message: Message, valid: Set<string | undefined>): Message {
  const isInvalid = (block: Block) => hostedCallId(block) !== undefined && !valid.has(hostedCallId(block));
  if (!blocksOf(message.content).some(isInvalid)) return message;
  const content = blocksOf(message.content).flatMap((block): Block[] => {
    if (!isInvalid(block)) return [block];
    return block.type === 'tool_use' ? [{ ...block, caller: undefined }] : [];
  });
  // An answer may not be empty, or end in thinking.
  const last = content.at(-1);
  return { ...message, content: last && !isThinking(last) ? content : [...content, textBlock(PLACEHOLDER)] };
}

function withoutMarker(block: Block): Block {
  return { ...block, cache_control: undefined };
}

/** Appends notes to the last result that the model reads as text. Undefined if there is no such result. */
function withNotesInResult(results: Block[], notes: Block[], calledByCode: Set<string>): Block[] | undefined {
  const takesText = (block: Block): block is ToolResultBlock =>
    block.type === 'tool_result' &&
    !calledByCode.has(block.tool_use_id) &&
    !blocksOf(block.content).some(({ type }) => type === 'tool_reference');
  const result = results.findLast(takesText);
  if (!result) return undefined;
  const content = [...blocksOf(result.content).filter((block) => !isBlank(block)), ...notes.map(withoutMarker)];
  return results.with(results.lastIndexOf(result), { ...result, content });
}

/** Takes the notes out of each user turn that a pending call allows only results in. The results lead the turn. */
function withResultsOnlyWhilePending(messages: Message[]): Message[] {
  const pending = new Set<string | undefined>();
  const calledByCode = new Set<string>();
  const fitted: Message[] = [];
  /** Notes that no result could take. They join the first user message that may hold text. */
  const postponed: Block[] = [];

  for (const message of messages) {
    const blocks = blocksOf(message.content);
    if (message.role !== 'user') {
      for (const block of blocks) {
        if (isHostedCall(block)) pending.add(block.id);
        else if (isHostedResult(block)) pending.delete(hostedCallId(block));
        else if (block.type === 'tool_use' && block.caller?.tool_id) calledByCode.add(block.id);
      }
      fitted.push(message);
      continue;
    }
    if (pending.size === 0) {
      fitted.push(postponed.length > 0 ? { ...message, content: [...blocks, ...postponed.splice(0)] } : message);
      continue;
    }
    const notes = blocks.filter(({ type }) => type !== 'tool_result');
    if (notes.length === 0) {
      fitted.push(message);
      continue;
    }
    const earlier = fitted.at(-1)?.role === 'user' ? blocksOf(fitted.pop()?.content) : [];
    const results = [...earlier, ...blocks.filter(({ type }) => type === 'tool_result')];
    const joined = withNotesInResult(results, notes, calledByCode);
    if (!joined) for (const note of notes) postponed.push(withoutMarker(note));
    const marker = notes.findLast((note) => note.cache_control)?.cache_control;
    const content = (joined ?? results).map((block, index) =>
      marker && index === results.length - 1 ? { ...block, cache_control: marker } : block,
    );
    if (content.length > 0) fitted.push({ ...message, content });
  }
  return fitted;
}

/**
 * Keeps a pending call alive past the texts that we `added` and the agent's reminders, by moving those. A person's
 * words must keep their authority, so there the call is dropped, as is any other that can no longer run.
 */
export function fitHostedCalls(request: HubRequest, added: ReadonlySet<string>, notes: string[]): Message[] {
  const { messages } = request;
  if (!messages.some((message) => hasHostedBlocks(message))) return messages;
  const valid = findValidCalls(
    request,
    (block) => block.type === 'text' && (added.has(block.text) || isReminder(block)),
  );
  const resumable = messages.map((message) => withOnlyValidCalls(message, valid));
  if (resumable.some((message, index) => message !== messages[index])) notes.push(DROPPED_NOTE);
  return withResultsOnlyWhilePending(resumable);
}

/** Whether an answer stopped at a hosted tool, so that Claude goes on with it when it is sent back. */
export function isPaused({ content }: Message): boolean {
  const blocks = blocksOf(content);
  const answered = new Set(blocks.filter(isHostedResult).map(hostedCallId));
  return isHostedBlock(blocks.at(-1)) || blocks.some((block) => isHostedCall(block) && !answered.has(block.id));
}
