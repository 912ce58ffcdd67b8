// Claude limits the images in a request, and an agent cannot remove one from its history, so the oldest are replaced by
// a notice. Each removal invalidates the cache and later thinking, so many are removed at once. The choice at each
// message depends only on earlier ones, which keeps the prompt stable until a limit is passed again.
import { type Block, type MediaBlock, type Message, toBlocks } from '../../core/hub.ts';
import type { Model } from '../../core/model.ts';
import { mapChanged } from '../../lib/json.ts';
import { memoizeFinal } from '../../lib/memoize.ts';
import { readLongestSide } from '../shared/image-size.ts';
import { toOmissionNotice } from '../shared/media.ts';

/** A request with more images than this may have none that is larger than MAX_SIDE_OF_MANY. */
const MANY_IMAGES = 20;
const MAX_SIDE_OF_MANY = 2000;
const MAX_REQUEST_BYTES = 32_000_000;
/** The part of a request that images must leave free. */
const TEXT_BYTES = 4_000_000;

interface MeasuredImage {
  block: MediaBlock;
  bytes: number;
  /** False where the size cannot be seen, as behind a URL. */
  large: boolean;
}

/** `content` with `change` applied to each image, those in tool results and documents included. */
function mapImages(content: Block[], change: (image: MediaBlock) => Block): Block[] {
  return mapChanged(content, (block): Block => {
    if (block.type === 'image') return change(block);
    if (block.type === 'tool_result' && Array.isArray(block.content)) {
      const inner = mapImages(block.content, change);
      return inner === block.content ? block : { ...block, content: inner };
    }
    if (block.type !== 'document' || block.source.type !== 'content' || !Array.isArray(block.source.content))
      return block;
    const inner = mapImages(block.source.content, change);
    return inner === block.source.content ? block : { ...block, source: { ...block.source, content: inner } };
  });
}

const findImages = memoizeFinal(({ content }: Message) => {
  const images: MeasuredImage[] = [];
  mapImages(toBlocks(content), (block) => {
    const data = block.source.type === 'base64' ? block.source.data : '';
    images.push({ block, bytes: data.length, large: readLongestSide(data) > MAX_SIDE_OF_MANY });
    return block;
  });
  return images;
});

/** The images that stay, oldest first, with running totals. */
function trackImages(maxCount: number, maxBytes: number) {
  const kept = new Set<MeasuredImage>();
  const large = new Set<MeasuredImage>();
  let bytes = 0;
  return {
    kept,
    large,
    add(image: MeasuredImage): void {
      kept.add(image);
      if (image.large) large.add(image);
      bytes += image.bytes;
    },
    remove(image: MeasuredImage): void {
      kept.delete(image);
      large.delete(image);
      bytes -= image.bytes;
    },
    /** Whether they pass this share of the limit for large images, or of the limits for all. */
    exceedsLargeLimit: (share: number) => large.size > 0 && kept.size > MANY_IMAGES * share,
    exceedsTotalLimit: (share: number) => kept.size > maxCount * share || bytes > maxBytes * share,
  };
}

function chooseImagesToLeaveOut(messages: Message[], { context, provider }: Model): Set<Block> {
  const maxBytes = (provider.cloud?.features.maxRequestBytes ?? MAX_REQUEST_BYTES) - TEXT_BYTES;
  const images = trackImages(context > 200_000 ? 600 : 100, maxBytes);
  const omitted = new Set<Block>();

  function removeWhile(from: Set<MeasuredImage>, isOver: () => boolean, stopAt?: Set<MeasuredImage>): void {
    for (const image of from) {
      if (!isOver() || stopAt?.has(image)) return;
      images.remove(image);
      omitted.add(image.block);
    }
  }

  for (const message of messages) {
    const added = findImages(message);
    if (added.length === 0) continue;
    added.forEach(images.add);
    // Earlier images go until half of the limit is free. Those of this message go only as far as the limit demands.
    const fresh = new Set(added);
    if (images.exceedsLargeLimit(1)) {
      removeWhile(images.large, () => images.exceedsLargeLimit(0.5), fresh);
      removeWhile(images.kept, () => images.exceedsLargeLimit(0.5), fresh);
    }
    if (images.exceedsTotalLimit(1)) removeWhile(images.kept, () => images.exceedsTotalLimit(0.5), fresh);
    removeWhile(images.kept, () => images.exceedsLargeLimit(1) || images.exceedsTotalLimit(1));
  }
  return omitted;
}

/** Takes messages whose attachments have been made readable. Every message keeps its index. */
export function withinImageLimits(messages: Message[], model: Model, notes: string[]): Message[] {
  const unwanted = chooseImagesToLeaveOut(messages, model);
  if (unwanted.size === 0) return messages;
  notes.push(`${unwanted.size} of the images left out, to stay within the model's limits`);
  const replace = (image: MediaBlock) =>
    unwanted.has(image) ? toOmissionNotice(image, 'the conversation holds more images than the model takes') : image;
  return messages.map((message) => {
    const content = typeof message.content === 'string' ? message.content : mapImages(message.content, replace);
    return content === message.content ? message : { ...message, content };
  });
}
