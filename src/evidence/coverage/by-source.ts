// Runs that choose their tests by a source file or a module, and name no test file.
import { posix } from 'node:path';
import type { TestSelection } from '../../core/work.ts';
import { findProject, importsFile, reachesProject, type WorkspaceLayout } from './projects.ts';

/** `jest --findRelatedTests FILE` runs every test that imports the file. */
export function runsRelatedTests(
  layout: WorkspaceLayout,
  selection: TestSelection,
  path: string,
  own: string[],
): boolean {
  const { directory, targets, filters, formats } = selection;
  return (
    formats.includes('jest') &&
    filters.join() === '--findRelatedTests' &&
    targets.some((target) => posix.join(directory, target) === path) &&
    own.every((test) => importsFile(layout.read(test), path))
  );
}

/** Cargo runs the tests inside a source file if their full names, such as `cart::tests::adds`, hold one of its operands. */
export function runsInlineTests(layout: WorkspaceLayout, selection: TestSelection, path: string): boolean {
  const { targets, filters, formats } = selection;
  if (!formats.includes('cargo test') || filters.some((filter) => filter !== '--lib')) return false;
  const crate = findProject(layout, path, 'rust');
  const source = layout.read(path);
  if (!reachesProject(layout, selection, crate, 'rust') || !/^\s*#\[(\w+::)?test\b/m.test(source)) return false;

  const folder = posix.join(crate, 'src');
  const file = posix.relative(folder, path);
  const roots = filters.length > 0 ? ['lib.rs'] : ['lib.rs', 'main.rs'];
  const modules = roots.includes(file) ? [] : file.replace(/(\/mod)?\.rs$/, '').split('/');
  const declared = roots.flatMap((root) =>
    [...layout.read(posix.join(folder, root)).matchAll(/^(?:pub\S* )?mod (\w+);/gm)].map(([, name]) => name),
  );
  if (modules.length > 0 && !declared.includes(modules[0])) return false;
  const prefix = [...modules, ...(/^mod tests \{/m.test(source) ? ['tests'] : []), ''].join('::');
  return targets.length === 0 || targets.some((target) => prefix.includes(target));
}
