// tiergate's own secrets. A client key's prefix tells it from the placeholders that local clients send, and lets logs hide it.
import { hash, randomBytes } from 'node:crypto';

const PREFIX = 'tiergate-key-';

export function createKeySecret(): string {
  return PREFIX + randomBytes(32).toString('hex');
}

/** With 256 random bits there is nothing to guess, so the hash needs no salt and need not be slow. */
export function hashKeySecret(secret: string): string {
  return hash('sha256', secret);
}

/** True also of a key that was pasted in part, or with something around it. */
export function looksLikeKey(text: string): boolean {
  return text.includes(PREFIX);
}
