// What a project's scripts run: a package's script, a Makefile's target or a shell script.
import { posix } from 'node:path';
import type { TestSelection } from '../../core/work.ts';
import { type Runners, readTestSelections } from '../shell/read.ts';
import type { WorkingTree } from '../tree/tree.ts';
import { findProject, PACKAGE_MANAGERS, readPackageScript, type WorkspaceLayout } from './projects.ts';

const MAX_SCRIPT_DEPTH = 4;

interface Script {
  file: string;
  directory: string;
  /** Finds its commands in the text of that file. */
  extract(text: string): string | undefined;
}

function readRecipe(makefile: string, target: string): string | undefined {
  const rule = makefile.split(/\n(?!\t)/).find((each) => each.startsWith(`${target}:`));
  return rule
    ?.split(/\n\t@?/)
    .slice(1)
    .join(' && ');
}

function locateScript(
  layout: WorkspaceLayout,
  { task, directory, members, recursive }: TestSelection,
): Script | undefined {
  if (!task || members.length > 0 || recursive) return undefined;
  const { program, name } = task;
  if (program.endsWith('.sh')) return { file: posix.join(directory, program), directory, extract: (text) => text };
  if (program === 'make') {
    return { file: posix.join(directory, 'Makefile'), directory, extract: (text) => readRecipe(text, name) };
  }
  if (!PACKAGE_MANAGERS.includes(program)) return undefined;
  // A package manager that is started in a subfolder runs the script of the package around it.
  const project = findProject(layout, posix.join(directory, 'package.json'), 'javascript');
  const file = posix.join(project, 'package.json');
  return { file, directory: project, extract: (text) => readPackageScript(text, name) };
}

/**
 * A selection, followed by those of the test commands in its script. A script that the task itself has written or
 * rewritten does not speak for its project: it is left out, with the scripts that call it, and only what it runs counts.
 */
export async function expandScript(
  runners: Runners,
  tree: WorkingTree,
  layout: WorkspaceLayout,
  selection: TestSelection,
): Promise<TestSelection[]> {
  let anyRewritten = false;

  async function isRewritten({ file, extract }: Script, commands: string, name?: string): Promise<boolean> {
    if (!tree.changed.has(file)) return false;
    const text = (await tree.readBase([file])).get(file);
    const before = text === undefined ? undefined : extract(text);
    const isFirstTestScript = before === undefined && name === 'test' && file.endsWith('package.json');
    return before !== commands && !isFirstTestScript;
  }

  async function expand(outer: TestSelection, depth: number): Promise<TestSelection[]> {
    const script = depth < MAX_SCRIPT_DEPTH ? locateScript(layout, outer) : undefined;
    if (!script) return [outer];
    const commands = script.extract(layout.read(script.file)) ?? '';
    const rewritten = commands !== '' && (await isRewritten(script, commands, outer.task?.name));
    anyRewritten ||= rewritten;
    const found = [{ ...outer, directory: script.directory }];
    if (!rewritten && !script.file.endsWith('package.json')) return found;
    for (const inner of readTestSelections(runners, commands, script.directory)) {
      const targets = [...inner.targets, ...outer.targets];
      found.push(...(await expand({ ...inner, targets, filters: [...inner.filters, ...outer.filters] }, depth + 1)));
    }
    return found;
  }

  const selections = await expand(selection, 0);
  const innermost = selections.filter((each) => !locateScript(layout, each));
  // A script that runs no known runner cannot be judged in any other way.
  return anyRewritten && innermost.length > 0 ? innermost : selections;
}
