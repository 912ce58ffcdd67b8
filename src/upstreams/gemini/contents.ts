// The hub's history as Gemini's contents. An earlier turn always comes out the same, since Gemini caches by prefix.
import { type Block, type MediaBlock, type Message, type ToolResultBlock, toBlocks } from '../../core/hub.ts';
import type { Provider } from '../../core/model.ts';
import { writeJson } from '../../lib/exact-json.ts';
import { normaliseMedia, toOmissionNotice } from '../shared/media.ts';
import { readOwnReasoning } from '../shared/reasoning.ts';
import { listCallSignatures } from '../shared/thought-signatures.ts';
import { CONTINUE_PREFILL, mergeTurns, PLACEHOLDER } from '../shared/turns.ts';
import type { Content, Part } from './wire.ts';

/** Every call must have its result, as `repairToolHistory` ensures. */
export function toContents(messages: Message[], provider: Provider): Content[] {
  const turns = mergeTurns(messages);
  const contents = turns.flatMap(({ role, blocks }, index) =>
    role === 'assistant' ? [toModelContent(blocks, provider)] : toUserContents(blocks, turns[index - 1]?.blocks ?? []),
  );
  // The user must speak first and last.
  if (contents[0]?.role !== 'user') contents.unshift(toContent('user', []));
  if (contents.at(-1)?.role !== 'user') contents.push(toContent('user', [{ text: CONTINUE_PREFILL }]));
  return contents;
}

function toContent(role: Content['role'], parts: Part[]): Content {
  return { role, parts: parts.length > 0 ? parts : [{ text: PLACEHOLDER }] };
}

/** Summaries of thoughts are not sent back. The signatures stand for the thoughts themselves. */
function toModelContent(blocks: Block[], provider: Provider): Content {
  const signatures = listCallSignatures(blocks, provider, true);
  const parts = blocks.flatMap((block): Part[] => {
    if (block.type !== 'tool_use') return block.type === 'text' ? toParts(block) : [];
    return [
      { functionCall: { id: block.id, name: block.name, args: block.input }, thoughtSignature: signatures.shift() },
    ];
  });
  const lastText = parts.findLast(({ text }) => text);
  const signed = blocks
    .map((block) => readOwnReasoning(block, provider))
    .findLast((own) => own?.field === 'textSignature');
  if (lastText && signed) lastText.thoughtSignature = signed.opaque;
  return toContent('model', parts);
}

/** Results go in the order of their calls. Newer models reject anything after them, so that gets a content of its own. */
function toUserContents(blocks: Block[], answer: Block[]): Content[] {
  const results = new Map(
    blocks.flatMap((block) => (block.type === 'tool_result' ? [[block.tool_use_id, block]] : [])),
  );
  const responses = answer.flatMap((block) => {
    const result = block.type === 'tool_use' && results.get(block.id);
    return result ? [toFunctionResponse(result, block.name)] : [];
  });
  const others = blocks.filter(({ type }) => type !== 'tool_result').flatMap(toParts);
  const groups = responses.length === 0 ? [others] : others.length === 0 ? [responses] : [responses, others];
  return groups.map((parts) => toContent('user', parts));
}

function toFunctionResponse({ tool_use_id: id, content, is_error }: ToolResultBlock, name: string): Part {
  const parts = toBlocks(content).flatMap(toParts);
  const media = parts.filter(({ inlineData }) => inlineData);
  const text =
    parts.flatMap((part) => part.text ?? []).join('\n') || (media.length > 0 ? 'The result is attached.' : '');
  const response = is_error ? { error: text } : { output: text };
  return { functionResponse: { id, name, response, parts: media.length > 0 ? media : undefined } };
}

function toParts(block: Block): Part[] {
  if (block.type === 'text') return block.text ? [{ text: block.text }] : [];
  if (block.type === 'image' || block.type === 'document') return toMediaParts(block);
  // Content of a kind that Gemini lacks, such as a search result, is still there to be read.
  return [{ text: writeJson({ ...block, cache_control: undefined }) }];
}

function toMediaParts(sent: MediaBlock): Part[] {
  const block = normaliseMedia(sent);
  if (block.type === 'text') return toParts(block);
  const { source } = block;
  if (source.type === 'text') return source.data ? [{ text: source.data }] : [];
  if (source.type === 'content') return toBlocks(source.content).flatMap(toParts);
  if (source.type !== 'base64') return toParts(toOmissionNotice(block, 'this model cannot fetch it'));
  if (source.media_type === 'image/gif') return toParts(toOmissionNotice(block, 'this model cannot read a GIF'));
  return [{ inlineData: { mimeType: source.media_type, data: source.data } }];
}
