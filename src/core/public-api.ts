// The types of the package's API. `files` in package.json ships only the declarations that these lead to.
/// <reference types="node" preserve="true" />
import type { RequestListener } from 'node:http';
import type { Effort, Tier } from './model.ts';
import type { Intent } from './turn.ts';

export interface App {
  /** For `http.createServer`. */
  listener: RequestListener;
  /** Lets requests in flight finish until the deadline, settles the rest, and closes the store. */
  close(deadlineMs?: number): Promise<void>;
}

/** What `tiergate route --json` prints. */
export interface RouteExplanation {
  intent: Intent;
  skill: string | null;
  tier: Tier | null;
  model: string;
  /** Null when the client's own effort applies. */
  effort: Effort | null;
  rule: string;
  confidence: number;
  reasons: string[];
  gates: string[];
  nextSkills: string[];
}
