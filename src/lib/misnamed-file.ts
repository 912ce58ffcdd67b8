// Finds a settings file under a slightly wrong name. Ignoring it would silently drop the caps that it sets.
import { readdirSync } from 'node:fs';
import { basename, dirname, join, parse } from 'node:path';

/** Endings that an editor adds, or that a person picks by mistake. A backup, such as `.bak`, is set aside on purpose. */
const WRONG_ENDINGS = /^( ?\(\d+\)| copy)?([. ](ya?ml|txt|text|rtf|json|toml))+[. ]*$/;

/** None for a folder that is missing or may not be listed. */
function listNames(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** A file beside `path` that was probably meant to be it, such as `tiergate.yaml.txt` for `tiergate.yaml`. */
export function findMisnamedFile(path: string): string | undefined {
  const folder = dirname(path);
  const stem = parse(path).name.toLowerCase();
  const found = listNames(folder).find((name) => {
    const plain = name.toLowerCase().replace(/^[. ]/, '');
    return name !== basename(path) && plain.startsWith(stem) && WRONG_ENDINGS.test(plain.slice(stem.length));
  });
  return found && join(folder, found);
}
