// Chooses the files that a brief is made from.
import { realpathSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { AGENTS } from '../../agents/index.ts';
import { UsageError } from '../../lib/errors.ts';
import type { WorkflowContext } from '../context.ts';
import { containsPath, type ReadableFiles, toRelativePath } from '../files.ts';

export interface SourceFile {
  path: string;
  text: string;
}

const FOLDER_INSTRUCTION_FILES = [
  ...new Set(AGENTS.flatMap(({ instructionFiles }) => instructionFiles.anyFolder)),
].sort();
const ROOT_INSTRUCTION_FILES = [
  ...AGENTS.flatMap(({ instructionFiles }) => instructionFiles.rootOnly ?? []),
  '.cursorrules',
  'CONTRIBUTING.md',
];
const GENERATED = /\.(map|min\.\w+|lock|snap|svg)$|(^|\/)(package-lock\.json|pnpm-lock\.yaml|go\.sum)$/;
const COMMON_WORDS = new Set(
  `about add after all also and any are before but can change could does each file fix for from has have how into its make
  more must new not now one only our out please should some than that the their them then there these they this use was
  what when where which while will with without would you`.split(/\s+/),
);
const MAX_WORDS = 40;
const MAX_FOUND = 5;
const MAX_SEARCHED_FILES = 3000;
const MAX_SEARCHED_CHARACTERS = 32_000_000;

/** Turns a path that the user gave into one relative to the workspace's root. The root itself is ''. */
export function toWorkspacePath({ root, directory }: WorkflowContext, given: string): string {
  const inside =
    toRelativePath(root, resolve(directory, given)) ??
    toRelativePath(realpathSync(root), resolve(realpathSync(directory), given));
  if (inside === undefined) throw new UsageError(`${given} is outside the workspace. Name files inside ${root}.`);
  return inside;
}

/** Undefined for a file that the adviser may not or cannot read. */
export async function readSource(files: ReadableFiles, path: string): Promise<SourceFile | undefined> {
  try {
    return { path, text: await files.read(path) };
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

/** In lower case, without the endings that keep "retries" from finding "retry". */
export function extractKeywords(text: string): string[] {
  const words = text.toLowerCase().match(/[\p{L}_][\p{L}\p{N}_]{2,}/gu) ?? [];
  const stems = words
    .filter((word) => !COMMON_WORDS.has(word))
    .map((word) => word.replace(/(?<=.{4})(ies|ing|ed|es|s)$/, ''));
  return [...new Set(stems)].slice(0, MAX_WORDS);
}

/** A folder stands for the files in it. A named file that cannot be read is an error that says why. */
export async function expandNamedPaths(
  context: WorkflowContext,
  files: ReadableFiles,
  names: string[],
): Promise<string[]> {
  const paths: string[][] = [];
  for (const name of names) {
    const path = toWorkspacePath(context, name);
    const inside = files.paths.filter((other) => other !== path && containsPath(path, other));
    if (inside.length === 0) await files.read(path);
    paths.push(inside.length > 0 ? inside : [path]);
  }
  // Files that were named one by one come before those of folders.
  return [...new Set(paths.sort((a, b) => Number(a.length > 1) - Number(b.length > 1)).flat())];
}

/** The files that best match a task. A rare word counts for more than a common one, and most of all in a path. */
export async function findRelevantPaths(
  context: WorkflowContext,
  files: ReadableFiles,
  task: string,
): Promise<string[]> {
  const words = extractKeywords(task);
  const findWords = (text: string) => {
    const lower = text.toLowerCase();
    return words.filter((word) => lower.includes(word));
  };
  const namedPaths = new Set(task.match(/[\p{L}\p{N}_./@-]+\.\w+/gu));
  const candidates = files.paths
    .filter((path) => !GENERATED.test(path) && !FOLDER_INSTRUCTION_FILES.includes(posix.basename(path)))
    .map((path) => ({ path, isNamed: namedPaths.has(path), inPath: findWords(path) }))
    .sort((a, b) => Number(b.isNamed) - Number(a.isNamed) || b.inPath.length - a.inPath.length)
    .slice(0, MAX_SEARCHED_FILES);

  const searched = [];
  const fileCounts = new Map<string, number>();
  let characters = 0;
  for (const candidate of candidates) {
    if (characters > MAX_SEARCHED_CHARACTERS || context.signal.aborted) break;
    const source = await readSource(files, candidate.path);
    if (!source) continue;
    characters += source.text.length;
    const inText = findWords(source.text);
    for (const word of new Set([...inText, ...candidate.inPath])) fileCounts.set(word, (fileCounts.get(word) ?? 0) + 1);
    searched.push({ ...candidate, inText, length: source.text.length });
  }

  const weigh = (found: string[]) =>
    found.reduce((sum, word) => sum + Math.log(1 + searched.length / (fileCounts.get(word) ?? 1)), 0);
  return searched
    .map(({ path, isNamed, inPath, inText, length }) => {
      // A very long file holds most words by chance.
      const score = 2 * weigh(inPath) + weigh(inText) / Math.log10(10 + length / 1000);
      return { path, isNamed, score };
    })
    .filter(({ isNamed, score }) => isNamed || score > 0)
    .sort((a, b) => Number(b.isNamed) - Number(a.isNamed) || b.score - a.score)
    .slice(0, MAX_FOUND)
    .map(({ path }) => path);
}

/** The project's rules for agents: those of the root, and of the folders above `paths`. */
export async function readInstructionFiles(files: ReadableFiles, paths: string[]): Promise<SourceFile[]> {
  const nested = files.paths.filter(
    (rules) =>
      FOLDER_INSTRUCTION_FILES.includes(posix.basename(rules)) &&
      paths.some((path) => containsPath(posix.dirname(rules), path)),
  );
  const sources: SourceFile[] = [];
  for (const path of [...FOLDER_INSTRUCTION_FILES, ...nested, ...ROOT_INSTRUCTION_FILES]) {
    const source = files.paths.includes(path) ? await readSource(files, path) : undefined;
    // One is often a link to another, or a copy.
    if (source?.text.trim() && !sources.some(({ text }) => text === source.text)) sources.push(source);
  }
  return sources;
}
