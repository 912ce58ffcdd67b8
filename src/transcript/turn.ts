import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { AGENTS, identifyAgent } from '../agents/index.ts';
import { type RequestLabels, startsWithAny, type TrafficSpec } from '../agents/shared/traffic.ts';
import {
  getHeader,
  type HubRequest,
  joinTextBlocks,
  type Message,
  type RequestHeaders,
  toBlocks,
} from '../core/hub.ts';
import type { AgentTurn } from '../core/turn.ts';
import { isPlanApproval, isPlanning } from './plan-mode.ts';
import { collectPlanModeSignals } from './plan-mode-signals.ts';
import { listEditedFiles, selectToolSpecs } from './tool-calls.ts';
import { type ParsedMessage, parseUserMessage } from './user-message.ts';

export { readHumanText } from './user-message.ts';

const MAX_KEY_LENGTH = 200;

/** Node reads each byte of a header as one character, and a folder's name comes as UTF-8. */
function decodeUtf8Header(header: string | undefined): string | undefined {
  if (!header || /[\u0100-\uffff]/.test(header)) return header;
  const bytes = Buffer.from(header, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : header;
}

/** A client's name for something, short enough to store. Two long names stay different. */
function toStorageKey(name: string | undefined): string | undefined {
  if (!name || name.length <= MAX_KEY_LENGTH) return name;
  const digest = createHash('sha256').update(name).digest('hex').slice(0, 32);
  return `${name.slice(0, MAX_KEY_LENGTH - digest.length - 1)}#${digest}`;
}

/** Where the messages that no model has answered begin. An assistant message at the very end is a prefill. */
function findFirstUnanswered(messages: Message[]): number {
  const lastAsk = messages.findLastIndex(({ role }) => role !== 'assistant');
  return messages.findLastIndex(({ role }, index) => role === 'assistant' && index < lastAsk) + 1;
}

function findDirectory(text: string, agents: readonly TrafficSpec[]): string | undefined {
  for (const { directory } of agents) {
    const found = directory.exec(text)?.[1]?.trim();
    if (found) return found;
  }
  return undefined;
}

function findDirectoryInNotes(messages: Message[], agents: readonly TrafficSpec[]): string | undefined {
  for (const message of messages) {
    for (const text of message.role === 'system'
      ? [joinTextBlocks(message.content)]
      : parseUserMessage(message).notes) {
      const found = findDirectory(text, agents);
      if (found) return found;
    }
  }
  return undefined;
}

function detectHousekeeping(
  system: string,
  agents: readonly TrafficSpec[],
  last?: ParsedMessage,
): RequestLabels['purpose'] {
  const opening = system.trimStart();
  if (agents.some(({ systemPrompts }) => startsWithAny(opening, systemPrompts?.side))) return 'side';
  const compacts = agents.some(({ systemPrompts }) => startsWithAny(opening, systemPrompts?.compaction));
  return compacts || last?.asksForSummary ? 'compaction' : undefined;
}

/** A picture or a document with no words is a person's turn too, unless a tool brought it. */
function hasOnlyMedia(unanswered: Message[]): boolean {
  const types = unanswered.flatMap(({ content }) => toBlocks(content).map(({ type }) => type));
  return !types.includes('tool_result') && (types.includes('image') || types.includes('document'));
}

/** What a request means. An agent that we do not know is read by the habits of all those that we do. */
export function readTurn(request: HubRequest, headers: RequestHeaders): AgentTurn {
  const { messages } = request;
  const sender = identifyAgent(headers);
  const agents = sender ? [sender] : AGENTS;
  const labels = sender?.labels?.(headers, request) ?? {};
  const system = joinTextBlocks(request.system);
  const readings = messages.map((message) => parseUserMessage(message));
  const newest = findFirstUnanswered(messages);

  // An invented turn comes with its answer, so the same words with none yet are a person's.
  const spoke = readings.findLastIndex(
    ({ words, maybeInvented }, index) => words && (!maybeInvented || index >= newest),
  );
  const summarised = readings.findLastIndex(({ holdsSummary }) => holdsSummary);
  const newFrom = Math.max(newest, summarised);
  const isHuman = spoke >= newFrom || hasOnlyMedia(messages.slice(Math.max(newest, summarised + 1)));
  const lastOfUser = readings[messages.findLastIndex(({ role }) => role === 'user')];
  const purpose = request.compaction
    ? 'compaction'
    : (labels.purpose ?? detectHousekeeping(system, agents, lastOfUser) ?? 'main');

  const directory = findDirectory(system, agents) ?? findDirectoryInNotes(messages, agents);
  const workspace = decodeUtf8Header(getHeader(headers, 'x-tiergate-workspace')) ?? directory;

  const signs = collectPlanModeSignals(messages, { system, spoke, newest }, (call) =>
    listEditedFiles(call, selectToolSpecs(sender), { root: directory ?? workspace }),
  );
  const modes = agents.flatMap(({ planMode }) => planMode ?? []);
  const planApproved = signs.latest.some(({ calls }) =>
    calls.some((call) => modes.some((mode) => isPlanApproval(mode, call))),
  );

  return {
    kind: purpose !== 'main' ? purpose : isHuman ? 'human' : 'step',
    agent: sender?.name,
    words: readings[spoke]?.words ?? '',
    session: toStorageKey(getHeader(headers, 'x-tiergate-conversation') ?? labels.session),
    subagent: toStorageKey(labels.subagent),
    workspace: toStorageKey(workspace),
    directory,
    planMode: !planApproved && modes.some((mode) => isPlanning(mode, signs[mode.statedIn])),
    planApproved,
    edited: signs.latest.some(({ edited }) => edited().length > 0),
  };
}

/** Why the request is refused and what to set, if it carries the login of a subscription instead of an API key. */
export function explainSubscriptionLogin(headers: RequestHeaders): string | undefined {
  const [login] = AGENTS.flatMap((agent) => agent.subscription?.(headers) ?? []);
  if (!login) return undefined;
  return (
    `This request carries a ${login.name} subscription login. tiergate may not pass that on, and will not bill its ` +
    `own API key in its place without your say. To use the API key, ${login.fix}. ` +
    'To use the subscription, run the agent without the proxy.'
  );
}
