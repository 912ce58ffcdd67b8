import { ensure, isBase64, type Shape } from '../checks.ts';
import { longerSide } from '../images.ts';
import type { Json } from '../simulator-types.ts';
import { checkOneOf, checkTagged, type Incoming, withBeta } from './fields.ts';

const marker = { cache_control: 'object|null?' };
const citable = { ...marker, citations: 'object|null?' };
const text = { text: { ...marker, text: 'string', citations: 'array|null?' } };
const call = { ...marker, id: 'string', name: 'string', input: 'object', caller: 'object?' };
const hostedResult = { ...marker, tool_use_id: 'string', content: 'array|object', caller: 'object?' };
const material = {
  ...text,
  image: { ...marker, source: 'object' },
  document: { ...citable, source: 'object', title: 'string|null?', context: 'string|null?' },
  search_result: { ...citable, source: 'string', title: 'string', content: 'array' },
};
const toolChanges = { tool_addition: { ...marker, tool: 'object' }, tool_removal: { ...marker, tool: 'object' } };

/** The blocks that each place may hold. */
const PLACES: Record<string, Record<string, Shape>> = {
  prompt: text,
  system: text,
  result: { ...material, tool_reference: { ...marker, tool_name: 'string' } },
  user: {
    ...material,
    tool_result: {
      ...marker,
      tool_use_id: 'string',
      content: 'string|array?',
      is_error: 'boolean?',
      status: 'string?',
    },
  },
  assistant: {
    ...text,
    thinking: { thinking: 'string', signature: 'string' },
    redacted_thinking: { data: 'string' },
    tool_use: call,
    server_tool_use: call,
    web_search_tool_result: hostedResult,
    web_fetch_tool_result: hostedResult,
    tool_search_tool_result: hostedResult,
    code_execution_tool_result: hostedResult,
    compaction: { ...marker, content: 'string|null', signature: 'string?' },
    fallback: { from: 'object', to: 'object', trigger: 'object?' },
  },
};

const SOURCES = {
  base64: { media_type: 'string', data: 'string' },
  url: { url: 'string' },
  file: { file_id: 'string' },
};
const IMAGE_MAGIC = { 'image/jpeg': '/9j/', 'image/png': 'iVBOR', 'image/gif': 'R0lGO', 'image/webp': 'UklGR' };
const MAX_IMAGE_BASE64 = 10 * 1024 * 1024;
const TOOL_ID = /^[a-zA-Z0-9_-]+$/;

export function checkBlocks(blocks: Json[], parent: string, place: string, request: Incoming): void {
  const changes = withBeta(request.betas, ['inline-tools', 'mid-conversation-tool-changes'], toolChanges);
  const allowed = { ...PLACES[place], ...(place === 'system' ? changes : {}) };
  blocks.forEach((block, index) => {
    const path = `${parent}.${index}`;
    checkTagged(block, path, allowed);
    if (block.type === 'text') {
      ensure(block.text, `${path}: text content blocks must be non-empty`);
      ensure(block.text.trim(), `${path}: text content blocks must contain non-whitespace text`);
    }
    if (block.type === 'image') checkImage(block.source, `${path}.source`);
    if (block.type === 'document') checkDocument(block.source, `${path}.source`, request);
    if (block.type === 'tool_use') {
      ensure(TOOL_ID.test(block.id), `${path}.tool_use.id: String should match pattern '${TOOL_ID.source}'`);
      ensure(block.name, `${path}.tool_use.name: String should have at least 1 character`);
    }
    if (block.type === 'tool_result' && Array.isArray(block.content)) {
      checkBlocks(block.content, `${path}.content`, 'result', request);
    }
  });
}

function checkImage(source: Json, path: string): void {
  checkTagged(source, path, SOURCES);
  checkPayload(source, path);
  if (source.type !== 'base64') return;
  checkOneOf(source.media_type, `${path}.media_type`, Object.keys(IMAGE_MAGIC));
  ensure(source.data.length <= MAX_IMAGE_BASE64, `${path}: image exceeds 10 MB maximum`);
  // Made-up bytes pass, so that a test needs no real picture.
  const actual = Object.entries(IMAGE_MAGIC).find(([, magic]) => source.data.startsWith(magic))?.[0];
  ensure(!actual || actual === source.media_type, `${path}: Image does not match the provided media type`);
  ensure(
    longerSide(source.data) <= 8000,
    `${path}: At least one of the image dimensions exceed max allowed size: 8000 pixels`,
  );
}

function checkDocument(source: Json, path: string, { model }: Incoming): void {
  checkTagged(source, path, { ...SOURCES, text: SOURCES.base64, content: { content: 'string|array' } });
  if (source.type === 'text') checkOneOf(source.media_type, `${path}.media_type`, ['text/plain']);
  checkPayload(source, path);
  if (source.type !== 'base64') return;
  checkOneOf(source.media_type, `${path}.media_type`, ['application/pdf']);
  const pdf = Buffer.from(source.data, 'base64').toString('latin1');
  const maxPages = model.context < 1_000_000 ? 100 : 600;
  ensure(!pdf.includes('/Encrypt'), `${path}: The PDF specified is password protected.`);
  ensure(
    (pdf.match(/\/Type ?\/Page\b/g)?.length ?? 0) <= maxPages,
    `${path}: A maximum of ${maxPages} PDF pages may be provided.`,
  );
}

function checkPayload(source: Json, path: string): void {
  if (source.type === 'url') ensure(/^https?:\/\//.test(source.url), `${path}.url: not a web address`);
  if (source.type === 'base64') ensure(isBase64(source.data), `${path}.data: invalid base64 data`);
}

/** The limits on all the images of a request together. */
export function checkImageCount({ body, model }: Incoming): void {
  const imagesIn = (content: Json): Json[] =>
    Array.isArray(content) ? content.flatMap((item) => (item.type === 'image' ? [item] : imagesIn(item.content))) : [];
  const images = imagesIn(body.messages);
  const most = model.context < 1_000_000 ? 100 : 600;
  ensure(images.length <= most, `Too much media: ${images.length} images > ${most}`);
  ensure(
    images.length <= 20 || images.every(({ source }) => longerSide(source.data ?? '') <= 2000),
    'At least one of the image dimensions exceed max allowed size for many-image requests: 2000 pixels',
  );
}
