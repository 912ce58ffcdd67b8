// A history for a format whose roles alternate, and whose instructions come only at the start.
import { withoutAttribution } from '../../core/attribution.ts';
import {
  type Block,
  type HubRequest,
  joinTextBlocks,
  listBlockTexts,
  type Message,
  toBlocks,
  toReminderBlock,
} from '../../core/hub.ts';

/** Stands for a turn with nothing in it, which upstreams reject. */
export const PLACEHOLDER = '(no content)';
/** Follows a final assistant message, for a model that cannot continue one. */
export const CONTINUE_PREFILL = 'Continue your last message from where it stops, without repeating it.';

export function joinSystemText({ system }: HubRequest): string {
  return listBlockTexts(system).map(withoutAttribution).filter(Boolean).join('\n\n');
}

/** Joins neighbouring messages of one role. A system message becomes a reminder from the user. */
export function mergeTurns(messages: Message[]): { role: 'user' | 'assistant'; blocks: Block[] }[] {
  const turns: ReturnType<typeof mergeTurns> = [];
  for (const message of messages) {
    const role = message.role === 'assistant' ? 'assistant' : 'user';
    const notice = message.role === 'system' ? joinTextBlocks(message.content) : undefined;
    if (notice === '') continue;
    if (turns.at(-1)?.role !== role) turns.push({ role, blocks: [] });
    for (const block of notice ? [toReminderBlock(notice)] : toBlocks(message.content))
      turns.at(-1)?.blocks.push(block);
  }
  return turns;
}
