// The models that stand in for a tier when none of its own can take a request.
import type { Model, Tier } from '../core/model.ts';
import { isClaude } from './claude-ids.ts';
import { shipped } from './shipped.ts';

function findMaker({ baseId }: Model): string | undefined {
  return isClaude(baseId) ? 'anthropic' : shipped.models[baseId]?.provider;
}

/**
 * For each model that serves some tier, its maker's model of this tier's class, as `MODEL@PROVIDER`. So a substitute
 * never brings in another provider. A maker that the tier has already is left out, since the settings chose against its
 * usual model.
 */
export function listSubstituteNames(tier: Tier, own: Model[], serving: Model[]): string[] {
  const names = serving.flatMap((model) => {
    const maker = findMaker(model);
    const id = shipped.uses[maker ?? '']?.[tier];
    return id && !own.some((other) => findMaker(other) === maker) ? [`${id}@${model.provider.name}`] : [];
  });
  return [...new Set(names)];
}
