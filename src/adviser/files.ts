// The files that a model may be shown: those of the repository that git does not ignore, less secrets.

import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import { createOwnScrubber, listKeyFiles } from '../core/own-secrets.ts';
import { realPath } from '../evidence/workspace.ts';
import { globsToRegExp } from '../lib/glob.ts';
import { shippedPath } from '../lib/package.ts';
import { hasPrivateKey, type Scrubber } from '../lib/secrets/scrub.ts';
import { NotShownError, type WorkflowContext } from './context.ts';
import { listFiles } from './git/run.ts';

const MAX_FILE_BYTES = 4 * 1024 * 1024;

export interface ReadableFiles {
  /** Relative to the root, with forward slashes. */
  paths: string[];
  /** Throws a NotShownError that says why a file cannot be read. */
  read(path: string): Promise<string>;
  scrub: Scrubber;
}

let secretNames: RegExp | undefined;

/** Whether a file, or a folder that it is in, has a name under which secrets are kept. */
export function isSecretPath(path: string): boolean {
  secretNames ??= globsToRegExp(
    readFileSync(shippedPath('policies', 'secrets.txt'), 'utf8').match(/^[^#\s]\S*/gm) ?? [],
  );
  return path.split(/[\\/]/).some((name) => secretNames?.test(name));
}

/** A scrubber that also removes tiergate's own keys, and any `others`. */
export function createWorkflowScrubber({ services: { config } }: WorkflowContext, others: string[] = []): Scrubber {
  return createOwnScrubber(config, others);
}

/** Undefined for a path that is not under the root. */
export function toRelativePath(root: string, path: string): string | undefined {
  const inner = relative(root, path);
  return inner === '..' || inner.startsWith(`..${sep}`) || isAbsolute(inner) ? undefined : inner.replaceAll(sep, '/');
}

/** Whether `path` is `folder` itself, or lies in it. */
export function containsPath(folder: string, path: string): boolean {
  return folder === '' || path === folder || path.startsWith(`${folder}/`);
}

async function listReadablePaths(context: WorkflowContext): Promise<string[]> {
  const [all, ignored] = await Promise.all([
    listFiles(context, '--cached', '--others'),
    listFiles(context, '--cached', '--ignored').then((paths) => new Set(paths)),
  ]);
  // tiergate's own settings, store and key files may lie inside the repository.
  const { config } = context.services;
  const { home, file, store } = config;
  const ownPaths = [home, file, 'path' in store ? store.path : undefined, ...listKeyFiles(config)].flatMap(
    (path) => (path && toRelativePath(context.workspace, realPath(path) ?? path)) || [],
  );
  const isOwn = (path: string) =>
    ownPaths.some((name) => path.startsWith(name) && /^($|\/|-wal|-shm)/.test(path.slice(name.length)));
  return [...new Set(all)].filter((path) => !ignored.has(path) && !isOwn(path) && !isSecretPath(path)).sort();
}

function readRegularFile(real: string, refuse: (why: string, reason?: NotShownError['reason']) => never): Buffer {
  let file: number;
  try {
    file = openSync(real, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    refuse(`cannot be opened (${(error as NodeJS.ErrnoException).code})`);
  }
  try {
    const stat = fstatSync(file);
    if (!stat.isFile()) refuse('is not a file');
    // Another name of the same file could be a secret's, and there is no way to list them.
    if (stat.nlink > 1) refuse('is a hard link, which may be to a secret');
    if (stat.size > MAX_FILE_BYTES) refuse(`is over ${MAX_FILE_BYTES} bytes`, 'too large');
    return readFileSync(file);
  } finally {
    closeSync(file);
  }
}

export async function openReadableFiles(context: WorkflowContext): Promise<ReadableFiles> {
  const paths = await listReadablePaths(context);
  const allowed = new Set(paths);
  const scrub = createWorkflowScrubber(context);

  async function read(path: string): Promise<string> {
    function refuse(why: string, reason: NotShownError['reason'] = 'unreadable'): never {
      throw new NotShownError(reason, `${JSON.stringify(path.slice(0, 300))} ${why}.`);
    }
    const absolute = resolve(context.root, path);
    const relativePath = toRelativePath(context.root, absolute) ?? toRelativePath(context.workspace, absolute);
    if (relativePath === undefined) refuse('is outside the workspace');
    if (isSecretPath(relativePath)) refuse('may hold secrets, and is never shown', 'secret');
    const real = realPath(absolute);
    const target = real && toRelativePath(context.workspace, real);
    // All these cases get the same message, so that a link cannot be used to probe for files elsewhere.
    if (!real || !target || !allowed.has(target)) {
      refuse(
        'is not a file that can be shown: it is missing, ignored by git, or a link to something that is not shown',
      );
    }
    const bytes = readRegularFile(real, refuse);
    if (bytes.includes(0)) refuse('is not text');
    const text = new TextDecoder().decode(bytes);
    if (hasPrivateKey(text)) refuse('holds a private key, and is never shown', 'secret');
    return scrub(text, target);
  }

  return { paths, read, scrub };
}
