import { getFormatName, type Model, type WireFormatName } from '../../core/model.ts';
import { chatBilling } from './chat.ts';
import type { FormatBilling } from './format.ts';
import { geminiBilling } from './gemini.ts';
import { messagesBilling } from './messages.ts';
import { responsesBilling } from './responses.ts';

const BILLING: Record<WireFormatName, FormatBilling> = {
  messages: messagesBilling,
  chat: chatBilling,
  responses: responsesBilling,
  gemini: geminiBilling,
};

export function getFormatBilling({ provider }: Model): FormatBilling {
  return BILLING[getFormatName(provider)];
}
