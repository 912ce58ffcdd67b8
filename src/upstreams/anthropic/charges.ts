// Who is billed for what, when one reply covers several calls: rounds of tools, advisors, compactions and fallbacks.
import type { HubUsage } from '../../core/hub.ts';
import type { Charge } from '../../core/record.ts';
import { toRecordUsage } from '../../core/reply.ts';
import { isObject } from '../../lib/json.ts';

/** A refusal after which the provider fell back to another model by itself. */
export interface ServerFallback {
  from?: string;
  category: string | null;
}

export function readServerFallback(block: object): ServerFallback {
  const { from, trigger } = block as { from?: unknown; trigger?: unknown };
  return {
    from: isObject(from) && typeof from.model === 'string' ? from.model : undefined,
    category: isObject(trigger) && typeof trigger.category === 'string' ? trigger.category : null,
  };
}

/** Why a model refused. Undefined if that is ambiguous, and its call is then charged. */
function findRefusal(serverFallbacks: ServerFallback[], model: string | undefined): Charge['earlyRefusal'] {
  const named = serverFallbacks.filter(({ from }) => model && from === model);
  const [category, ...others] = new Set((named.length > 0 ? named : serverFallbacks).map((each) => each.category));
  return category === undefined || others.length > 0 ? undefined : { category };
}

/** `lastRefusal` is set if the reply itself is a refusal with no output. */
export function listCharges(
  usage: HubUsage,
  model: string | undefined,
  serverFallbacks: ServerFallback[],
  lastRefusal: Charge['earlyRefusal'],
): Charge[] {
  const steps = Array.isArray(usage.iterations) ? usage.iterations.filter(Boolean) : [];
  if (steps.length === 0) return [{ model, usage: toRecordUsage(usage), earlyRefusal: lastRefusal }];
  // The top-level figures cover only the model that answered.
  const last = steps.findLast(({ type }) => type === 'message' || type === 'fallback_message');
  const modelsWithOutput = new Set<string | undefined>();
  return steps.map((step) => {
    const stepModel = step.model ?? undefined;
    const isOwnCall = step.type === 'message';
    const refused = isOwnCall && !step.output_tokens && !modelsWithOutput.has(stepModel);
    if (isOwnCall && step.output_tokens) modelsWithOutput.add(stepModel);
    const refusal = refused ? findRefusal(serverFallbacks, stepModel) : undefined;
    return {
      model: stepModel ?? model,
      usage: toRecordUsage(step),
      earlyRefusal: step === last ? lastRefusal : refusal,
    };
  });
}
