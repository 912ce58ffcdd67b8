// The first Intl.DateTimeFormat of a process costs about 15 ms and 8 MB, so the usual zones are known without one.
import { realpathSync } from 'node:fs';

/** The list lacks the zones' other names, such as US/Pacific. */
function isListed(timeZone: string): boolean {
  return timeZone === 'UTC' || Intl.supportedValuesOf('timeZone').includes(timeZone);
}

export function isTimeZone(timeZone: string): boolean {
  if (isListed(timeZone)) return true;
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}

function linkedZone(): string | undefined {
  try {
    return realpathSync('/etc/localtime').split('/zoneinfo/')[1];
  } catch {
    return undefined;
  }
}

/** The zone in which `Date` works, where the system names it plainly. */
export function namedTimeZone(): string | undefined {
  if (process.platform === 'win32') return undefined;
  const zone = (process.env.TZ ?? linkedZone())?.replace(/^Etc\/UTC$/, 'UTC');
  return zone && isListed(zone) ? zone : undefined;
}

export function getMachineTimeZone(): string {
  const zone: string | undefined = namedTimeZone() ?? new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return zone && isTimeZone(zone) ? zone : 'UTC';
}
