// Encrypts a stored value under its own name. The name is not stored, so only someone who knows it can read the value.
// This is a stored format: a change to it needs a migration.
import { createCipheriv, createDecipheriv, hash, randomBytes } from 'node:crypto';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
/** Asking for random bytes costs as much as encrypting an entry, so they are drawn for this many nonces at a time. */
const NONCES_PER_DRAW = 256;

export interface EntryKey {
  /** What the entry is stored under. */
  id: string;
  key: Buffer;
}

/** The id and the key are separate parts of one hash, so neither tells anything of the other. */
export function deriveEntryKey(name: string): EntryKey {
  const derived = hash('sha512', `tiergate entry:${JSON.stringify(name)}`, 'hex');
  return { id: `encrypted:${derived.slice(0, 32)}`, key: Buffer.from(derived.slice(64), 'hex') };
}

let unusedRandom = Buffer.alloc(0);

function takeNonce(): Buffer {
  if (unusedRandom.length === 0) unusedRandom = randomBytes(NONCES_PER_DRAW * NONCE_BYTES);
  const nonce = unusedRandom.subarray(0, NONCE_BYTES);
  unusedRandom = unusedRandom.subarray(NONCE_BYTES);
  return nonce;
}

export function encrypt({ key }: EntryKey, text: string): string {
  const nonce = takeNonce();
  const cipher = createCipheriv(CIPHER, key, nonce);
  return Buffer.concat([nonce, cipher.update(text), cipher.final(), cipher.getAuthTag()]).toString('base64');
}

/** Throws if the entry has been changed. */
export function decrypt({ key }: EntryKey, encrypted: string): string {
  const bytes = Buffer.from(encrypted, 'base64');
  const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
  const text = decipher.setAuthTag(bytes.subarray(-TAG_BYTES)).update(bytes.subarray(NONCE_BYTES, -TAG_BYTES));
  decipher.final();
  return text.toString();
}
