// Deltas that arrive together go on as one, so the further a stream falls behind, the less work each of them takes.
import type { BlockDelta, HubEvent } from '../core/hub.ts';
import type { StreamFrame } from '../core/reply.ts';

/** Undefined unless both carry pieces of the same kind of text. */
function joinDelta(first: BlockDelta, second: BlockDelta): BlockDelta | undefined {
  const { type } = first;
  if (type === 'text_delta' && second.type === type) return { type, text: first.text + second.text };
  if (type === 'thinking_delta' && second.type === type) return { type, thinking: first.thinking + second.thinking };
  if (type !== 'input_json_delta' || second.type !== type) return undefined;
  return { type, partial_json: first.partial_json + second.partial_json };
}

function joinEvent(first: HubEvent | undefined, second: HubEvent): HubEvent | undefined {
  if (first?.type !== 'content_block_delta' || second.type !== first.type || second.index !== first.index) return;
  const delta = joinDelta(first.delta, second.delta);
  return delta && { type: first.type, index: first.index, delta };
}

/** A frame that is relayed as it came stays as it is. */
export function joinDeltas(frames: StreamFrame[]): StreamFrame[] {
  if (frames.length < 2) return frames;
  const joined: StreamFrame[] = [];
  let events: HubEvent[] | undefined;
  for (const frame of frames) {
    if (frame.data !== undefined) {
      joined.push(frame);
      events = undefined;
      continue;
    }
    if (!events) {
      events = [];
      joined.push({ events });
    }
    for (const event of frame.events) {
      const longer = joinEvent(events.at(-1), event);
      if (longer) events[events.length - 1] = longer;
      else events.push(event);
    }
  }
  return joined;
}
