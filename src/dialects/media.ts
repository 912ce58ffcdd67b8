import type { MediaBlock } from '../core/hub.ts';

/** An image or a document from base64 data. Undefined for a kind that the hub form has no block for, such as audio. */
export function readInlineMedia(mediaType: string, data: string, title?: string): MediaBlock | undefined {
  const type = mediaType.toLowerCase().replace('image/jpg', 'image/jpeg');
  if (type.startsWith('image/')) return { type: 'image', source: { type: 'base64', media_type: type, data } };
  if (type === 'application/pdf')
    return { type: 'document', source: { type: 'base64', media_type: type, data }, title };
  if (!type.startsWith('text/') && type !== 'application/json') return undefined;
  const text = Buffer.from(data, 'base64').toString();
  return { type: 'document', source: { type: 'text', media_type: 'text/plain', data: text }, title };
}

/** The same from a `data:` URL, or a block that points at any other URL. */
export function readMediaUrl(url: string, type: MediaBlock['type'], title?: string): MediaBlock | undefined {
  if (!url.startsWith('data:')) return { type, source: { type: 'url', url }, title };
  const comma = url.indexOf(',');
  const [mediaType = '', ...flags] = url.slice('data:'.length, Math.max(comma, 0)).split(';');
  return flags.includes('base64') ? readInlineMedia(mediaType, url.slice(comma + 1), title) : undefined;
}

/** OpenAI's `file_data`, which is a `data:` URL or the bare base64 of a PDF. */
export function readFileData(data: string, title?: string): MediaBlock | undefined {
  return data.startsWith('data:')
    ? readMediaUrl(data, 'document', title)
    : readInlineMedia('application/pdf', data, title);
}
