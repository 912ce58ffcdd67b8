// One call to the adviser's model. Anything but a complete answer from the requested model is an error.
import type Anthropic from '@anthropic-ai/sdk';
import { isTier, type Model } from '../core/model.ts';
import { describeRefusal } from '../core/reply.ts';
import { getErrorMessage } from '../lib/errors.ts';
import { isObject, parseObject } from '../lib/json.ts';
import { createInterruptedError, type WorkflowContext, WorkflowError } from './context.ts';
import { COST_HEADER, MODEL_HEADER } from './remote-sender.ts';

const LOGIN_HINT =
  ' To use a subscription instead, run `tiergate install claude --route`, and ask from a new session of Claude Code.';

/** `name` is a tier, or a model's id. */
export function requireModel({ services: { config }, usesLogin }: WorkflowContext, name: string): Model {
  const model = isTier(name) ? config.catalogue.tiers[name] : config.catalogue.models.get(name);
  if (model && (model.provider.usable || config.runProxy || usesLogin)) return model;
  const [subject, section] = isTier(name) ? [`The ${name} tier`, 'tiers'] : [`The model ${name}`, 'models'];
  const fix = model ? `${model.provider.apiKeyEnv} is not set` : `${section}.${name} is not in the settings`;
  const hint = model && usesLogin === false && !config.catalogue.tiers.fable?.provider.usable ? LOGIN_HINT : '';
  throw new WorkflowError('no-key', `${subject} cannot be asked, because ${fix}. Set it and try again.${hint}`);
}

/** A provider may answer with the dated release of the requested id, such as `NAME-20260101`. */
function isSameModel(answered: string, asked: string): boolean {
  return answered.startsWith(asked) && /^(-\d{8}|-\d{4}-\d\d-\d\d)?$/.test(answered.slice(asked.length));
}

function createCallError(cause: string): WorkflowError {
  return new WorkflowError('upstream', `The call failed, so there is no verdict: ${cause}`);
}

async function readReply(response: Response): Promise<Anthropic.Message> {
  const text = await response.text();
  if (response.ok) return JSON.parse(text) as Anthropic.Message;
  const { error } = parseObject(text) ?? {};
  const message = isObject(error) && typeof error.message === 'string' ? error.message : `${response.status} ${text}`;
  throw response.status === 402 ? new WorkflowError('budget', message) : createCallError(message);
}

/** Another host may answer for a model, and each has its own name for it. */
function listNames({ services: { config } }: WorkflowContext, id: string): string[] {
  const { models } = config.catalogue;
  const hosts = [...models.values()].filter(({ baseId }) => baseId === models.get(id)?.baseId);
  return [id, ...hosts.flatMap((host) => [host.id, host.baseId, host.sentId])];
}

function checkReply(context: WorkflowContext, reply: Anthropic.Message, id: string): void {
  const types: string[] = reply.content.map(({ type }) => type);
  if (!listNames(context, id).some((name) => isSameModel(reply.model, name)) || types.includes('fallback')) {
    const other = types.includes('fallback') ? "The provider's fallback model" : reply.model;
    throw new WorkflowError('substituted', `${other} answered in place of ${id}, so its verdict does not count.`);
  }
  if (reply.stop_reason === 'refusal') {
    const explanation = describeRefusal({ stop_reason: 'refusal', stop_details: reply.stop_details });
    throw new WorkflowError('refused', `${id} refused, so there is no verdict. Ask a person. ${explanation}`);
  }
  if (reply.stop_reason !== 'end_turn' && reply.stop_reason !== 'tool_use') {
    const fix = 'If the budget lowered its output limit, `tiergate log --json` says so.';
    throw new WorkflowError('limit', `The answer of ${id} was cut short (${reply.stop_reason}). ${fix}`);
  }
}

export function createModelCaller(
  context: WorkflowContext,
  model: Model,
  { stage, conversation }: { stage: string; conversation: string },
) {
  const { workspace, signal } = context;
  const headers = {
    'x-tiergate-conversation': conversation,
    'x-tiergate-workspace': workspace,
    'x-tiergate-skill': 'none',
    'x-tiergate-fallback': 'off',
  };
  const send = context.sender({ stage, headers, signal });

  function fail(error: unknown): never {
    if (signal.aborted) throw createInterruptedError();
    throw error instanceof WorkflowError ? error : createCallError(getErrorMessage(error));
  }

  return async (request: Anthropic.MessageCreateParamsNonStreaming) => {
    if (signal.aborted) throw createInterruptedError();
    const response = await send(JSON.stringify(request)).catch(fail);
    const reply = await readReply(response).catch(fail);
    if (signal.aborted) throw createInterruptedError();
    // A routing helper chooses Opus where the plan has no Fable left to give. The report names the model either way.
    checkReply(context, reply, (context.usesLogin && response.headers.get(MODEL_HEADER)) || model.id);
    return { reply, costUsd: Number(response.headers.get(COST_HEADER)) };
  };
}
