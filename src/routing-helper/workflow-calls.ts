// A call of `plan`, `review` or `consult`, which the agent makes with its own login. The workflow itself runs in its own
// process, and checks the reply as it would check the gateway's.
import type { HostCall, HostCallResult } from '../agents/shared/helper-protocol.ts';
import { type Block, type HubReply, type HubRequest, type Message, toBlocks } from '../core/hub.ts';
import { type Effort, isTier, type Model } from '../core/model.ts';
import type { Nanos } from '../core/money.ts';
import type { RequestRecord } from '../core/record.ts';
import { RequestError } from '../lib/errors.ts';
import { newId } from '../lib/hash.ts';
import { limitByWindows } from '../routing/usage-windows.ts';
import { callAndRecord, isDenial, openCallRecord, probeModel } from './host-calls.ts';
import { toModelId } from './route.ts';
import { explainExcluded, type RoutingSession } from './session.ts';

/** Asks for a call outside any request of the plugin's. Once `signal` fires, it resolves with no reply. */
export type CallInBackground = (call: HostCall, signal: AbortSignal) => Promise<HostCallResult>;

const CALL_TIMEOUT_MS = 30 * 60_000;

/** Opus stands in where the plan has no Fable left to give. Neither an outage nor a refusal changes the model. */
function chooseModel(session: RoutingSession, name: string): { model: Model; reasons: string[] } {
  const { config, clock } = session.services;
  const { tiers } = config.catalogue;
  const model = isTier(name) ? tiers[name] : undefined;
  if (!model) throw new RequestError(400, `${name} is not a tier that the agent can call.`);
  if (name !== 'fable' || !tiers.opus) return { model, reasons: [] };
  const limits = limitByWindows(config, session.payer.getWindows(), clock.now());
  const exclusion = !session.excluded.get(model.id)?.isOutage && explainExcluded(session, model.id);
  const reason = exclusion ? `${model.id} ${exclusion}, so Opus decides` : limits.withoutFable && limits.reason;
  return reason ? { model: tiers.opus, reasons: [reason] } : { model, reasons: [] };
}

/**
 * Thinking is bound to all that came before it, which includes a system prompt of the agent's own. An earlier turn may
 * have been made with an API key or by another version of the agent, so only the current turn's thinking is sent.
 */
function toHostMessages(messages: Message[]): Message[] {
  const isThinking = ({ type }: Block) => type === 'thinking' || type === 'redacted_thinking';
  const turnStart = messages.findLastIndex(
    ({ role, content }) => role === 'user' && !toBlocks(content).some(({ type }) => type === 'tool_result'),
  );
  return messages.map(({ role, content }, index) => {
    const blocks = toBlocks(content).filter((block) => index > turnStart || !isThinking(block));
    const last = blocks.at(-1);
    // The earlier of the two markers is where the call before this one left its cache.
    const isMarked = role === 'user' && index >= messages.length - 3 && last;
    return { role, content: isMarked ? blocks.with(-1, { ...last, cache_control: { type: 'ephemeral' } }) : blocks };
  });
}

function toHostCall({ system = '', messages, tools, max_tokens, output_config }: HubRequest, model: Model) {
  return {
    model,
    system: String(system),
    prompt: toHostMessages(messages),
    tools: tools?.map(({ name, description = '', input_schema = {} }) => ({
      name,
      description,
      inputSchema: input_schema,
    })),
    schema: output_config?.format?.schema,
    effort: output_config?.effort as Effort | undefined,
    thinking: model.tier !== 'cheap',
    maxTokens: Math.min(max_tokens ?? Infinity, model.maxOutput),
    timeoutMs: CALL_TIMEOUT_MS,
  };
}

/** The agent does not pass on why a reply ended, so that is inferred. An answer that is cut short is no valid JSON. */
function toReply({ content = [], model = '', usage }: HostCallResult, maxTokens: number): HubReply {
  const hasCall = content.some(({ type }) => type === 'tool_use');
  const ending = hasCall ? 'tool_use' : content.length > 0 ? 'end_turn' : 'refusal';
  return {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model: toModelId(model),
    content,
    stop_reason: ending === 'refusal' && usage.output >= maxTokens ? 'max_tokens' : ending,
    stop_sequence: null,
    usage: {
      input_tokens: usage.input,
      output_tokens: usage.output,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite5m + usage.cacheWrite1h,
      cache_creation: { ephemeral_1h_input_tokens: usage.cacheWrite1h },
    },
  };
}

/** Throws a RequestError if a cap is spent, or if no model replies. */
export async function answerWorkflow(
  session: RoutingSession,
  callInBackground: CallInBackground,
  request: HubRequest,
  caller: Pick<RequestRecord, 'stage' | 'conversation' | 'workspace'>,
  signal: AbortSignal,
): Promise<{ reply: HubReply; model: Model; cost: Nanos }> {
  const { budget, store } = session.services;
  const callHost = (call: HostCall) => callInBackground(call, signal);
  const { model, reasons } = chooseModel(session, request.model);
  const origin = { ...caller, rule: 'pinned', agent: null, reasons };
  const spent = session.payer.isBilled() && (await budget.findSpentCap(origin, model.tier ?? null));
  if (spent) {
    await store.saveRequest({ ...openCallRecord(session, origin), outcome: 'blocked', stoppedBy: spent.cap.title });
    throw new RequestError(402, spent.message);
  }

  const call = toHostCall(request, model);
  const { result, outcome, cost } = await callAndRecord(session, callHost, call, origin);
  if (outcome === 'ok' || outcome === 'refused') return { reply: toReply(result, call.maxTokens), model, cost };
  const { status } = result;
  // A call can be turned down for its own size or content, so a small one shows whether the model is at fault.
  if (status && (isDenial(status) || status === 429)) await probeModel(session, callHost, model, origin);
  if (request.model === model.tier && chooseModel(session, request.model).model !== model) {
    return answerWorkflow(session, callInBackground, request, caller, signal);
  }
  const cause = explainExcluded(session, model.id) ?? (status ? `answered with status ${status}` : 'did not answer');
  throw new RequestError(502, `${model.id} ${cause}. The agent made the call with its own login.`);
}
