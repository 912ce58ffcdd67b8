// What travels between a sender (a tick or a trial) and a remote worker. Each side checks what the other wrote.
import { z } from 'zod';
import { TIERS } from '../../core/model.ts';
import { PROFILES } from '../../core/rule.ts';
import { UsageError } from '../../lib/errors.ts';
import { loopSchema } from '../settings.ts';

const objectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
const amount = z.number().min(0);
const text = z.string().max(10_000);

const taskSchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('work'),
    item: z.object({ id: z.string(), text: z.string() }),
    order: z.object({ skill: z.string(), spec: z.string(), done_when: z.array(z.string()) }),
    cap: z.object({ id: z.string(), daily: amount }),
  }),
  z.object({
    kind: z.literal('trial'),
    prompt: z.string(),
    arm: z.object({
      name: z.string(),
      profile: z.enum(PROFILES).optional(),
      tier: z.enum(TIERS).optional(),
      contracts: z.boolean().optional(),
      versions: z.record(z.string(), z.string()),
    }),
    budget: z.object({ id: z.string(), usd: amount }),
    hidden: z.array(z.string()),
  }),
]);

export const jobSchema = z.object({
  version: z.string(),
  workspace: z.string(),
  /** The id under which the repository is stored, and the commit to start from. */
  source: z.uuid(),
  base: objectId,
  settings: loopSchema,
  task: taskSchema,
});

export const sourceSchema = z.object({
  /** The ids under which the parts of a git pack are stored, each in base64. */
  parts: z.array(z.uuid()),
  /** Where the history is cut off. */
  shallow: z.array(objectId),
  refs: z.array(z.object({ id: objectId, name: z.string().regex(/^refs\/(heads|tags)\/\S+$/) })),
});

export const replySchema = z.object({
  spend: z.object({ cost: amount, estimatedCost: amount, requests: amount }),
  /** Why there is no work to judge. */
  failure: z.object({ kind: z.enum(['budget', 'worker', 'stopped']), message: text }).optional(),
  /** A git bundle of one commit, in base64. Absent if nothing changed. */
  bundle: z.string().optional(),
  output: text.default(''),
  secret: z.string().optional(),
  requestsByTier: z.record(z.string(), amount).optional(),
});

export type RemoteTask = z.infer<typeof taskSchema>;
export type RemoteJob = z.infer<typeof jobSchema>;
export type RemoteReply = z.infer<typeof replySchema>;

export function parseMessage<T>(schema: z.ZodType<T>, json: string, what: string): T {
  try {
    return schema.parse(JSON.parse(json));
  } catch {
    throw new UsageError(`The ${what} is missing or malformed. Run the same version of tiergate on every machine.`);
  }
}
