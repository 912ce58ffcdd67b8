// Finds the transcripts, and the agent that wrote each.
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { AGENTS } from '../agents/index.ts';
import type { TranscriptReader } from '../agents/shared/transcripts.ts';
import { readJsonLines } from '../lib/json-lines.ts';

const JSON_LINES = /\.jsonl(?:\.zst)?$/i;
const SKIPPED_FOLDERS = ['node_modules', '.git'];
/** A transcript may open with any number of summaries and settings, but another file is not read to its end. */
const MAX_OPENING_ENTRIES = 2_000;

export type NamedReader = TranscriptReader & { agent: string };

export interface FoundFile {
  path: string;
  /** The user named this very file. */
  isNamed: boolean;
}

export async function loadReaders(): Promise<NamedReader[]> {
  const readers: NamedReader[] = [];
  for (const { name, loadTranscripts } of AGENTS) {
    if (loadTranscripts) readers.push({ ...(await loadTranscripts()), agent: name });
  }
  return readers;
}

/** The files at or under `places` that may be transcripts. A file that several paths lead to is listed once. */
export function listFiles(
  places: string[],
  readers: NamedReader[],
  onUnreadable: (path: string, error: unknown) => void,
): FoundFile[] {
  const files: FoundFile[] = [];
  const seen = new Set<string>();
  const mayBeTranscript = (path: string) => JSON_LINES.test(path) || readers.some((reader) => reader.isOwnFile?.(path));

  function visit(path: string, isNamed: boolean): void {
    try {
      const stats = statSync(path);
      const isWanted = stats.isDirectory() || (stats.isFile() && (isNamed || mayBeTranscript(path)));
      if (!isWanted || seen.has(realpathSync(path))) return;
      seen.add(realpathSync(path));
      if (stats.isFile()) return void files.push({ path, isNamed });
      for (const name of readdirSync(path).sort()) if (!SKIPPED_FOLDERS.includes(name)) visit(join(path, name), false);
    } catch (error) {
      onUnreadable(path, error);
    }
  }

  for (const place of places.filter((path) => existsSync(path))) visit(place, true);
  // Codex names a file by its time, and gives a fork's copies new times. So the original must come first, even if archived.
  return files.sort((one, other) => basename(one.path).localeCompare(basename(other.path), 'en'));
}

export function findReader(path: string, readers: NamedReader[]): NamedReader | undefined {
  if (path.endsWith('.zst')) throw new Error('It is compressed. Unpack it with `zstd -d`.');
  const byName = readers.find((reader) => reader.isOwnFile?.(path));
  if (byName) return byName;
  let count = 0;
  for (const entry of readJsonLines(path)) {
    const found = readers.find((reader) => reader.isOwnEntry?.(entry));
    if (found || ++count === MAX_OPENING_ENTRIES) return found;
  }
  return undefined;
}
