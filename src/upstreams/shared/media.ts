// An attachment stays in the history, so one that an upstream rejects would fail every later request. A wrong media
// type is corrected, and a file that no model can read is replaced by a notice.
import { type MediaBlock, type TextBlock, toTextBlock } from '../../core/hub.ts';

/** The types that upstreams read, by how their files begin. */
const SIGNATURES = Object.entries({
  'image/png': /^\x89PNG/,
  'image/jpeg': /^\xff\xd8\xff/,
  'image/gif': /^GIF8/,
  'image/webp': /^RIFF.{4}WEBP/s,
  'application/pdf': /^%PDF/,
});

export function toOmissionNotice({ type, cache_control }: MediaBlock, why: string): TextBlock {
  const notice = toTextBlock(`[${type === 'image' ? 'An image' : 'A document'} was left out here: ${why}.]`);
  return cache_control ? { ...notice, cache_control } : notice;
}

/** Clients send base64 wrapped into lines, unpadded, in the alphabet for URLs, or still inside its `data:` URL. */
function normaliseBase64(data: string): string {
  if (data.length % 4 === 0 && !/[^A-Za-z0-9+/=]/.test(data)) return data;
  return Buffer.from(data.slice(data.indexOf(',') + 1), 'base64').toString('base64');
}

/** Returns the same block if it needs no change. */
export function normaliseMedia(block: MediaBlock): MediaBlock | TextBlock {
  const { source } = block;
  if (source.type === 'url' && !/^https?:\/\//i.test(source.url))
    return toOmissionNotice(block, 'it has no web address');
  if (source.type !== 'base64') return block;
  const data = normaliseBase64(source.data);
  if (data === '') return toOmissionNotice(block, 'it is empty');
  const head = Buffer.from(data.slice(0, 32), 'base64').toString('latin1');
  const [mediaType] =
    SIGNATURES.find(([, signature]) => signature.test(head)) ??
    SIGNATURES.find(([name]) => name === source.media_type) ??
    [];
  if (!mediaType) return toOmissionNotice(block, 'only PNG, JPEG, GIF, WebP and PDF can be read');
  const type = mediaType.startsWith('image/') ? 'image' : 'document';
  if (type === block.type && mediaType === source.media_type && data === source.data) return block;
  const kept = type === block.type ? block : { cache_control: block.cache_control };
  return { ...kept, type, source: { ...source, media_type: mediaType, data } };
}
