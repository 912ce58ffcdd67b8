// A temporary folder of links that stands in for one of the user's.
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

/** Links every entry but one. The function that it returns brings back whatever was written in place of a link. */
export function mirrorFolder(real: string, standIn: string, except: string): () => void {
  const namesIn = (folder: string) => readdirSync(folder).filter((name) => name !== except);
  const linked = namesIn(real);
  mkdirSync(standIn);
  for (const name of linked) link(join(real, name), join(standIn, name));

  return () => {
    for (const name of namesIn(standIn)) {
      const [from, to] = [join(standIn, name), join(real, name)];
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
