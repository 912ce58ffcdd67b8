// Turns a Chat reply's deltas into hub blocks. Text and reasoning are passed on without buffering.
import type { ChatDelta } from '../../core/chat.ts';
import type { Block, HubEvent } from '../../core/hub.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { type ReasoningOrigin, signReasoning } from '../shared/reasoning.ts';
import { createThinkTagParser, type SplitReasoning } from './think-tags.ts';

interface BlockWriter {
  write(delta: ChatDelta): HubEvent[];
  close(): HubEvent[];
  nextIndex(): number;
  /** Gives the next index to a block that is written elsewhere. Close the open block first. */
  takeIndex(): number;
}

/**
 * `keepThinkTags` leaves reasoning that stands between tags in the text, for a client that gets the provider's own frames.
 */
export function createBlockWriter(provider: string, keepThinkTags: boolean): BlockWriter {
  const parse = keepThinkTags ? (text: string): SplitReasoning => ({ thinking: '', text }) : createThinkTagParser();
  /** The first half of a surrogate pair, which strict clients cannot parse alone. */
  let highSurrogate = '';
  let index = -1;
  let open: 'text' | 'thinking' | undefined;
  let origin: ReasoningOrigin = { provider, field: 'reasoning_content' };

  function close(): HubEvent[] {
    const events: HubEvent[] = [];
    if (open === 'thinking') {
      const delta = { type: 'signature_delta', signature: signReasoning(origin) } as const;
      events.push({ type: 'content_block_delta', index, delta });
      origin = { provider, field: origin.field };
    }
    if (open) events.push({ type: 'content_block_stop', index });
    open = undefined;
    return events;
  }

  function openBlock(type: 'text' | 'thinking'): HubEvent[] {
    if (open === type) return [];
    const closed = close();
    const block: Block = type === 'text' ? { type, text: '' } : { type, thinking: '', signature: '' };
    open = type;
    return [...closed, { type: 'content_block_start', index: ++index, content_block: block }];
  }

  function writeThinking(thinking: string, field: ReasoningOrigin['field']): HubEvent[] {
    if (!thinking) return [];
    origin.field = field;
    return [
      ...openBlock('thinking'),
      { type: 'content_block_delta', index, delta: { type: 'thinking_delta', thinking } },
    ];
  }

  function writeText(piece: string, last = false): HubEvent[] {
    const joined = highSurrogate + piece;
    highSurrogate = !last && /[\ud800-\udbff]/.test(joined.slice(-1)) ? joined.slice(-1) : '';
    const { thinking, text } = parse(joined.slice(0, joined.length - highSurrogate.length), last);
    const events = writeThinking(thinking, 'content');
    if (!text) return events;
    return [
      ...events,
      ...openBlock('text'),
      { type: 'content_block_delta', index, delta: { type: 'text_delta', text } },
    ];
  }

  function write(delta: ChatDelta): HubEvent[] {
    const details = Array.isArray(delta.reasoning_details) ? delta.reasoning_details.filter(isObject) : [];
    const opening = details.length > 0 ? openBlock('thinking') : [];
    if (details.length > 0) origin.details = mergeDetails(origin.details ?? [], details);
    const field = delta.reasoning_content ? 'reasoning_content' : 'reasoning';
    return [
      ...opening,
      ...writeThinking(readContentText(delta[field]), field),
      ...writeText(readContentText(delta.content)),
    ];
  }

  return {
    write,
    close: () => [...writeText('', true), ...close()],
    nextIndex: () => index + 1,
    takeIndex: () => ++index,
  };
}

/** A few providers answer with a list of parts. */
function readContentText(content: unknown): string {
  if (Array.isArray(content)) return content.map((part) => (isObject(part) ? readContentText(part.text) : '')).join('');
  return typeof content === 'string' ? content : '';
}

/** Streamed reasoning details are fragments: those of one kind and index belong together. */
function mergeDetails(details: JsonObject[], fragments: JsonObject[]): JsonObject[] {
  for (const fragment of fragments) {
    const last = details.at(-1);
    const field = ['text', 'summary'].find((name) => typeof last?.[name] === 'string');
    if (last && field && last.type === fragment.type && last.index === fragment.index) {
      Object.assign(last, fragment, { [field]: `${last[field]}${fragment[field] ?? ''}` });
    } else details.push({ ...fragment });
  }
  return details;
}
