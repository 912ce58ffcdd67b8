export function isTimeZone(timeZone: string): boolean {
  // Hooks validate the settings at every start. The list takes 2 ms, and a process's first DateTimeFormat takes 20.
  if (timeZone === 'UTC' || Intl.supportedValuesOf('timeZone').includes(timeZone)) return true;
  // The list lacks aliases, such as US/Pacific.
  try {
    new Intl.DateTimeFormat('en', { timeZone });
    return true;
  } catch {
    return false;
  }
}

export function getMachineTimeZone(): string {
  const zone: string | undefined = new Intl.DateTimeFormat().resolvedOptions().timeZone;
  return zone && isTimeZone(zone) ? zone : 'UTC';
}
