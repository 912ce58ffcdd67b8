import { type HubReply, toTextBlock } from '../core/hub.ts';
import type { Model } from '../core/model.ts';
import type { RouteExplanation } from '../core/public-api.ts';
import { createEmptyReply } from '../core/reply.ts';
import { newId } from '../lib/hash.ts';
import type { JsonObject } from '../lib/json.ts';

/** The answer when no provider can be used, and the fields that a Chat reply carries beside it. */
export function buildPreviewReply(
  route: RouteExplanation,
  { provider }: Model,
): { reply: HubReply; extra: JsonObject } {
  const { skill, tier, model, confidence, reasons, nextSkills } = route;
  const text = [
    'tiergate is in preview mode: no model was called, and nothing was spent.',
    `This request would have gone to ${model} (tier ${tier}, rule ${route.rule}, skill ${skill ?? 'none'}).`,
    `To get real answers, set the key in ${provider.apiKeyEnv} and restart tiergate.`,
  ].join('\n');
  return {
    reply: { ...createEmptyReply(newId('msg'), model), content: [toTextBlock(text)], stop_reason: 'end_turn' },
    extra: {
      previewMode: true,
      fableEnriched: true,
      routing: { selectedSkill: skill, tier, model, confidence, reasons, nextSkills },
    },
  };
}
