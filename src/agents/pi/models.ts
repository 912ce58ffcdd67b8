// pi's models: the one that stands for routing, the one that it would have used, and the helper's small calls.
import { NO_USAGE } from '../../core/record.ts';
import type { HostCall, HostCallResult } from '../shared/helper-protocol.ts';
import type { PiApi, PiContext, PiModel } from './api.ts';
import { readText, readUsage } from './messages.ts';

/** Under this provider, only someone with Anthropic's credentials is offered it. `auto` would hide the proxy's model. */
export const ROUTED_MODEL = { provider: 'anthropic', id: 'tiergate' };
const PICKING_FLAG = /^--models?(?:=|$)/;

export function isAnthropic(model: PiModel | undefined): model is PiModel {
  return model?.provider === ROUTED_MODEL.provider;
}

export function isRouted(model: PiModel | undefined): boolean {
  return isAnthropic(model) && model.id === ROUTED_MODEL.id;
}

export function listModels({ modelRegistry }: PiContext): PiModel[] {
  return modelRegistry.getAll().filter((model) => isAnthropic(model) && model.api !== 'pi-virtual');
}

export function findModel(context: PiContext, id: string | undefined): PiModel | undefined {
  return listModels(context).find((model) => model.id === id);
}

/** The model that the session had before it was routed. One that never had another gets the newest Opus, as pi does. */
export function findOwnModel(context: PiContext): PiModel | undefined {
  const earlier = context.sessionManager
    .getBranch()
    .findLast(({ provider, modelId }) => provider === ROUTED_MODEL.provider && modelId !== ROUTED_MODEL.id);
  const newestFirst = listModels(context).sort((a, b) => b.id.localeCompare(a.id, 'en', { numeric: true }));
  return findModel(context, earlier?.modelId) ?? newestFirst.find(({ id }) => id.includes('opus')) ?? newestFirst[0];
}

/** Selects routing for a new session that is on its default model, if that is Anthropic's. No setting is changed. */
export async function selectRouting(pi: PiApi, context: PiContext): Promise<void> {
  const { model, modelRegistry, sessionManager } = context;
  const routed = modelRegistry.find(ROUTED_MODEL.provider, ROUTED_MODEL.id);
  if (!routed || !isAnthropic(model) || !findModel(context, model.id)) return;
  const { defaultModel = model.id } = pi.getSettings();
  const isPicked = model.id !== defaultModel || process.argv.some((word) => PICKING_FLAG.test(word));
  if (isPicked || sessionManager.getBranch().some(({ type }) => type === 'message')) return;
  // A change of model resets the level.
  const level = pi.getThinkingLevel();
  await pi.setModel(routed);
  pi.setThinkingLevel(level);
}

export async function callModel(context: PiContext, call: HostCall): Promise<HostCallResult> {
  const { system, prompt, schema, maxTokens, timeoutMs } = call;
  const onPayload = (payload: { output_config?: object }) =>
    schema && { ...payload, output_config: { ...payload.output_config, format: { type: 'json_schema', schema } } };
  try {
    const model = findModel(context, call.model);
    if (!model) return { status: 404, usage: NO_USAGE };
    const request = { systemPrompt: system, messages: [{ role: 'user', content: prompt, timestamp: Date.now() }] };
    const signal = AbortSignal.timeout(timeoutMs);
    const options = { maxTokens, onPayload, signal, maxRetries: 0, cacheRetention: 'none' };
    const reply = await context.modelRegistry.streamSimple(model, request, options).result();
    const usage = readUsage(reply);
    if (reply.stopReason !== 'error' && reply.stopReason !== 'aborted') return { text: readText(reply), usage };
    // pi reports a status only at the start of its message.
    return { status: Number(/^\d{3}\b/.exec(reply.errorMessage ?? '')?.[0]) || undefined, usage };
  } catch {
    return { usage: NO_USAGE };
  }
}
