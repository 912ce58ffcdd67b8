// Reads what a request is: a person's turn, a step after a tool call, or housekeeping, and which session it belongs to.
import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { AGENTS, CLIENTS, identifyAgent } from '../agents/index.ts';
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
import { digest } from '../lib/hash.ts';
import { readHistory } from './history.ts';
import { readPlanMode } from './plan-mode.ts';
import { listEditedFiles, selectToolSpecs } from './tool-calls.ts';
import { type ParsedMessage, parseUserMessage } from './user-message.ts';

export { readHumanText } from './user-message.ts';

const MAX_KEY_LENGTH = 200;

/** Node decodes headers as Latin-1, but clients send a folder name as UTF-8. */
function decodeUtf8Header(header: string | undefined): string | undefined {
  if (!header || /[\u0100-\uffff]/.test(header)) return header;
  const bytes = Buffer.from(header, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : header;
}

/** Shortens a client's id to a length that can be stored. A hash keeps two long ids distinct. */
function toStorageKey(name: string | undefined): string | undefined {
  if (!name || name.length <= MAX_KEY_LENGTH) return name;
  const hash = createHash('sha256').update(name).digest('hex').slice(0, 32);
  return `${name.slice(0, MAX_KEY_LENGTH - hash.length - 1)}#${hash}`;
}

/** Where the messages that no model has answered begin. An assistant message at the very end is a prefill. */
function findFirstUnanswered(messages: Message[]): number {
  const lastInput = messages.findLastIndex(({ role }) => role !== 'assistant');
  return messages.findLastIndex(({ role }, index) => role === 'assistant' && index < lastInput) + 1;
}

function findDirectory(text: string, specs: readonly TrafficSpec[]): string | undefined {
  for (const { directoryPattern } of specs) {
    const found = directoryPattern.exec(text)?.[1]?.trim();
    if (found) return found;
  }
  return undefined;
}

function findDirectoryInNotes(messages: Message[], specs: readonly TrafficSpec[]): string | undefined {
  for (const message of messages) {
    const notes = message.role === 'system' ? [joinTextBlocks(message.content)] : parseUserMessage(message).notes;
    for (const text of notes) {
      const found = findDirectory(text, specs);
      if (found) return found;
    }
  }
  return undefined;
}

function detectHousekeeping(
  system: string,
  specs: readonly TrafficSpec[],
  last?: ParsedMessage,
): RequestLabels['purpose'] {
  const opening = system.trimStart();
  const isFor = (purpose: 'side' | 'compaction') =>
    specs.some(
      ({ systemPrompts, userPrompts }) =>
        startsWithAny(opening, systemPrompts?.[purpose]) || startsWithAny(last?.words ?? '', userPrompts?.[purpose]),
    );
  if (isFor('side')) return 'side';
  return isFor('compaction') || last?.asksForSummary ? 'compaction' : undefined;
}

/** A picture or a document with no words is a person's turn too, unless a tool brought it. */
function hasOnlyMedia(unanswered: Message[]): boolean {
  const types = unanswered.flatMap(({ content }) => toBlocks(content).map(({ type }) => type));
  return !types.includes('tool_result') && (types.includes('image') || types.includes('document'));
}

/** Finds the last text that the person typed, and whether the request brings new input from them. */
function findHumanInput(messages: Message[], parsed: ParsedMessage[], firstUnanswered: number) {
  // An agent inserts a synthetic turn together with its answer, so the same text with no answer yet is the person's.
  const lastHuman = parsed.findLastIndex(
    ({ words, maybeSynthetic }, index) => words && (!maybeSynthetic || index >= firstUnanswered),
  );
  const lastSummary = parsed.findLastIndex(({ hasSummary }) => hasSummary);
  const isHumanTurn =
    lastHuman >= Math.max(firstUnanswered, lastSummary) ||
    hasOnlyMedia(messages.slice(Math.max(firstUnanswered, lastSummary + 1)));
  return { lastHuman, isHumanTurn };
}

function identifySubagent({ subagent, isUnnamedSubagent }: RequestLabels, messages: Message[]): string | undefined {
  return isUnnamedSubagent ? digest(joinTextBlocks(messages[0]?.content)) : toStorageKey(subagent);
}

/** A request from an unknown agent is read with the specs of all the known ones. */
export function readTurn(request: HubRequest, headers: RequestHeaders): AgentTurn {
  const agent = identifyAgent(headers);
  const messages = readHistory(request, agent?.name);
  const specs = (agent ? [agent] : CLIENTS).map(({ traffic }) => traffic);
  const labels = agent?.traffic.readLabels?.(headers, request) ?? {};
  const system = joinTextBlocks(request.system);
  const parsed = messages.map((message) => parseUserMessage(message));
  const typed = agent?.traffic.wrapsWords ? parsed.map((one) => (one.isWrapped ? one : { ...one, words: '' })) : parsed;
  const firstUnanswered = findFirstUnanswered(messages);
  const { lastHuman, isHumanTurn } = findHumanInput(messages, typed, firstUnanswered);

  const lastUserMessage = parsed[messages.findLastIndex(({ role }) => role === 'user')];
  const purpose = request.compaction
    ? 'compaction'
    : (labels.purpose ?? detectHousekeeping(system, specs, lastUserMessage) ?? 'main');

  const directory = findDirectory(system, specs) ?? findDirectoryInNotes(messages, specs);
  const workspace = decodeUtf8Header(getHeader(headers, 'x-tiergate-workspace')) ?? directory;

  const modes = specs.flatMap(({ planMode }) => planMode ?? []);
  const plan = readPlanMode(modes, {
    messages,
    system,
    lastHuman,
    firstUnanswered,
    listEditedFiles: (call) => listEditedFiles(call, selectToolSpecs(agent), { root: directory ?? workspace }),
  });

  return {
    kind: purpose !== 'main' ? purpose : isHumanTurn ? 'human' : 'step',
    agent: agent?.name,
    words: parsed[lastHuman]?.words ?? '',
    session: toStorageKey(getHeader(headers, 'x-tiergate-conversation') ?? labels.session),
    subagent: identifySubagent(labels, messages),
    isHeadless: labels.isHeadless,
    workspace: toStorageKey(workspace),
    directory,
    ...plan,
  };
}

/** Why the request is refused and what to set, if it carries the login of a subscription instead of an API key. */
export function explainSubscriptionLogin(headers: RequestHeaders): string | undefined {
  const [login] = AGENTS.flatMap((agent) => agent.traffic.detectSubscription?.(headers) ?? []);
  if (!login) return undefined;
  return (
    `This request carries a ${login.name} subscription login. tiergate may not forward that login, and will not bill its ` +
    `own API key in its place without your consent. To use the API key, ${login.fix}. ` +
    `To use the subscription, ${login.withoutProxy ?? 'run the agent without the proxy'}.`
  );
}
