// What the front matter of a skill may hold.
import { z } from 'zod';
import { INTENTS } from '../src/core/turn.ts';
import { PHASES } from '../src/core/work.ts';

const phrases = z.union([z.string(), z.array(z.string())]).optional();

// Other keys are let through, because a skill that was written for an agent has keys of its own.
export const frontMatter = z.looseObject({
  name: z.string().trim().toLowerCase(),
  description: z.string().trim(),
  intent: z.enum(INTENTS).optional(),
  alsoFor: z.array(z.enum(INTENTS)).optional(),
  phase: z.enum(PHASES).optional(),
  gates: z.array(z.string()).optional(),
  next: z.array(z.string()).optional(),
  pack: z.string().trim().toLowerCase().optional(),
  triggers: phrases,
  // The Agent Skills format has no room for further keys but here, and only for strings.
  metadata: z.object({ triggers: phrases }).nullish(),
});
