import { hash, randomUUID } from 'node:crypto';

/** 128 bits of SHA-256 in hex, over parts whose boundaries count. */
export function digest(...parts: string[]): string {
  let text = '';
  for (const part of parts) text += `${part.length}:${part}`;
  return hash('sha256', text).slice(0, 32);
}

/** Ids that are made together sort together, so that an index of them is written in one place. */
export function newOrderedId(prefix: string): string {
  return `${prefix}_${Date.now().toString(16).padStart(12, '0')}${randomUUID().replaceAll('-', '').slice(12)}`;
}

export function newId(prefix: string): string {
  return `${prefix}_${randomUUID().replaceAll('-', '')}`;
}
