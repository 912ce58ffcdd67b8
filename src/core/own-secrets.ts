// The secrets that the settings hold or lead to, which must reach no log, model or child process.
import { createScrubber, type Scrubber } from '../lib/secrets/scrub.ts';
import type { Config } from './config.ts';
import type { KeySource, Provider } from './model.ts';

/** The latest key that each file or command has given. */
const storedKeys = new Map<string, string>();
let storedKeyChanges = 0;

export function noteStoredKey(source: KeySource, key: string): void {
  storedKeys.set(JSON.stringify(source), key);
  storedKeyChanges++;
}

/** A key in a file or behind a command is among them once it has been read. */
export function listProviderKeys(providers: Provider[]): string[] {
  return providers.flatMap(
    ({ apiKey, keySource }) => (keySource ? storedKeys.get(JSON.stringify(keySource)) : apiKey) ?? [],
  );
}

export function listKeyFiles({ providers }: Config): string[] {
  return providers.flatMap(({ keySource }) => (keySource && 'file' in keySource ? keySource.file : []));
}

function listOwnSecrets({ providers, server, budgets, runProxy }: Config): (string | undefined)[] {
  const accessKeys = providers.flatMap(({ cloud }) => Object.values(cloud?.accessKey ?? {}));
  return [...listProviderKeys(providers), ...accessKeys, server.authToken, runProxy?.token, budgets.webhook];
}

/** A scrubber that also removes `others` and the secrets in the settings, even a stored key that is read later. */
export function createOwnScrubber(config: Config, others: string[] = [], mask?: string): Scrubber {
  let built: { scrub: Scrubber; changes: number } | undefined;
  return (text, path) => {
    if (built?.changes !== storedKeyChanges) {
      built = { scrub: createScrubber([...listOwnSecrets(config), ...others], mask), changes: storedKeyChanges };
    }
    return built.scrub(text, path);
  };
}
