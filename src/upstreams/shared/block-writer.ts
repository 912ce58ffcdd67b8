// Turns pieces of text and of reasoning into hub blocks, without buffering.
import type { Block, HubEvent } from '../../core/hub.ts';

type BlockType = 'text' | 'thinking';

export interface BlockWriter {
  /** Starts a block of this type, unless one is open. */
  open(type: BlockType): HubEvent[];
  write(type: BlockType, text: string): HubEvent[];
  close(): HubEvent[];
  nextIndex(): number;
  /** Gives the next index to a block that is written elsewhere. Close the open block first. */
  takeIndex(): number;
}

/** `sign` is called as each thinking block ends, and returns its signature. */
export function createBlockWriter(sign: () => string): BlockWriter {
  let index = -1;
  let openType: BlockType | undefined;

  function close(): HubEvent[] {
    const events: HubEvent[] = [];
    if (openType === 'thinking') {
      events.push({ type: 'content_block_delta', index, delta: { type: 'signature_delta', signature: sign() } });
    }
    if (openType) events.push({ type: 'content_block_stop', index });
    openType = undefined;
    return events;
  }

  function open(type: BlockType): HubEvent[] {
    if (openType === type) return [];
    const closed = close();
    const block: Block = type === 'text' ? { type, text: '' } : { type, thinking: '', signature: '' };
    openType = type;
    return [...closed, { type: 'content_block_start', index: ++index, content_block: block }];
  }

  function write(type: BlockType, text: string): HubEvent[] {
    if (!text) return [];
    const delta =
      type === 'text' ? ({ type: 'text_delta', text } as const) : ({ type: 'thinking_delta', thinking: text } as const);
    return [...open(type), { type: 'content_block_delta', index, delta }];
  }

  return { open, write, close, nextIndex: () => index + 1, takeIndex: () => ++index };
}
