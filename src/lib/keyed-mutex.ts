/** Runs the tasks of each name one at a time, in the order asked. */
export function createKeyedMutex() {
  const lasts = new Map<string, Promise<unknown>>();
  return {
    take<T>(name: string, task: () => Promise<T>): Promise<T> {
      const result = lasts.get(name)?.then(task) ?? task();
      const forget = () => lasts.get(name) === last && lasts.delete(name);
      const last: Promise<unknown> = result.then(forget, forget);
      lasts.set(name, last);
      return result;
    },
    /** Waits for the tasks asked for so far. */
    finished: () => Promise.all(lasts.values()),
  };
}
