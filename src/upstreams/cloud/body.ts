import type { Model } from '../../core/model.ts';

const OLDER_VERSION = '2023-06-01';

/** Bedrock and Vertex take the API version in the body, and each has a name of its own for the older one. */
export function toBodyVersion(asked: string | undefined, { baseId, provider }: Model, olderName: string): string {
  return !asked || asked === OLDER_VERSION || provider.cloud?.features.olderModels.includes(baseId) ? olderName : asked;
}
