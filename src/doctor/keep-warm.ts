import type { Config } from '../core/config.ts';
import { hasRefreshStopEntry, listRefreshStops } from '../store/refresh-stops.ts';
import { type DoctorResult, pass, warn } from './finding.ts';
import { listIfStored } from './store.ts';

export async function checkKeepWarm({ cache, store }: Config, now: number): Promise<DoctorResult> {
  if (cache.keepWarmMinutes === 0) return pass('Off: cache.keepWarmMinutes is 0.');
  const stops = await listIfStored(store, hasRefreshStopEntry, (opened) => listRefreshStops(opened, now));
  if (stops.length === 0) return pass(`Claude's caches are kept warm for up to ${cache.keepWarmMinutes} minutes.`);
  const describe = ({ model, until }: (typeof stops)[number]) =>
    `A refresh on ${model} was billed as a write, so its caches are not kept warm until ${new Date(until).toISOString()}.`;
  return warn(
    stops.map(describe).join('\n'),
    'If it happens again, check for a gateway that rewrites requests or changes keys, or set cache.keepWarmMinutes to 0.',
  );
}
