// Keeps the checked settings for the next command, since loading a YAML parser and the schema takes as long as starting
// Node. They may hold a password, so they are encrypted under all that they were made from. Only someone who has the
// settings file can read them, and after any change to it or to tiergate they no longer decrypt.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { BUILD_ID } from '../lib/build-id.ts';
import { decrypt, deriveEntryKey, type EntryKey, encrypt } from '../lib/encryption.ts';
import { shippedPath } from '../lib/package.ts';
import type { FileSettings } from './schema.ts';

function readCache(file: string, key: EntryKey): FileSettings | undefined {
  try {
    return JSON.parse(decrypt(key, readFileSync(file, 'utf8'))) as FileSettings;
  } catch {
    return undefined;
  }
}

function writeCache(file: string, key: EntryKey, settings: FileSettings): void {
  try {
    const json = JSON.stringify(settings);
    // YAML has values that JSON lacks, such as .inf.
    if (!isDeepStrictEqual(JSON.parse(json), settings)) return;
    rmSync(file, { force: true });
    writeFileSync(file, encrypt(key, json), { flag: 'wx', mode: 0o600 });
  } catch {
    // Where the home is missing or cannot be written to, commands only start more slowly.
  }
}

/** What `parse` makes of `text`. */
export function withSettingsCache(home: string, text: string, parse: () => FileSettings): FileSettings {
  if (!BUILD_ID) return parse();
  // The schema takes its choices of provider from the catalogue, and its time zones from Node.
  const catalogue = readFileSync(shippedPath('policies', 'models.json'), 'utf8');
  const key = deriveEntryKey([BUILD_ID, process.version, catalogue, text].join('\0'));
  const file = join(home, 'settings.cache');
  const cached = readCache(file, key);
  if (cached) return cached;
  const settings = parse();
  writeCache(file, key, settings);
  return settings;
}
