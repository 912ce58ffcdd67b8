import type { LoggedRequest } from '../../reports/cost.ts';
import { formatAt } from './format.ts';
import { isMainWork } from './turns.ts';

/** Takes requests newest first, and returns those that a cap stopped today in conversations that have not gone on since. */
export function findStopped(requests: LoggedRequest[], timezone: string): LoggedRequest[] {
  const today = formatAt(Date.now(), 'date', timezone);
  const resumed = new Set<string>();
  return requests.filter((request) => {
    const { key, conversation, outcome, stoppedBy, at } = request;
    const name = `${key ?? ''}/${conversation}`;
    if (outcome === 'ok' && isMainWork(request)) resumed.add(name);
    return stoppedBy !== undefined && !resumed.has(name) && formatAt(at, 'date', timezone) === today;
  });
}
