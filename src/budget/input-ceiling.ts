// An upper bound on a prompt's tokens, for holds. Routing uses a closer estimate, in core/request-size.ts.

import { type Block, type MediaBlock, type Message, type Tool, toBlocks } from '../core/hub.ts';
import type { Prompt } from '../core/prompt.ts';
import { memoize, memoizeFinal } from '../lib/memoize.ts';
import { memoizeByText } from '../lib/memoize-text.ts';
import { countPdfPages } from '../lib/pdf-pages.ts';
import { countMaxTokens } from '../lib/tokens/ceiling.ts';
import type { BillingTerms } from './billing-terms.ts';
import { filterObjects } from './formats/format.ts';

/** The role and the delimiters around a message or a block. */
const FRAME_TOKENS = 8;
/** Encrypted thinking is billed as the text inside it, which is shorter than its base64. */
const ENCRYPTED_CHARS_PER_TOKEN = 2;

export interface InputCeiling {
  tokens: number;
  /** Documents behind a URL or a file id, and PDFs whose pages cannot be counted. They are not in `tokens`. */
  unseenDocuments: number;
}

function countJsonTokens(value: unknown): number {
  return value === undefined ? 0 : countMaxTokens(JSON.stringify(value));
}

/** What a client's own body can carry to a provider of its format without a place in the hub form. */
function countUntranslatedTokens({ chat, responses, untranslatable }: Prompt): number {
  if (responses && untranslatable !== undefined) {
    return countJsonTokens([responses.body.tools, responses.input.map(({ item }) => item)]);
  }
  if (!chat) return 0;
  if (untranslatable !== undefined) return countJsonTokens(chat.body);
  return chat.body.messages.reduce((sum, message) => sum + countReasoningTokens(message), 0);
}

/** A client's files by id, which only its provider can read. */
function countFilesById({ chat, responses, untranslatable }: Prompt): number {
  if (untranslatable === undefined) return 0;
  if (!chat) {
    const given = responses?.input.flatMap(({ item }) => filterObjects(item.content ?? item.output)) ?? [];
    return given.filter((part) => part.file_id).length;
  }
  const parts = chat.body.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  return parts.filter((part) => part?.type === 'file' && !part.file?.file_data).length;
}

const countReasoningTokens = memoize((message: object) =>
  Object.entries(message).reduce(
    (sum, [name, value]) => sum + (name.startsWith('reasoning') ? countJsonTokens(value) : 0),
    0,
  ),
);

function countContent(
  whole: string | Block[] | undefined,
  { mostTokens }: BillingTerms,
  textTokens = countMaxTokens,
): InputCeiling {
  let unseenDocuments = 0;

  function count(content: string | Block[] | undefined): number {
    return toBlocks(content).reduce((sum, block) => sum + FRAME_TOKENS + countBlock(block), 0);
  }

  function countBlock(block: Block): number {
    switch (block.type) {
      case 'text':
        return textTokens(block.text) + countJsonTokens(block.citations);
      case 'tool_result':
        return countMaxTokens(block.tool_use_id) + count(block.content);
      case 'thinking':
        return Math.max(
          countJsonTokens(block.thinking),
          Math.ceil(String(block.signature).length / ENCRYPTED_CHARS_PER_TOKEN),
        );
      case 'image':
      case 'document':
        return countJsonTokens({ ...block, source: undefined }) + countMedia(block);
      default:
        return countJsonTokens(block);
    }
  }

  function countMedia({ type, source }: MediaBlock): number {
    if (source.type === 'text') return countMaxTokens(source.data);
    if (source.type === 'content') return count(source.content);
    // A PDF that is labelled as an image is sent as what it is.
    const isPdf = source.type === 'base64' && source.data.startsWith('JVBER');
    if (type === 'image' && !isPdf) return mostTokens.image;
    const pages = source.type === 'base64' ? countPdfPages(source.data) : undefined;
    if (pages === undefined) unseenDocuments++;
    return (pages ?? 0) * mostTokens.pdfPage;
  }

  const tokens = count(whole);
  return { tokens, unseenDocuments };
}

const countMessage = memoizeFinal((message: Message, terms: BillingTerms) => countContent(message.content, terms));
const countToolTokens = memoize<Tool, [], number>(countJsonTokens);
const countSystemTokens = memoizeByText(countMaxTokens);

/** Includes the contracts and the restored thinking blocks, which have been added to the prompt by now. */
export function countInputCeiling(prompt: Prompt, terms: BillingTerms): InputCeiling {
  const { mostTokens } = terms;
  const { system, messages, tools = [], output_config: output } = prompt.hub;
  let { tokens, unseenDocuments } = countContent(system, terms, countSystemTokens);
  tokens += countJsonTokens(output?.format) + countUntranslatedTokens(prompt);
  unseenDocuments += countFilesById(prompt);
  if (tools.length > 0 || output?.format) tokens += mostTokens.toolPreamble;
  for (const tool of tools) tokens += countToolTokens(tool) + (tool.input_schema ? 0 : mostTokens.providerTool);
  for (const message of messages) {
    const part = countMessage(message, terms);
    tokens += FRAME_TOKENS + part.tokens;
    unseenDocuments += part.unseenDocuments;
  }
  return { tokens, unseenDocuments };
}
