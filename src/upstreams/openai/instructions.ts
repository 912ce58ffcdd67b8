import type { ChatMessage } from '../../core/chat.ts';
import { getChatQuirks, type Model } from '../../core/model.ts';
import type { DecodedRequest } from '../../core/prompt.ts';
import { writeJson } from '../../lib/exact-json.ts';
import {
  answerWith,
  forcedToolInstructions,
  JSON_OBJECT_INSTRUCTION,
  restrictionInstructions,
} from '../shared/instructions.ts';
import { readMessageText, withText } from './patch.ts';

export function emulationInstructions(request: DecodedRequest, model: Model): string[] {
  const { hub, chat, wantsJson } = request;
  const { jsonMode } = getChatQuirks(model);
  const lines = [...forcedToolInstructions(request, model), ...restrictionInstructions(request)];
  const schema = hub.output_config?.format?.schema;
  if (schema && jsonMode !== 'schema') lines.push(`${answerWith('JSON that fits this schema')}: ${writeJson(schema)}`);
  // Providers reject JSON mode with a 400 unless the prompt contains the word "JSON".
  const saysJson = () => chat?.body.messages.some((message) => /json/i.test(readMessageText(message)));
  if (wantsJson && (jsonMode === 'none' || !saysJson())) lines.push(JSON_OBJECT_INSTRUCTION);
  return lines;
}

/**
 * Adds the lines that are missing. The hub form has them unless this model is an unplanned fallback. A Chat client's
 * own messages never do.
 */
export function withInstructions(messages: ChatMessage[], lines: string[]): ChatMessage[] {
  const at = messages.findLastIndex(({ role }) => role === 'user' || role === 'tool');
  const newest = messages[at];
  const missing = lines.filter((line) => !newest || !readMessageText(newest).includes(line)).join('\n');
  if (!missing) return messages;
  if (newest?.role === 'user') return messages.with(at, withText(newest, missing));
  return [...messages, { role: 'user', content: missing }];
}
