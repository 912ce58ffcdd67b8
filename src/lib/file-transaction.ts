// Stages changes to several files in memory, and then writes all of them or none.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { getErrorMessage, UsageError } from './errors.ts';

const MAX_FILE_BYTES = 16 * 1024 * 1024;

/** What is at a path. Undefined means that nothing is there. */
export type DiskEntry = { bytes: Buffer; mode: number; owner?: [uid: number, gid: number] } | { link: string };

function withFileError<T>(verb: string, path: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new UsageError(`Cannot ${verb} ${path} (${getErrorMessage(error)}). Check the path and its permissions.`);
  }
}

/** The path with every link followed, even if its last parts do not exist yet. */
export function resolveRealPath(path: string): string {
  return withFileError('read', path, () => {
    if (fs.statSync(path, { throwIfNoEntry: false }) || dirname(path) === path) return fs.realpathSync(path);
    const folder = resolveRealPath(dirname(path));
    const dangling = fs.lstatSync(path, { throwIfNoEntry: false });
    return dangling ? resolveRealPath(resolve(folder, fs.readlinkSync(path))) : join(folder, basename(path));
  });
}

function readDiskEntry(path: string): DiskEntry | undefined {
  return withFileError('read', path, (): DiskEntry | undefined => {
    const stats = fs.lstatSync(path, { throwIfNoEntry: false });
    if (!stats) return undefined;
    if (stats.isSymbolicLink()) return { link: fs.readlinkSync(path) };
    if (!stats.isFile()) throw new UsageError(`${path} is not a file. Move it away and run again.`);
    if (stats.size > MAX_FILE_BYTES)
      throw new UsageError(`${path} is larger than 16 MiB. Check that it belongs there.`);
    return { bytes: fs.readFileSync(path), mode: stats.mode & 0o7777, owner: [stats.uid, stats.gid] };
  });
}

/** Writes an entry to a temporary file in the same folder, so that a rename can put it in place atomically. */
function writeTemporary(path: string, entry: DiskEntry, temporaries: string[]): string {
  const temporary = join(dirname(path), `.tiergate-${randomUUID()}.tmp`);
  temporaries.push(temporary);
  if ('link' in entry) {
    fs.symlinkSync(entry.link, temporary);
  } else {
    fs.writeFileSync(temporary, entry.bytes, { flag: 'wx', mode: 0o600, flush: true });
    if (entry.owner && process.getuid?.() === 0) fs.chownSync(temporary, ...entry.owner);
    fs.chmodSync(temporary, entry.mode);
  }
  return temporary;
}

/** Outermost first. */
function findMissingFolders(folder: string): string[] {
  return fs.existsSync(folder) || dirname(folder) === folder ? [] : [...findMissingFolders(dirname(folder)), folder];
}

export function removeEmptyFolders(folders: string[]): void {
  for (const folder of folders.toSorted().reverse()) {
    try {
      fs.rmdirSync(folder);
    } catch {
      // It is gone already, or holds something of the user's.
    }
  }
}

export class FileTransaction {
  readonly #original = new Map<string, DiskEntry | undefined>();
  readonly #staged = new Map<string, DiskEntry | undefined>();

  get(path: string): DiskEntry | undefined {
    if (!this.#original.has(path)) this.#original.set(path, readDiskEntry(path));
    return (this.#staged.has(path) ? this.#staged : this.#original).get(path);
  }

  put(path: string, entry: DiskEntry | undefined): void {
    this.get(path);
    this.#staged.set(path, entry);
  }

  /** Keeps a byte order mark, and refuses bytes that could not be written back as they are. */
  text(path: string): string | undefined {
    const entry = this.get(path);
    if (!entry || 'link' in entry) return undefined;
    const text = entry.bytes.toString();
    if (!text.includes('\0') && entry.bytes.equals(Buffer.from(text))) return text;
    throw new UsageError(`${path} is not UTF-8 text. Save it as UTF-8 and run again.`);
  }

  /** An existing file keeps its mode and owner. */
  write(path: string, text: string, mode: number): void {
    const existing = this.get(path);
    this.put(path, { mode, ...(existing && 'bytes' in existing && existing), bytes: Buffer.from(text) });
  }

  #changes(): [string, DiskEntry | undefined][] {
    return [...this.#staged].filter(([path, entry]) => !isDeepStrictEqual(entry, this.#original.get(path)));
  }

  newFolders(): string[] {
    return [...new Set(this.#changes().flatMap(([path, entry]) => (entry ? findMissingFolders(dirname(path)) : [])))];
  }

  /** `first` is written before the others, so that a crash leaves nothing unrecorded. Removals come last. */
  commit(first: string): void {
    const rank = ([path, entry]: [string, DiskEntry | undefined]) =>
      entry ? -Number(path === first) : 1 + Number(path === first);
    const changes = this.#changes().sort((a, b) => rank(a) - rank(b));
    const folders = this.newFolders();
    const temporaries: string[] = [];
    const done: string[] = [];
    const place = (path: string, temporary?: string) => (temporary ? fs.renameSync(temporary, path) : fs.rmSync(path));
    const prepare = (path: string, entry?: DiskEntry) => entry && writeTemporary(path, entry, temporaries);
    try {
      for (const folder of folders) withFileError('make', folder, () => fs.mkdirSync(folder, { mode: 0o700 }));
      const prepared = changes.map(([path, entry]) => withFileError('write', path, () => prepare(path, entry)));
      for (const [index, [path]] of changes.entries()) {
        if (!isDeepStrictEqual(readDiskEntry(path), this.#original.get(path))) {
          throw new UsageError(`${path} was changed by another program just now. Run again.`);
        }
        withFileError('write', path, () => place(path, prepared[index]));
        done.unshift(path);
      }
    } catch (error) {
      for (const path of done)
        withFileError('restore', path, () => place(path, prepare(path, this.#original.get(path))));
      for (const path of temporaries) fs.rmSync(path, { force: true });
      removeEmptyFolders(folders);
      throw error;
    }
  }
}
