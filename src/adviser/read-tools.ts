// The adviser's tools: list, search and read. It cannot change or run anything.
import { posix } from 'node:path';
import type Anthropic from '@anthropic-ai/sdk';
import { z } from 'zod';
import { UsageError } from '../lib/errors.ts';
import type { WorkflowContext } from './context.ts';
import { containsPath, type ReadableFiles } from './files.ts';
import { git } from './git/run.ts';

const MAX_RESULT_BYTES = 24_000;
const MAX_TOTAL_RESULT_BYTES = 200_000;
const MAX_LINE_CHARS = 500;
const MAX_SEARCHED_FILES = 500;

/** The lines that the tools have shown to the model. */
export interface LinesRead {
  has(file: string, line: number): boolean;
}

/** One line of a tool's result, with its location if it comes from a file. */
interface ResultLine {
  text: string;
  location?: [file: string, line: number];
}

const folderInput = z
  .string()
  .optional()
  .describe('A folder, relative to the top of the workspace. The default is all of it.');
const lineInput = z.int().min(1).optional();
const TOOL_INPUTS = {
  list: z.object({ folder: folderInput }).describe('Lists the files in a folder and below it.'),
  search: z
    .object({
      text: z
        .string()
        .min(1)
        .max(200)
        .regex(/^[^\n\0]*$/),
      folder: folderInput,
    })
    .describe('Finds the lines that hold this exact text, in any letter case. It is not a pattern.'),
  read: z
    .object({ path: z.string(), from: lineInput, to: lineInput })
    .describe('Shows a file with line numbers: all of it, or the lines `from` to `to`.'),
};

export const READ_TOOLS: Anthropic.Tool[] = Object.entries(TOOL_INPUTS).map(([name, input]) => {
  const { description, properties, required } = z.toJSONSchema(input);
  return { name, description, input_schema: { type: 'object', properties, required } };
});

function normalizePath(path: string): string {
  return posix.normalize(path.replaceAll('\\', '/')).replace(/^\.$|\/$/, '');
}

function listPathsUnder(paths: string[], folder = '.'): string[] {
  const top = normalizePath(folder).replace(/^\.$/, '');
  return paths.filter((path) => containsPath(top, path));
}

function toResultLines(file: string, text: string, prefix: string): (ResultLine & { fullText: string })[] {
  const lines = text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
  return lines.map((fullText, index) => ({
    fullText,
    text: `${prefix}${index + 1}: ${fullText.length > MAX_LINE_CHARS ? `${fullText.slice(0, MAX_LINE_CHARS)} [line cut]` : fullText}`,
    location: [file, index + 1],
  }));
}

export function createReadTools(context: WorkflowContext, files: Pick<ReadableFiles, 'paths' | 'read'>) {
  const shown = new Map<string, Set<number>>();
  let bytesLeft = MAX_TOTAL_RESULT_BYTES;

  async function search({ text, folder }: z.infer<typeof TOOL_INPUTS.search>): Promise<ResultLine[]> {
    // git only finds the candidate files. Their text comes from `files.read`, which withholds secrets.
    const flags = ['-l', '-z', '-I', '-i', '-F', '--untracked', '--no-textconv', '--no-recurse-submodules'];
    const found = new Set((await git(context, ['grep', ...flags, '-e', text], { allowedExitCode: 1 })).split('\0'));
    const paths = listPathsUnder(files.paths, folder).filter((path) => found.has(path));
    const rows: ResultLine[] = [];
    for (const path of paths.slice(0, MAX_SEARCHED_FILES)) {
      const all = toResultLines(path, await files.read(path).catch(() => ''), `${path}:`);
      for (const row of all) if (row.fullText.toLowerCase().includes(text.toLowerCase())) rows.push(row);
      if (rows.length > MAX_RESULT_BYTES) break;
    }
    const unsearched = paths.length - MAX_SEARCHED_FILES;
    return unsearched > 0 ? [...rows, { text: `[${unsearched} more files match. Ask for less.]` }] : rows;
  }

  async function runTool({ name, input }: Anthropic.ToolUseBlock): Promise<ResultLine[]> {
    if (name === 'search') return search(TOOL_INPUTS.search.parse(input));
    if (name === 'list') {
      const { folder } = TOOL_INPUTS.list.parse(input);
      return listPathsUnder(files.paths, folder).map((text) => ({ text }));
    }
    if (name !== 'read') throw new UsageError('There is no such tool. Use list, search or read.');
    const { path, from = 1, to } = TOOL_INPUTS.read.parse(input);
    return toResultLines(normalizePath(path), await files.read(path), '').slice(from - 1, to);
  }

  function formatResult(rows: ResultLine[]): string {
    const lines: string[] = [];
    const isLast = bytesLeft <= MAX_RESULT_BYTES;
    let bytesAllowed = Math.min(MAX_RESULT_BYTES, bytesLeft);
    for (const { text, location } of rows) {
      const bytes = Buffer.byteLength(text) + 1;
      if (bytes > bytesAllowed) {
        if (isLast) bytesLeft = 0;
        return [...lines, `[${rows.length - lines.length} more lines were left out. Ask for less.]`].join('\n');
      }
      bytesAllowed -= bytes;
      bytesLeft -= bytes;
      lines.push(text);
      if (location) shown.set(location[0], (shown.get(location[0]) ?? new Set<number>()).add(location[1]));
    }
    return lines.join('\n') || 'Nothing was found.';
  }

  async function run(call: Anthropic.ToolUseBlock): Promise<Anthropic.ToolResultBlockParam> {
    const result = { type: 'tool_result', tool_use_id: call.id } as const;
    try {
      if (bytesLeft <= 0) throw new UsageError('The limit on reading has been reached.');
      return { ...result, content: formatResult(await runTool(call)) };
    } catch (error) {
      if (error instanceof UsageError) return { ...result, is_error: true, content: error.message };
      if (error instanceof z.ZodError) return { ...result, is_error: true, content: z.prettifyError(error) };
      throw error;
    }
  }

  const read: LinesRead = { has: (file, line) => shown.get(normalizePath(file))?.has(line) ?? false };
  return { run, read, isExhausted: () => bytesLeft <= 0 };
}
