// Turns the items of a reply, apart from the calls of the client's tools, into hub blocks.
import type { Block, HubEvent } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import { toBlockEvents } from '../../core/reply.ts';
import type { JsonObject } from '../../lib/json.ts';
import { createBlockWriter } from '../shared/block-writer.ts';
import { signItem, toPhaseBlock } from './carried.ts';
import type { Output } from './outputs.ts';

/** Without its content, a reasoning item would only refer to something that the provider did not store. */
function toCarriedReasoning({ item, isDone }: Output): JsonObject | undefined {
  const { type, id, encrypted_content, content } = item;
  if (!isDone) return undefined;
  if (encrypted_content) return { type, id, summary: [], encrypted_content };
  return content?.length ? { type, id, summary: [], content } : undefined;
}

export interface ItemWriterOptions {
  /** The client speaks Responses, and so can have phases, annotations and hosted items as they are. */
  isNative: boolean;
  /** With reasoning off, another client expects no thinking block, not even one that only carries a phase. */
  reasons: boolean;
}

export function createItemWriter(model: Model, { isNative, reasons }: ItemWriterOptions) {
  let carried: JsonObject | undefined;
  /** The message whose block is open. */
  let openMessage: Output | undefined;
  const blocks = createBlockWriter(() => signItem(carried, model));
  const writeBlock = (block: Block) => toBlockEvents(block, blocks.takeIndex());

  function takeText(output: Output, isLast: boolean): string {
    // Strict clients cannot parse the first half of a surrogate pair alone.
    const held = !isLast && /[\ud800-\udbff]/.test(output.unwritten.slice(-1)) ? output.unwritten.slice(-1) : '';
    const text = output.unwritten.slice(0, output.unwritten.length - held.length);
    output.unwritten = held;
    return text;
  }

  function startMessage(output: Output): HubEvent[] {
    openMessage = output;
    const { phase } = output.item;
    if (!phase) return [];
    if (!isNative) return reasons ? writeBlock(toPhaseBlock(phase, model)) : [];
    return blocks.open('text').map((event) => ({ ...event, content_block: { type: 'text', text: '', phase } }));
  }

  function writeMessage(output: Output, isLast: boolean): HubEvent[] {
    const text = takeText(output, isLast);
    const events = [...(text && openMessage !== output ? startMessage(output) : []), ...blocks.write('text', text)];
    if (!isLast) return events;
    const parts = (isNative && openMessage === output && output.item.content) || [];
    const index = blocks.nextIndex() - 1;
    for (const annotation of parts.flatMap(({ annotations }) => annotations ?? [])) {
      events.push({ type: 'content_block_delta', index, delta: { type: 'citations_delta', citation: { annotation } } });
    }
    return [...events, ...blocks.close()];
  }

  function writeReasoning(output: Output, isLast: boolean): HubEvent[] {
    const events = [...blocks.open('thinking'), ...blocks.write('thinking', takeText(output, isLast))];
    if (!isLast) return events;
    carried = toCarriedReasoning(output);
    return [...events, ...blocks.close()];
  }

  function writeHostedItem({ item }: Output): HubEvent[] {
    const isSearch = item.type === 'web_search_call';
    return [
      ...(isSearch ? writeBlock({ type: 'thinking', thinking: '', signature: signItem(item, model) }) : []),
      ...(isNative ? writeBlock({ type: 'responses_item', item }) : []),
    ];
  }

  /** Writes what is new of an item. With `isLast`, it also ends the item's block. */
  function write(output: Output, isLast: boolean): HubEvent[] {
    if (output.item.type === 'message') return writeMessage(output, isLast);
    if (output.item.type === 'reasoning') return writeReasoning(output, isLast);
    return output.isDone ? writeHostedItem(output) : [];
  }

  return { write, nextIndex: blocks.nextIndex, takeIndex: blocks.takeIndex };
}
