export interface SerialJobs {
  /**
   * Starts `job` once the one that is running under the same key has ended. If another is waiting already, the caller
   * gets that one's result instead, so all jobs under one key must do the same thing.
   */
  run<T>(key: string, job: () => Promise<T>): Promise<T>;
  /** Resolves when the jobs that were asked for so far have ended. */
  idle(): Promise<void>;
}

export function createSerialJobs(): SerialJobs {
  const last = new Map<string, Promise<unknown>>();
  const waiting = new Map<string, Promise<unknown>>();
  return {
    run<T>(key: string, job: () => Promise<T>) {
      const shared = waiting.get(key);
      if (shared) return shared as Promise<T>;
      const result = (last.get(key) ?? Promise.resolve()).then(() => {
        waiting.delete(key);
        return job();
      });
      const forget = () => last.get(key) === ended && last.delete(key);
      const ended: Promise<unknown> = result.then(forget, forget);
      waiting.set(key, result);
      last.set(key, ended);
      return result;
    },
    async idle() {
      await Promise.all(last.values());
    },
  };
}
