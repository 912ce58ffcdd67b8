// Stores a snapshot under its answer. While a history is text alone, clients that know nothing of each other can arrive
// at the very same one, so each write first looks for another's there.
import type { Injection } from '../../compiler/inject.ts';
import type { HubRequest } from '../core/hub.ts';
import { digest } from '../lib/hash.ts';
import { answeredKey } from './recall.ts';
import type { ConversationMemory, Snapshot } from './snapshots.ts';

/** What tells apart two requests with the same words. A contract counts by its name, since its wording may be edited. */
export function describeVariant({ model, output_config }: HubRequest, placements: Injection[]): string {
  const added = placements.map(({ at, core, skill, text }) => [at, core || skill ? skill : text]);
  return digest(JSON.stringify([model, output_config?.format, added]));
}

/** The entries to write for an answer at `point`, each marked if a request of another variant has been there. */
export async function markAmbiguous(
  memory: ConversationMemory,
  point: string,
  snapshot: Snapshot,
): Promise<[string, Snapshot][]> {
  const keys = [answeredKey(point), answeredKey(point, snapshot.system)];
  const earlier = await memory.snapshots(keys);
  return keys.map((key, index) => {
    const other = earlier[index];
    const differs =
      other && (other.ambiguous || other.system !== snapshot.system || other.variant !== snapshot.variant);
    return [key, differs ? { ...snapshot, ambiguous: true } : snapshot];
  });
}
