// Efforts that are set inside the messages.
import { ensure } from '../checks.ts';
import type { Json } from '../simulator-types.ts';
import { blocksOf, type Incoming } from './fields.ts';
import { effortOf, thinkingIsOn } from './models.ts';

export function checkMessageEffort(message: Json, path: string, { body, model }: Incoming): void {
  if (!message.output_config?.effort) return;
  ensure(model.perMessageEffort, `${path}.output_config.effort: This model does not support per-message effort.`);
  ensure(thinkingIsOn(body, model), `${path}.output_config.effort: Per-message effort requires thinking.`);
}

/** A system message without content may stand anywhere, unless one with content is beside it. */
export function isFreeStanding(messages: Json[], index: number): boolean {
  const isSystem = (at: number) => messages[at]?.role === 'system';
  let [from, to] = [index, index];
  while (isSystem(from - 1)) from--;
  while (isSystem(to + 1)) to++;
  return isSystem(index) && messages.slice(from, to + 1).every(({ content }) => blocksOf(content).length === 0);
}

/** An effort applies at once if it follows a user's new input, and otherwise from the next such input. */
export function governingEffort({ body, model }: Incoming): string | undefined {
  let applied = effortOf(body, model);
  let latest = applied;
  let followsInput = false;
  for (const { role, content, output_config } of body.messages) {
    if (role === 'assistant') followsInput = false;
    if (role === 'user') followsInput ||= blocksOf(content).some((block) => block.type !== 'tool_result');
    latest = output_config?.effort ?? latest;
    if (followsInput) applied = latest;
  }
  return applied;
}
