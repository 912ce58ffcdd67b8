// The effort of one attempt, and the form in which it is sent.
import type { Model } from '../core/model.ts';
import type { Prompt } from '../core/prompt.ts';
import { withFields } from '../lib/objects.ts';
import { getUpstream } from '../upstreams/registry.ts';
import type { CallOptions } from '../upstreams/upstream.ts';
import type { RoutedRequest } from './route-request.ts';

type AttemptEffort = Pick<CallOptions, 'effort' | 'effortMessages'> & { prompt: Prompt; notes: string[] };

/** A new effort message is stored before this returns. */
export async function prepareEffort(
  { conversation, decision: { plan } }: RoutedRequest,
  prompt: Prompt,
  model: Model,
): Promise<AttemptEffort> {
  const { acceptsEffortMessages } = getUpstream(model).format;
  const wanted = plan.chooseEffort(model);
  if (acceptsEffortMessages?.(prompt, model, wanted) && !conversation.hasRejectedEffortMessages(model.id)) {
    const { hub, ...planned } = await conversation.withEffortMessages(prompt, model, wanted);
    const notes = wanted && planned.effort !== wanted ? [`effort stays ${planned.effort} until the next input`] : [];
    return withFields(planned, { prompt: { ...prompt, hub }, notes });
  }

  const effort = plan.chooseEffort(model, { perMessage: false });
  if (!acceptsEffortMessages) return { prompt, effort, notes: [] };
  const hub = conversation.withoutEffortMessages(prompt.hub);
  // The client's own effort messages were meant for the model that it named, and another may reject them.
  const isUnfit = !model.effortMessages && hub.model !== model.id;
  const hoistEffort =
    prompt.hoistEffort || (isUnfit && hub.messages.some(({ output_config }) => output_config?.effort));
  return { prompt: { ...prompt, hub, hoistEffort }, effort, notes: [] };
}
