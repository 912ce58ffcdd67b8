// How large a request is and what it holds, without a tokenizer.

import { memoize, memoizeByItems, memoizeFinal } from '../lib/memoize.ts';
import { estimateTokens } from '../lib/tokens/estimate.ts';
import { listLoadedTools } from './deferred-tools.ts';
import { type Block, type HubRequest, type MediaBlock, type Message, type Tool, toBlocks } from './hub.ts';

export const BYTES_PER_TOKEN = 3.5;
const IMAGE_TOKENS = 2_800;
const PDF_PAGE_TOKENS = 3_000;
const PDF_PAGE_BYTES = 20_000;
/** A document behind a URL or a file id, whose size we cannot see. */
const UNSEEN_DOCUMENT_TOKENS = 30_000;

export interface RequestSize {
  tokens: number;
  /** Those after the last assistant message. */
  newTokens: number;
  images: boolean;
  imageUrls: boolean;
  documents: boolean;
}

export function estimateTokensByBytes(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

function measureContent(
  whole: string | Block[] | undefined,
  countText: (text: string) => number,
): Omit<RequestSize, 'newTokens'> {
  const size = { tokens: 0, images: false, imageUrls: false, documents: false };

  function count(content: string | Block[] | undefined): number {
    return toBlocks(content).reduce((sum, block) => sum + countBlock(block), 0);
  }

  function countBlock(block: Block): number {
    switch (block.type) {
      case 'text':
        return countText(block.text);
      case 'tool_result':
        return 10 + count(block.content);
      case 'image':
        size.images = true;
        size.imageUrls ||= block.source.type === 'url';
        return IMAGE_TOKENS;
      case 'document':
        return countDocument(block);
      default:
        return countText(JSON.stringify(block));
    }
  }

  function countDocument({ source }: MediaBlock): number {
    if (source.type === 'text') return countText(source.data);
    if (source.type === 'content') return count(source.content);
    size.documents = true;
    if (source.type !== 'base64') return UNSEEN_DOCUMENT_TOKENS;
    return Math.min(100, Math.ceil(source.data.length / PDF_PAGE_BYTES)) * PDF_PAGE_TOKENS;
  }

  size.tokens = count(whole);
  return size;
}

/** Each way of counting text has its own memos. */
function createMeasurer(countText: (text: string) => number): (request: HubRequest) => RequestSize {
  const measureMessage = memoizeFinal((message: Message) => measureContent(message.content, countText));
  const measureTools = memoizeByItems((tools: Tool[], format: unknown) =>
    countText(JSON.stringify([tools.length > 0 ? tools : undefined, format])),
  );

  return memoize((request: HubRequest) => {
    const size: RequestSize = { newTokens: 0, ...measureContent(request.system, countText) };
    size.tokens += measureTools(listLoadedTools(request) ?? [], request.output_config?.format);
    for (const message of request.messages) {
      const part = measureMessage(message);
      const tokens = 4 + part.tokens;
      size.tokens += tokens;
      size.newTokens = message.role === 'assistant' ? 0 : size.newTokens + tokens;
      size.images ||= part.images;
      size.imageUrls ||= part.imageUrls;
      size.documents ||= part.documents;
    }
    return size;
  });
}

/** Estimates the tokens from the text's length in bytes, which is quick. */
export const measureRequest = createMeasurer(estimateTokensByBytes);

/** Estimates the tokens character by character. It is slower and more exact, for when an error would be costly. */
export const measureRequestClosely = createMeasurer(estimateTokens);
