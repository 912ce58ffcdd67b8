// The most that a prompt may count as. Routing has its own measure, which aims at the truth instead.

import { type Block, blocksOf, type MediaBlock, type Message, type Tool } from '../core/hub.ts';
import type { Prompt } from '../core/prompt.ts';
import { remembered } from '../core/remember.ts';
import { rememberedForText } from '../core/remember-text.ts';
import { tokensAtMost } from '../core/token-ceiling.ts';
import { pdfPages } from './pdf.ts';
import type { Terms } from './terms.ts';

/** The role and the delimiters around a message or a block. */
const FRAME_TOKENS = 8;
/** Encrypted thinking is billed as the text inside it, which is shorter than its base64. */
const SEALED_CHARS_PER_TOKEN = 2;

export interface Input {
  tokens: number;
  /** Documents behind a URL or a file id, and PDFs whose pages cannot be counted. They are not in `tokens`. */
  unseenDocuments: number;
}

function jsonTokens(value: unknown): number {
  return value === undefined ? 0 : tokensAtMost(JSON.stringify(value));
}

/** What a Chat client's own body can carry to a Chat host without a place in the hub form. */
function untranslatedTokens({ chat, untranslatable }: Prompt): number {
  if (!chat) return 0;
  if (untranslatable !== undefined) return jsonTokens(chat.body);
  return chat.body.messages.reduce((sum, message) => sum + reasoningTokens(message), 0);
}

/** A Chat client's files by id, which only its host can read. */
function filesById({ chat, untranslatable }: Prompt): number {
  if (!chat || untranslatable === undefined) return 0;
  const parts = chat.body.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  return parts.filter((part) => part?.type === 'file' && !part.file?.file_data).length;
}

const reasoningTokens = remembered((message: object) =>
  Object.entries(message).reduce(
    (sum, [name, value]) => sum + (name.startsWith('reasoning') ? jsonTokens(value) : 0),
    0,
  ),
);

function inputIn(whole: string | Block[] | undefined, { mostTokens }: Terms, textTokens = tokensAtMost): Input {
  let unseenDocuments = 0;

  function count(content: string | Block[] | undefined): number {
    return blocksOf(content).reduce((sum, block) => sum + FRAME_TOKENS + countBlock(block), 0);
  }

  function countBlock(block: Block): number {
    switch (block.type) {
      case 'text':
        return textTokens(block.text) + jsonTokens(block.citations);
      case 'tool_result':
        return tokensAtMost(block.tool_use_id) + count(block.content);
      case 'thinking':
        return Math.max(jsonTokens(block.thinking), Math.ceil(String(block.signature).length / SEALED_CHARS_PER_TOKEN));
      case 'image':
      case 'document':
        return jsonTokens({ ...block, source: undefined }) + countMedia(block);
      default:
        return jsonTokens(block);
    }
  }

  function countMedia({ type, source }: MediaBlock): number {
    if (source.type === 'text') return tokensAtMost(source.data);
    if (source.type === 'content') return count(source.content);
    // A PDF that is labelled as an image is sent as what it is.
    const isPdf = source.type === 'base64' && source.data.startsWith('JVBER');
    if (type === 'image' && !isPdf) return mostTokens.image;
    const pages = source.type === 'base64' ? pdfPages(source.data) : undefined;
    if (pages === undefined) unseenDocuments++;
    return (pages ?? 0) * mostTokens.pdfPage;
  }

  const tokens = count(whole);
  return { tokens, unseenDocuments };
}

const messageInput = remembered((message: Message, terms: Terms) => inputIn(message.content, terms));
const toolTokens = remembered<Tool, [], number>(jsonTokens);
const systemTokens = rememberedForText(tokensAtMost);

/** Covers the contracts and the kept thinking too, since they are in the prompt by now. */
export function inputOf(prompt: Prompt, terms: Terms): Input {
  const { mostTokens } = terms;
  const { system, messages, tools = [], output_config: output } = prompt.hub;
  let { tokens, unseenDocuments } = inputIn(system, terms, systemTokens);
  tokens += jsonTokens(output?.format) + untranslatedTokens(prompt);
  unseenDocuments += filesById(prompt);
  if (tools.length > 0 || output?.format) tokens += mostTokens.toolPreamble;
  for (const tool of tools) tokens += toolTokens(tool) + (tool.input_schema ? 0 : mostTokens.providerTool);
  for (const message of messages) {
    const part = messageInput(message, terms);
    tokens += FRAME_TOKENS + part.tokens;
    unseenDocuments += part.unseenDocuments;
  }
  return { tokens, unseenDocuments };
}
