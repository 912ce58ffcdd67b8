import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { blocksOf, type HubRequest, headerOf, type Message, type RequestHeaders, textOf } from '../core/hub.ts';
import type { Turn } from '../core/turn.ts';
import { type Agent, type Labels, opensWith } from './agent.ts';
import { AGENTS, senderOf } from './known.ts';
import { approvesPlan, isPlanning } from './plan-mode.ts';
import { signsOf } from './signs.ts';
import { editedFiles, toolsOf } from './tools.ts';
import { type Reading, readMessage } from './words.ts';

export { humanWords } from './words.ts';

const MAX_KEY_LENGTH = 200;

/** Node reads each byte of a header as one character, and a folder's name comes as UTF-8. */
function asTyped(header: string | undefined): string | undefined {
  if (!header || /[\u0100-\uffff]/.test(header)) return header;
  const bytes = Buffer.from(header, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : header;
}

/** A client's name for something, short enough to store. Two long names stay different. */
function keyOf(name: string | undefined): string | undefined {
  if (!name || name.length <= MAX_KEY_LENGTH) return name;
  const digest = createHash('sha256').update(name).digest('hex').slice(0, 32);
  return `${name.slice(0, MAX_KEY_LENGTH - digest.length - 1)}#${digest}`;
}

/** Where the messages that no model has answered begin. An assistant message at the very end is a prefill. */
function unansweredFrom(messages: Message[]): number {
  const lastAsk = messages.findLastIndex(({ role }) => role !== 'assistant');
  return messages.findLastIndex(({ role }, index) => role === 'assistant' && index < lastAsk) + 1;
}

function directoryIn(text: string, agents: readonly Agent[]): string | undefined {
  for (const { directory } of agents) {
    const found = directory.exec(text)?.[1]?.trim();
    if (found) return found;
  }
  return undefined;
}

function directoryInNotes(messages: Message[], agents: readonly Agent[]): string | undefined {
  for (const message of messages) {
    for (const text of message.role === 'system' ? [textOf(message.content)] : readMessage(message).notes) {
      const found = directoryIn(text, agents);
      if (found) return found;
    }
  }
  return undefined;
}

function housekeepingOf(system: string, agents: readonly Agent[], last?: Reading): Labels['purpose'] {
  const opening = system.trimStart();
  if (agents.some(({ systemPrompts }) => opensWith(opening, systemPrompts?.side))) return 'side';
  const compacts = agents.some(({ systemPrompts }) => opensWith(opening, systemPrompts?.compaction));
  return compacts || last?.asksForSummary ? 'compaction' : undefined;
}

/** A picture or a document with no words is a person's turn too, unless a tool brought it. */
function bringsOnlyMedia(unanswered: Message[]): boolean {
  const types = unanswered.flatMap(({ content }) => blocksOf(content).map(({ type }) => type));
  return !types.includes('tool_result') && (types.includes('image') || types.includes('document'));
}

/** What a request means. An agent that we do not know is read by the habits of all those that we do. */
export function readTurn(request: HubRequest, headers: RequestHeaders): Turn {
  const { messages } = request;
  const sender = senderOf(headers);
  const agents = sender ? [sender] : AGENTS;
  const labels = sender?.labels?.(headers, request) ?? {};
  const system = textOf(request.system);
  const readings = messages.map((message) => readMessage(message));
  const newest = unansweredFrom(messages);

  // An invented turn comes with its answer, so the same words with none yet are a person's.
  const spoke = readings.findLastIndex(
    ({ words, maybeInvented }, index) => words && (!maybeInvented || index >= newest),
  );
  const summarised = readings.findLastIndex(({ holdsSummary }) => holdsSummary);
  const newFrom = Math.max(newest, summarised);
  const isHuman = spoke >= newFrom || bringsOnlyMedia(messages.slice(Math.max(newest, summarised + 1)));
  const lastOfUser = readings[messages.findLastIndex(({ role }) => role === 'user')];
  const purpose = request.compaction
    ? 'compaction'
    : (labels.purpose ?? housekeepingOf(system, agents, lastOfUser) ?? 'main');

  const directory = directoryIn(system, agents) ?? directoryInNotes(messages, agents);
  const workspace = asTyped(headerOf(headers, 'x-tiergate-workspace')) ?? directory;

  const signs = signsOf(messages, { system, spoke, newest }, (call) =>
    editedFiles(call, toolsOf(sender), { root: directory ?? workspace }),
  );
  const modes = agents.flatMap(({ planMode }) => planMode ?? []);
  const planApproved = signs.latest.some(({ calls }) =>
    calls.some((call) => modes.some((mode) => approvesPlan(mode, call))),
  );

  return {
    kind: purpose !== 'main' ? purpose : isHuman ? 'human' : 'step',
    agent: sender?.name,
    words: readings[spoke]?.words ?? '',
    session: keyOf(headerOf(headers, 'x-tiergate-conversation') ?? labels.session),
    subagent: keyOf(labels.subagent),
    workspace: keyOf(workspace),
    directory,
    planMode: !planApproved && modes.some((mode) => isPlanning(mode, signs[mode.statedIn])),
    planApproved,
    edited: signs.latest.some(({ edited }) => edited().length > 0),
  };
}

/** Why the request is refused and what to set, if it carries the login of a subscription instead of an API key. */
export function carriesSubscriptionLogin(headers: RequestHeaders): string | undefined {
  const [login] = AGENTS.flatMap((agent) => agent.subscription?.(headers) ?? []);
  if (!login) return undefined;
  return (
    `This request carries a ${login.name} subscription login. tiergate may not pass that on, and will not bill its ` +
    `own API key in its place without your say. To use the API key, ${login.fix}. ` +
    'To use the subscription, run the agent without the proxy.'
  );
}
