// Whether a model can take a request. What depends on the wire format is asked of the model's upstream.
import { hasServerContext, type Model } from '../core/model.ts';
import type { DecodedRequest } from '../core/prompt.ts';
import { measureRequestClosely, type RequestSize } from '../core/request-size.ts';

/** Each reason reads on from the model's name, as in "does not take images". */
export interface Requirements {
  size: RequestSize;
  /** Why the model cannot take it at all: content would be lost, or the answer would not be what was asked for. */
  findUnsupported(model: Model): string | undefined;
  /** Why another model would be better. If there is none, the request is still sent, and the upstream decides. */
  findDegraded(model: Model): string | undefined;
}

/** What routing asks of an upstream. */
export interface UpstreamLimits {
  /** Why the request cannot be sent to this upstream at all. */
  findUnsupported(request: DecodedRequest, model: Model): string | undefined;
  /** Why the request would lose a feature there. */
  findDegraded(request: DecodedRequest, size: RequestSize, model: Model): string | undefined;
  /** How many tokens of the context the output limit takes up. */
  countReservedOutput(request: DecodedRequest, model: Model): number;
}

/** `getLimits` may be left out for a request of plain text, which every upstream takes. */
export function readRequirements(
  request: DecodedRequest,
  size: RequestSize,
  getLimits?: (model: Model) => UpstreamLimits,
): Requirements {
  const { hub, native, untranslatable } = request;
  return {
    size,
    findUnsupported(model) {
      if (untranslatable && model.provider.api !== native) return `cannot take ${untranslatable}`;
      if (size.images && !model.images) return 'does not take images';
      if (size.documents && !model.documents) return 'does not take PDF documents';
      if (hub.tools?.length && !model.tools) return 'does not take tools';
      return getLimits?.(model).findUnsupported(request, model);
    },
    findDegraded(model) {
      const limits = getLimits?.(model);
      const { tokens } = hasServerContext(model.provider) ? measureRequestClosely(hub) : size;
      const output = limits?.countReservedOutput(request, model) ?? 0;
      if (tokens + output > model.context) return `has a context of only ${model.context} tokens`;
      return limits?.findDegraded(request, size, model);
    },
  };
}

export function withAvoidedModels(
  requirements: Requirements,
  explainAvoided: (model: Model) => string | undefined,
): Requirements {
  return { ...requirements, findDegraded: (model) => explainAvoided(model) ?? requirements.findDegraded(model) };
}
