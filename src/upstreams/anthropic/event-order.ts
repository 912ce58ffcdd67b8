import type { Block, HubEvent } from '../../core/hub.ts';
import type { JsonObject } from '../../lib/json.ts';
import { malformedResponse } from '../errors.ts';

/** For each delta type that we read: the field that it carries, and the block types that it may extend. */
const DELTAS = new Map<string, [field: string, blockType: RegExp]>([
  ['text_delta', ['text', /^text$/]],
  ['thinking_delta', ['thinking', /^thinking$/]],
  ['signature_delta', ['signature', /^(?!text$|tool_use$)/]],
  ['input_json_delta', ['partial_json', /^(?!text$|thinking$)/]],
]);

function hasString(value: object, field: string): boolean {
  return typeof (value as JsonObject)[field] === 'string';
}

function isValidBlock(block: Block): boolean {
  if (block.type === 'tool_use') return hasString(block, 'id') && hasString(block, 'name');
  return hasString(block, 'type') && (!['text', 'thinking'].includes(block.type) || hasString(block, block.type));
}

/**
 * Returns a check for the events of one stream. It throws if events were lost, repeated or reordered, since the answer
 * would otherwise look complete. If an event follows a block that had no stop event, it returns that block's index.
 */
export function createEventOrderCheck(): (event: HubEvent) => number | undefined {
  let stage: 'before' | 'content' | 'ending' = 'before';
  let index = -1;
  let open: string | undefined;

  function isExpected(event: HubEvent): boolean {
    switch (event.type) {
      case 'message_start':
        return stage === 'before' && hasString(event.message, 'model');
      case 'content_block_start':
        return stage === 'content' && event.index === index + 1 && isValidBlock(event.content_block);
      case 'content_block_delta': {
        const [field, blockType] = DELTAS.get(event.delta.type) ?? ['type', /^/];
        return open !== undefined && event.index === index && blockType.test(open) && hasString(event.delta, field);
      }
      case 'content_block_stop':
        return open !== undefined && event.index === index;
      case 'message_delta':
        return stage !== 'before' && typeof (event.delta.stop_reason ?? '') === 'string';
      default:
        return true;
    }
  }

  return (event) => {
    if (!isExpected(event)) throw malformedResponse('contained an event that was malformed or out of place');
    const endsOpenBlock = event.type === 'content_block_start' || event.type === 'message_delta';
    const unclosed = endsOpenBlock && open !== undefined ? index : undefined;
    if (endsOpenBlock || event.type === 'content_block_stop') open = undefined;
    if (event.type === 'content_block_start') [index, open] = [event.index, event.content_block.type];
    if (event.type === 'message_start') stage = 'content';
    if (event.type === 'message_delta') stage = 'ending';
    return unclosed;
  };
}
