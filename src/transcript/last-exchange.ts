// What was said just before a person's newest message, which a follow-up cannot be understood without.
import { joinTextBlocks, type Message } from '../core/hub.ts';
import { parseUserMessage, readHumanText } from './user-message.ts';

/** Either is empty if the history does not have it. */
export interface LastExchange {
  /** What the person typed in their previous turn. */
  previousWords: string;
  /** The last text that the model wrote after that. */
  lastAnswer: string;
}

export function readLastExchange(messages: Message[]): LastExchange {
  const newest = messages.findLastIndex((message) => parseUserMessage(message).words);
  let lastAnswer = '';
  for (const message of messages.slice(0, Math.max(0, newest)).reverse()) {
    if (message.role === 'assistant') lastAnswer ||= joinTextBlocks(message.content).trim();
    const previousWords = readHumanText(message);
    if (previousWords) return { previousWords, lastAnswer };
  }
  return { previousWords: '', lastAnswer };
}
