// Translates pi's messages for the routing helper, and the helper's texts for pi.
import { type Block, type Message, toReminderBlock, toTextBlock } from '../../core/hub.ts';
import type { Usage } from '../../core/record.ts';
import type { AttemptReport } from '../shared/helper-protocol.ts';
import { toReminder } from '../shared/plugin.ts';
import type { PiAnswer, PiContent, PiMessage } from './api.ts';
import { SUMMARY_OPENINGS } from './traffic.ts';

export const toCustomMessage = (text: string) => ({
  customType: 'tiergate',
  content: toReminder(text),
  display: false,
});

function toContent(content: string | PiContent[]): Block[] {
  if (typeof content === 'string') return [toTextBlock(content)];
  return content.flatMap((part): Block[] => {
    if (part.type === 'text') return [toTextBlock(part.text)];
    if (part.type === 'toolCall') return [{ type: 'tool_use', id: part.id, name: part.name, input: part.arguments }];
    // Routing counts an image as the same number of tokens whatever its bytes.
    if (part.type === 'image')
      return [{ type: 'image', source: { type: 'base64', media_type: part.mimeType, data: '' } }];
    return [];
  });
}

function listBlocks(message: PiMessage): Block[] {
  switch (message.role) {
    case 'user':
    case 'custom':
      return toContent(message.content);
    case 'assistant': {
      // The calls of an answer that broke off were never run.
      const isWhole = message.stopReason !== 'error' && message.stopReason !== 'aborted';
      const blocks = toContent(message.content).filter(({ type }) => isWhole || type === 'text');
      return blocks.length > 0 ? blocks : [toTextBlock('')];
    }
    case 'toolResult': {
      const { toolCallId, content, isError } = message;
      return [{ type: 'tool_result', tool_use_id: toolCallId, content: toContent(content), is_error: isError }];
    }
    case 'bashExecution':
      return message.excludeFromContext ? [] : [toReminderBlock(`${message.command}\n${message.output}`)];
    case 'compactionSummary':
    case 'branchSummary':
      return [toTextBlock(`${SUMMARY_OPENINGS[message.role]}\n${message.summary}`)];
    default:
      return [];
  }
}

/** All that stands between two answers becomes one message. */
export function toHistory(messages: PiMessage[]): Message[] {
  const history: (Message & { content: Block[] })[] = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const content = listBlocks(message);
    const last = history.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) history.push({ role, content });
  }
  return history;
}

export function readUsage({ usage: { input, output, cacheRead, cacheWrite, cacheWrite1h = 0 } }: PiAnswer): Usage {
  return { input, output, cacheRead, cacheWrite5m: cacheWrite - cacheWrite1h, cacheWrite1h };
}

export function readText({ content }: PiAnswer): string {
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

function readOutcome({ stopReason, rawStopReason }: PiAnswer): AttemptReport['outcome'] {
  if (stopReason === 'aborted') return 'aborted';
  if (stopReason !== 'error') return 'ok';
  return rawStopReason === 'refusal' ? 'refused' : 'failed';
}

export function toReport(message: PiAnswer): AttemptReport {
  const outcome = readOutcome(message);
  const callIds = message.content.flatMap((part) => (part.type === 'toolCall' ? [part.id] : []));
  const written = message.content.map((part) =>
    part.type === 'toolCall' ? JSON.stringify(part.arguments) : part.type === 'thinking' ? part.thinking : '',
  );
  const text = readText(message);
  const outputChars = text.length + written.join('').length;
  // The output of an answer that broke off has not been counted.
  const isCounted = outcome === 'ok' || outcome === 'refused';
  return {
    outcome,
    usage: isCounted ? readUsage(message) : undefined,
    // pi runs nothing of an answer that ends in an error, and can take it out of the history.
    isCommitted: outcome === 'ok' || (outcome === 'aborted' && outputChars > 0),
    answer: { text, callIds, outputChars },
    windows: [],
  };
}
