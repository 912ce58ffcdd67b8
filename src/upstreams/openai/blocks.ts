// Turns a Chat reply's deltas into hub blocks. Text and reasoning are passed on without buffering.
import type { ChatDelta } from '../../core/chat.ts';
import type { HubEvent } from '../../core/hub.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { type BlockWriter, createBlockWriter } from '../shared/block-writer.ts';
import { type ReasoningOrigin, signReasoning } from '../shared/reasoning.ts';
import { createThinkTagParser, type SplitReasoning } from './think-tags.ts';

interface DeltaWriter extends Pick<BlockWriter, 'close' | 'nextIndex' | 'takeIndex'> {
  write(delta: ChatDelta): HubEvent[];
}

/**
 * `keepThinkTags` leaves reasoning that stands between tags in the text, for a client that gets the provider's own frames.
 */
export function createDeltaWriter(provider: string, keepThinkTags: boolean): DeltaWriter {
  const parse = keepThinkTags ? (text: string): SplitReasoning => ({ thinking: '', text }) : createThinkTagParser();
  /** The first half of a surrogate pair, which strict clients cannot parse alone. */
  let highSurrogate = '';
  let origin: ReasoningOrigin = { provider, field: 'reasoning_content' };
  const blocks = createBlockWriter(() => {
    const signature = signReasoning(origin);
    origin = { provider, field: origin.field };
    return signature;
  });

  function writeThinking(thinking: string, field: ReasoningOrigin['field']): HubEvent[] {
    if (thinking) origin.field = field;
    return blocks.write('thinking', thinking);
  }

  function writeText(piece: string, last = false): HubEvent[] {
    const joined = highSurrogate + piece;
    highSurrogate = !last && /[\ud800-\udbff]/.test(joined.slice(-1)) ? joined.slice(-1) : '';
    const { thinking, text } = parse(joined.slice(0, joined.length - highSurrogate.length), last);
    return [...writeThinking(thinking, 'content'), ...blocks.write('text', text)];
  }

  function write(delta: ChatDelta): HubEvent[] {
    const details = Array.isArray(delta.reasoning_details) ? delta.reasoning_details.filter(isObject) : [];
    const opening = details.length > 0 ? blocks.open('thinking') : [];
    if (details.length > 0) origin.details = mergeDetails(origin.details ?? [], details);
    const field = delta.reasoning_content ? 'reasoning_content' : 'reasoning';
    return [
      ...opening,
      ...writeThinking(readContentText(delta[field]), field),
      ...writeText(readContentText(delta.content)),
    ];
  }

  return { ...blocks, write, close: () => [...writeText('', true), ...blocks.close()] };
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
