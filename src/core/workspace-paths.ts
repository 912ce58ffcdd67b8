// The agent may run on another system than ours, so its paths are compared as text and never looked up.
import { posix } from 'node:path';
import type { WorkspaceLocation } from './tool-effect.ts';

const DRIVE = /^[a-z]:(?:\/|$)/i;
const HOME = /^(?:\/[a-z])?\/(?:home\/[^/]+|users\/[^/]+|root)(?=\/|$)/i;
const SCRATCH = /^\/(?:dev|proc)\/|^\/tmp(?:\/[^/]+)?$/;

/** With forward slashes. `C:\src` becomes `/C/src`, as Git Bash has it, and macOS's `/private/tmp` is `/tmp`. */
function toForwardSlashes(path: string): string {
  const text = path.replaceAll('\\', '/').replace(/^\/\/\?\//, '');
  return DRIVE.test(text) ? `/${text.replace(':', '')}` : text.replace(/^\/private(?=\/(?:tmp|var)\b)/, '');
}

function isRooted(path: string): boolean {
  return /^(?:\/|~(?:\/|$))/.test(path);
}

/** Where `path` leads from `directory`. It stays relative if both are. */
export function joinPaths(directory: string | undefined, path: string): string {
  const target = toForwardSlashes(path);
  const joined = isRooted(target) ? target : posix.join(toForwardSlashes(directory ?? ''), target);
  return posix.normalize(joined).replace(/(?<=.)\/$/, '');
}

/**
 * A path relative to the workspace's root, with forward slashes: '' for the root itself, and undefined outside it.
 * A relative `path` starts from `cwd`, and a relative `cwd` from the agent's directory.
 * With no known root, any absolute path but a scratch file's may be inside, and is given whole.
 */
export function toWorkspacePath(path: string, site: WorkspaceLocation, cwd?: string): string | undefined {
  const spelt = [site.root, site.directory].find((known) => known && toForwardSlashes(known).startsWith('/'));
  if (!spelt) {
    const target = joinPaths(cwd, path);
    if (/^(?:~|\.\.)(?:\/|$)/.test(target) || SCRATCH.test(target)) return undefined;
    return target === '.' ? '' : target;
  }

  const root = joinPaths('/', spelt);
  const home = HOME.exec(root)?.[0] ?? '~';
  const follow = (from: string, to = '') =>
    joinPaths(
      from,
      toForwardSlashes(to).replace(/^~(?=\/|$)/, () => home),
    );
  const target = follow(follow(follow(root, site.directory), cwd), path);
  const fold = (text: string) => (DRIVE.test(spelt.replace('\\', '/')) ? text.toLowerCase() : text);
  const prefix = root === '/' ? root : `${root}/`;
  return fold(`${target}/`.slice(0, prefix.length)) === fold(prefix) ? target.slice(prefix.length) : undefined;
}
