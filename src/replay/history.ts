// Rebuilds as much of a thread's history as routing reads, and reads each request with the proxy's own functions.
import { identifyAgent } from '../agents/index.ts';
import type { RecordedRequest, RecordedThread } from '../agents/shared/transcripts.ts';
import type { Config } from '../core/config.ts';
import { type HubRequest, joinTextBlocks, type Message, toBlocks, toReminderBlock, toTextBlock } from '../core/hub.ts';
import { measureRequest, type RequestSize } from '../core/request-size.ts';
import type { AgentTurn } from '../core/turn.ts';
import { type StateNote, writeStateNote } from '../evidence/note.ts';
import type { CallHistory } from '../evidence/past-calls.ts';
import { reduce } from '../evidence/reduce.ts';
import { findRepeatedCall } from '../evidence/repeated-call.ts';
import type { Runners } from '../evidence/shell/read.ts';
import { NO_WORK, recentFailures } from '../evidence/state.ts';
import { readTraffic } from '../evidence/traffic.ts';
import { markCacheable } from '../lib/memoize.ts';
import { readRequirements } from '../routing/requirements.ts';
import type { RoutingInput } from '../routing/types.ts';
import { readTurn } from '../transcript/turn.ts';

/** Routing looks back a dozen rounds at most, and keeping no more makes time and memory independent of a thread's age. */
const KEPT_ROUNDS = 12;
/** Transcripts do not hold the agent's tools. A request with none at all would count as a one-off. */
const TOOLS = [{ name: 'tool', input_schema: { type: 'object' } }];

const FAILURE_SIGN =
  /(?<!\b0 )(?:fail|error)(?!\w*:? +0\b)|[✖✗×]|not ok|panic|fatal|traceback|invalid|not found|no such|denied|cannot|could not|unable|exit[ \w":]{1,16}[1-9]/i;
/** At each end of a tool's result, where its status and its summary are. */
const SEARCHED_CHARS = 1_000;

/** What a request means to routing, whatever the profile. */
export interface ReplayedTurn extends Pick<RoutingInput, 'turn' | 'requirements' | 'failingChecks' | 'repeatedCall'> {
  history: CallHistory;
  /** Only the note of a failing loop. The others are too short to matter to a bill. */
  recovery?: StateNote;
}

export type ReadRequest = (request: RecordedRequest, promptTokens: number) => ReplayedTurn;

/** Errs on the side of yes. */
function mayShowFailure({ content }: Message): boolean {
  return toBlocks(content).some((block) => {
    if (block.type !== 'tool_result') return false;
    const text = joinTextBlocks(block.content);
    return (
      block.is_error ||
      FAILURE_SIGN.test(text.slice(0, SEARCHED_CHARS)) ||
      FAILURE_SIGN.test(text.slice(-SEARCHED_CHARS))
    );
  });
}

/** The newest rounds, after one message with what routing needs of the older ones: the turn's words, and its mode. */
function shorten(messages: Message[], { words, planMode }: AgentTurn, planAnnouncement = ''): Message[] {
  const from = messages.flatMap(({ role }, index) => (role === 'assistant' ? index : [])).at(-KEPT_ROUNDS);
  if (from === undefined) return messages;
  const content = [toTextBlock(words), ...(planMode ? [toReminderBlock(planAnnouncement)] : [])];
  return [markCacheable({ role: 'user', content }), ...messages.slice(from)];
}

export function createHistoryReader(
  { config, runners }: { config: Config; runners: Runners },
  userAgent: string,
  thread: RecordedThread,
): ReadRequest {
  const { session, subagent, directory } = thread;
  const headers = { 'user-agent': userAgent, 'x-tiergate-workspace': directory };
  let messages: Message[] = [];
  let lastTurn: AgentTurn | undefined;
  let rounds = 0;
  let lastSentAt = 0;
  let media = { images: false, documents: false };
  let work = NO_WORK;

  function measure(added: Message[], tokens: number): RequestSize {
    const size = measureRequest({ model: 'auto', messages: added });
    media = { images: media.images || size.images, documents: media.documents || size.documents };
    return { ...size, ...media, tokens, newTokens: Math.min(size.newTokens, tokens) };
  }

  return ({ purpose, followsCompaction, added, answer, sentAt: now }, promptTokens) => {
    if (followsCompaction) {
      messages = [];
      media = { images: false, documents: false };
    } else if (lastTurn && rounds % KEPT_ROUNDS === 0) {
      messages = shorten(messages, lastTurn, identifyAgent(headers)?.traffic.planMode?.on[0]);
    }
    const from = messages.length;
    const sent = [...messages, ...added.map((message) => markCacheable(message))];
    const hub: HubRequest = { model: 'auto', tools: TOOLS, messages: sent };
    const read = readTurn(hub, headers);
    // A request that adds nothing repeats no turn: the answer before it was cut short, and it asks for the rest.
    const kind = purpose ?? (added.length > 0 ? read.kind : 'step');
    const turn = Object.assign(read, { kind, session, subagent, directory, isHeadless: thread.isHeadless });
    const isHuman = kind === 'human';
    // Reading a command's output takes far longer than all the rest, and a success changes a route only after a failure.
    const mayHaveFailed = added.some(mayShowFailure);
    if (config.evidence.enabled && (mayHaveFailed || turn.edited || recentFailures(work, now).length > 0)) {
      const site = { root: directory, directory };
      const traffic = { messages: sent, from, headers, conversation: session, subagent, site, now };
      work = readTraffic(runners, { ...traffic, startedAt: lastSentAt, resumed: isHuman }).events.reduce(reduce, work);
    }
    messages = purpose ? sent : [...sent, markCacheable({ role: 'assistant', content: answer })];
    lastTurn = turn;
    lastSentAt = now;
    rounds++;
    const history = { messages: sent, headers, runners };
    const failingChecks = recentFailures(work, now);
    const note = failingChecks.length > 0 ? writeStateNote(work, { by: session, subagent }, isHuman, now) : undefined;
    return {
      turn,
      requirements: readRequirements({ hub, stream: true, dropped: [] }, measure(added, promptTokens)),
      failingChecks,
      repeatedCall: mayHaveFailed && kind === 'step' ? findRepeatedCall(history) : undefined,
      history,
      recovery: note?.recover ? note : undefined,
    };
  };
}
