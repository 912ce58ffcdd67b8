import { ensure } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { blocksOf } from './fields.ts';

const isHostedResult = (block: Json): boolean => Boolean(block?.type.endsWith('_tool_result'));
export const isHostedBlock = (block: Json): boolean => block?.type === 'server_tool_use' || isHostedResult(block);

/** A hosted call without a result runs at the start of the next reply, provided that only tool results come between. */
export function checkHostedCalls({ messages, tools = [] }: Json): void {
  const pending = new Map<string, { name: string; at: number }>();
  const lastUser = messages.findLastIndex(({ role }: Json) => role === 'user');
  const unanswered = (id: string, { name, at }: Json) =>
    `messages.${at}: \`${name}\` tool use with id \`${id}\` was found without a corresponding \`${name}_tool_result\` block`;

  messages.forEach(({ role, content }: Json, at: number) => {
    for (const block of blocksOf(content)) {
      if (block.type === 'server_tool_use') pending.set(block.id, { name: block.name, at });
      ensure(
        !isHostedResult(block) || pending.delete(block.tool_use_id),
        `messages.${at}: unexpected \`tool_use_id\` found in \`${block.type}\` blocks: ${block.tool_use_id}. Each \`${block.type}\` block must have a corresponding \`server_tool_use\` block before it.`,
      );
      // Code that calls the client's tools is still running.
      const caller = pending.get(block.caller?.tool_id);
      ensure(caller || !block.caller?.tool_id, `messages.${at}: the \`caller\` of a tool use is not running`);
      if (caller) caller.at = at;
      if (role !== 'user' || block.type === 'tool_result') continue;
      for (const [id, call] of pending) ensure(false, unanswered(id, call));
    }
  });

  for (const [id, call] of pending) {
    const later = messages.slice(call.at, Math.max(lastUser, 0)).map(({ role }: Json) => role);
    ensure(!/user.*assistant/.test(later.join()), unanswered(id, call));
    ensure(
      tools.some(({ name }: Json) => name === call.name),
      `messages.${call.at}: the pending \`${call.name}\` call needs its tool in \`tools\``,
    );
  }
}
