// The reply when no provider can be used: it says where the request would have gone.
import { type HubReply, toTextBlock } from '../core/hub.ts';
import { createEmptyReply, toReplyEvents } from '../core/reply.ts';
import { newId } from '../lib/hash.ts';
import { explainDecision } from '../routing/router.ts';
import { buildReplyHeaders } from './headers.ts';
import { saveRecord } from './request-record.ts';
import type { RoutedRequest } from './route-request.ts';
import type { Services } from './services.ts';

export async function sendPreview(services: Services, request: RoutedRequest): Promise<void> {
  const { call, conversation, decision, record } = request;
  const { primary } = decision.plan;
  const { rule, skill, tier, model, confidence, reasons, nextSkills } = explainDecision(decision);
  const text = [
    'tiergate is in preview mode: no model was called, and nothing was spent.',
    `This request would have gone to ${model} (tier ${tier}, rule ${rule}, skill ${skill ?? 'none'}).`,
    `To get real answers, set the key in ${primary.provider.apiKeyEnv} and restart tiergate.`,
  ].join('\n');
  const reply: HubReply = {
    ...createEmptyReply(newId('msg'), model),
    content: [toTextBlock(text)],
    stop_reason: 'end_turn',
  };
  await saveRecord(services, record, 'preview');
  await conversation.saveValues(call.toStore?.(reply) ?? []);

  // A Chat reply carries these fields beside the answer.
  const routing = { selectedSkill: skill, tier, model, confidence, reasons, nextSkills };
  const writer = request.createWriter(call, { previewMode: true, fableEnriched: true, routing });
  writer.headers = buildReplyHeaders(record, primary);
  writer.finish([{ events: toReplyEvents(reply) }], reply);
}
