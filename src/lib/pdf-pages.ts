// Counts a PDF's pages. The file's size is no guide, because a page can be a few compressed bytes.
import { inflateSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { digest } from './hash.ts';

const PAGE = /\/Type\s*\/Page(?![A-Za-z])/g;
const OBJECT_STREAM = /\/Type\s*\/ObjStm/g;
const MAX_UNPACKED_BYTES = 32 * 2 ** 20;
const MAX_OBJECT_STREAMS = 5_000;

/** A document stays in the history, so it arrives again with every request. Zero means unknown. */
const pageCounts = new LRUCache<string, number>({ max: 200 });

function countPageObjects(text: string): number {
  return text.match(PAGE)?.length ?? 0;
}

function countPages(file: Buffer): number {
  const text = file.toString('latin1');
  let pages = countPageObjects(text);
  let remainingBytes = MAX_UNPACKED_BYTES;
  let objectStreams = 0;
  let end = 0;
  for (const { index } of text.matchAll(OBJECT_STREAM)) {
    if (index < end) continue;
    const keyword = text.indexOf('stream', index);
    end = text.indexOf('endstream', keyword);
    if (keyword < 0 || end < 0 || ++objectStreams > MAX_OBJECT_STREAMS) return 0;
    try {
      const start = keyword + (text[keyword + 6] === '\r' ? 8 : 7);
      const objects = inflateSync(file.subarray(start, end), { maxOutputLength: remainingBytes });
      remainingBytes -= objects.length;
      pages += countPageObjects(objects.toString('latin1'));
    } catch {
      // Encrypted, packed in another way or too large. Any number of pages could be in there.
      return 0;
    }
  }
  return pages;
}

/** Pages that a later edit replaced count too. Undefined when the file cannot be read. */
export function countPdfPages(base64: string): number | undefined {
  const key = digest(base64);
  const pages = pageCounts.get(key) ?? countPages(Buffer.from(base64.slice(base64.indexOf(',') + 1), 'base64'));
  pageCounts.set(key, pages);
  return pages || undefined;
}
