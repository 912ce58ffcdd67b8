// Makes a temporary folder of links to the entries of one of the user's, so that a single entry can be replaced.
import { copyFileSync, cpSync, linkSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

function linkOnWindows(target: string, path: string): void {
  try {
    if (statSync(target).isDirectory()) symlinkSync(target, path, 'junction');
    else linkSync(target, path);
  } catch {
    // A home there holds system files that allow no link, and that no agent needs.
  }
}

/** Symbolic links need a privilege on Windows. */
const link = process.platform === 'win32' ? linkOnWindows : symlinkSync;

/**
 * Links every entry but `except`. The returned function copies back whatever was written to the mirror instead of
 * through a link.
 */
export function mirrorFolder(real: string, mirror: string, except: string): () => void {
  const listNames = (folder: string) => readdirSync(folder).filter((name) => name !== except);
  const linked = listNames(real);
  mkdirSync(mirror);
  for (const name of linked) link(join(real, name), join(mirror, name));

  return () => {
    for (const name of listNames(mirror)) {
      const [from, to] = [join(mirror, name), join(real, name)];
      const made = lstatSync(from, { bigint: true });
      const present = lstatSync(to, { bigint: true, throwIfNoEntry: false });
      const isHardLink = made.ino === present?.ino && made.dev === present.dev;
      if (made.isSymbolicLink() || isHardLink) continue;
      // Another program made one of the same name during the run, and neither may be lost.
      const target = present && !linked.includes(name) ? `${to}.tiergate-${Date.now()}` : to;
      if (made.isFile()) copyFileSync(from, target);
      else if (made.isDirectory()) cpSync(from, target, { recursive: true, verbatimSymlinks: true });
    }
  };
}
