import { createHash, hash, randomUUID } from 'node:crypto';
import type { JsonPiece } from './json-pieces.ts';

/** 128 bits of SHA-256 in hex, over parts whose boundaries count. A part in pieces counts as the text that they make up. */
export function digest(...parts: (string | JsonPiece[])[]): string {
  let hasher: ReturnType<typeof createHash> | undefined;
  let text = '';
  for (const part of parts) {
    const pieces = typeof part === 'string' ? [part] : part;
    text += `${pieces.reduce((sum, { length }) => sum + length, 0)}:`;
    for (const piece of pieces) {
      if (typeof piece === 'string') text += piece;
      else {
        hasher = (hasher ?? createHash('sha256')).update(text).update(piece.bytes);
        text = '';
      }
    }
  }
  return (hasher?.update(text).digest('hex') ?? hash('sha256', text)).slice(0, 32);
}

/** Ids that are made together sort together, so that an index of them is written in one place. */
export function newOrderedId(prefix: string): string {
  return `${prefix}_${Date.now().toString(16).padStart(12, '0')}${randomUUID().replaceAll('-', '').slice(12)}`;
}

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`;
}
