// Routes a thread's next step with the proxy's own stages, given a request that is rebuilt from the thread's history.
import { isDeepStrictEqual } from 'node:util';
import type { ThreadUpdate } from '../agents/shared/helper-protocol.ts';
import { type HubRequest, type Message, toBlocks, toTextBlock } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import { chooseContract } from '../gateway/build-prompt.ts';
import { type RequestToRecord, readContext } from '../gateway/read-request.ts';
import { routeRequest } from '../gateway/route-request.ts';
import type { Services } from '../gateway/services.ts';
import { newOrderedId } from '../lib/hash.ts';
import { markCacheable } from '../lib/memoize.ts';
import { startTimeline } from '../monitoring/timeline.ts';
import { limitByWindows } from '../routing/usage-windows.ts';
import { type CallHost, callJudge } from './host-calls.ts';
import { explainExcluded, type RoutingSession } from './session.ts';
import type { RoutedStep, ThreadState } from './types.ts';

/** About what an agent's system prompt and tools take, until a reply has said. */
const USUAL_UNSEEN_TOKENS = 15_000;
/** The agent's tools are not shown to a plugin. A request with none at all would count as a one-off. */
const TOOLS = [{ name: 'tool', input_schema: { type: 'object' } }];

export async function updateThread(
  { threads, payer }: RoutingSession,
  { kept, added, windows, ...update }: ThreadUpdate,
): Promise<ThreadState> {
  const thread = threads.get(update.thread) ?? {
    ...update,
    messages: [],
    given: [],
    unseenTokens: USUAL_UNSEEN_TOKENS,
  };
  threads.set(update.thread, thread);
  // Before a step, the agent may not have said yet which model and effort it will ask for. The last ones then apply.
  const { model, pickedBy } = update.model ? update : thread;
  const facts = { ...update, model, pickedBy: update.pickedBy ?? pickedBy, effort: update.effort ?? thread.effort };
  const hasSameHistory = kept === thread.messages.length && added.length === 0;
  if (!hasSameHistory || windows.length > 0 || !isDeepStrictEqual({ ...thread, ...facts }, thread)) {
    thread.prepared = undefined;
  }
  Object.assign(thread, facts, {
    messages: [...thread.messages.slice(0, kept), ...added.map((message) => markCacheable(message))],
  });
  await payer.noteWindows(windows, false);
  return thread;
}

/** The agent marks a model's long-context form with a suffix. */
export function toModelId(name: string): string {
  return name.replace(/\[\w+\]$/, '');
}

export function findAgentModel({ services }: RoutingSession, { model = '' }: ThreadState): Model | undefined {
  const { catalogue } = services.config;
  const id = toModelId(model);
  return catalogue.models.get(id) ?? catalogue.unlisted(id);
}

/** The agent's own model, unless that is Fable for a subagent and the person did not pick it. */
export function findPermittedAgentModel(session: RoutingSession, thread: ThreadState): Model | undefined {
  const model = findAgentModel(session, thread);
  return thread.isSubagent && thread.pickedBy !== 'person' && model?.tier === 'fable' ? undefined : model;
}

/** As the agent will send it: joined to what has no answer yet, such as a command or an interrupted message. */
function withPrompt(messages: Message[], text: string): Message[] {
  const last = messages.at(-1);
  const unanswered = last?.role === 'user' ? toBlocks(last.content) : undefined;
  const typed: Message = { role: 'user', content: [...(unanswered ?? []), toTextBlock(text)] };
  return [...(unanswered ? messages.slice(0, -1) : messages), typed];
}

/** `prompt` is a message of the person's that is not in the history yet. */
export async function routeThread(
  session: RoutingSession,
  thread: ThreadState,
  callHost: CallHost,
  prompt?: { text: string; planMode: boolean },
): Promise<RoutedStep> {
  const { config, clock, judge, router } = session.services;
  const limits = limitByWindows(config, session.payer.getWindows(), clock.now());
  const services: Services = {
    ...session.services,
    router: limits.profile ? session.routers.memo(limits.profile) : router,
    // A turn is routed when it is prepared and again when it starts, and must not wait twice for a judge that is down.
    judge(request) {
      if (thread.judged?.question !== request.question) {
        thread.judged = {
          question: request.question,
          verdict: judge({ ...request, call: callJudge(session, callHost) }),
        };
      }
      return thread.judged.verdict;
    },
  };
  const hub: HubRequest = {
    model: (thread.pickedBy && findPermittedAgentModel(session, thread)?.id) || 'auto',
    system: thread.system,
    tools: TOOLS,
    messages: prompt ? withPrompt(thread.messages, prompt.text) : thread.messages,
    output_config: { effort: thread.effort },
  };
  const request: RequestToRecord = {
    timeline: startTimeline(newOrderedId('req')),
    startedMs: performance.now(),
    dialect: { name: 'messages' },
    headers: thread.headers,
    call: { hub, stream: true, dropped: [] },
    isAgentWork: true,
    isPinnedByAgent: thread.pickedBy === 'agent',
    explainAvoided: ({ id, tier }) =>
      explainExcluded(session, id) ??
      (tier === 'fable' && limits.withoutFable ? 'would use up the usage window' : undefined),
  };
  const read = await readContext(services, request);
  const context = {
    ...read,
    turn: { ...read.turn, planMode: prompt?.planMode ?? read.turn.planMode },
    size: { ...read.size, tokens: read.size.tokens + thread.unseenTokens },
  };
  const decision = await routeRequest(services, request, context);
  const routed = { ...request, ...context, decision, windowReason: limits.reason };
  const contracts = thread.pickedBy === 'person' ? undefined : await compileContracts(services, routed);
  return { ...routed, contracts, texts: contracts ? listNewTexts(hub.messages, contracts) : [] };
}

export function hasText(messages: Message[], text: string): boolean {
  return messages.some(({ content }) =>
    toBlocks(content).some((block) => block.type === 'text' && block.text.includes(text)),
  );
}

async function compileContracts(services: Services, step: Omit<RoutedStep, 'texts'>): Promise<Prompt['contracts']> {
  const wanted = { contract: chooseContract(services, step) };
  const options = { hoistEffort: false, storeThinking: false };
  return (await step.conversation.compile(services.router.skills, wanted, options)).contracts;
}

/** What the proxy would add to this request, unless it is in the agent's own history already. */
function listNewTexts(messages: Message[], contracts: Prompt['contracts']): string[] {
  const lastAnswer = messages.findLastIndex(({ role }) => role === 'assistant');
  const inNewMessages = [...contracts.messages]
    .filter(([index]) => index > lastAnswer)
    .map(([, text]) => text)
    .filter((text) => !hasText(messages.slice(lastAnswer + 1), text));
  // The proxy keeps the first contract in the system prompt. Here it is in the history, which a compaction replaces.
  const first = contracts.system;
  return first && !hasText(messages, first) ? [first, ...inNewMessages] : inNewMessages;
}
