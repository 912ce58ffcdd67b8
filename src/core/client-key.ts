import type { Tier } from './model.ts';
import type { Nanos } from './money.ts';

/** What is kept of a client key. Its name is its identity in records and budgets, so a name is never used again. */
export interface ClientKey {
  name: string;
  /** SHA-256 of the secret, in hex. */
  hash: string;
  createdAt: number;
  revokedAt?: number;
  /** An absent cap is no cap. */
  daily?: Nanos;
  monthly?: Nanos;
  /** Absent when the key may use every model. */
  tiers?: Tier[];
}
