// The inputs that more than one group uses.
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Said } from '../overhead/script.ts';
import { stepOf } from '../overhead/script.ts';
import { listing, prose, testRun } from '../overhead/text.ts';
import { seeded } from '../random.ts';
import type { Setup } from './feature.ts';

const FILES_PER_FOLDER = 25;
const FOLDERS_PER_PACKAGE = 20;
const STEPS_PER_TURN = 12;
const RESULT_BYTES = 800;
/** The project's check before a push. */
export const GATE = 'git diff --check';
export const TASK = 'Fix the crash in the export of invoices';

/** A folder that `make` fills, unless an earlier run has. One that was interrupted is made again. */
export async function keep({ inputs }: Setup, name: string, make: (folder: string) => unknown): Promise<string> {
  const [folder, partial] = [join(inputs, name), join(inputs, `${name}.partial`)];
  if (existsSync(folder)) return folder;
  console.error(`Making ${name}…`);
  rmSync(partial, { recursive: true, force: true });
  mkdirSync(partial, { recursive: true });
  await make(partial);
  renameSync(partial, folder);
  return folder;
}

export function sourcePath(index: number): string {
  const folder = Math.floor(index / FILES_PER_FOLDER);
  return `packages/p${Math.floor(folder / FOLDERS_PER_PACKAGE)}/src/m${folder}/part${index}.js`;
}

/** Lines of code, without a listing's numbers. */
const sourceText = (seed: number, bytes: number) => listing(seeded(seed), bytes).replace(/^\d+\t/gm, '');

function git(cwd: string, args: string[], input?: string): void {
  execFileSync('git', args, { cwd, input, env: { PATH: process.env.PATH }, stdio: 'pipe' });
}

function makeRepository(cwd: string, files: number): void {
  const add = (path: string, text: string) => `M 644 inline ${path}\ndata ${Buffer.byteLength(text)}\n${text}\n`;
  const commit = [
    'commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 5\nStart\n',
    add('package.json', JSON.stringify({ scripts: { test: 'node --test' } })),
    add('.tiergate/loop.yaml', `gate: [${GATE}]\n`),
    ...Array.from({ length: files }, (_, index) => add(sourcePath(index), sourceText(index, 600))),
  ];
  git(cwd, ['init', '--initial-branch', 'main']);
  git(cwd, ['fast-import'], commit.join(''));
}

/** A git repository with one commit and no changes. `edit` adds to the first of its files. */
export async function openRepository(setup: Setup, files: number) {
  const root = await keep(setup, `repository-${files}`, (folder) => makeRepository(folder, files));
  git(root, ['reset', '--hard']);
  let edits = 0;
  function edit(changed = 1, bytes = 1): string[] {
    const paths = Array.from({ length: changed }, (_, index) => sourcePath(index));
    for (const path of paths) appendFileSync(join(root, path), sourceText(++edits, bytes));
    return paths;
  }
  return { root, edit };
}

export interface PastStep {
  /** What the person said before it, if it opens a turn. */
  prompt?: string;
  call: Required<Said>['call'];
  result: string;
}

/** An agent's steps with short results, so that a history has many messages. No two tags give the same message. */
export function pastSteps(workspace: string, tag: string, steps: number): PastStep[] {
  const random = seeded(3);
  return Array.from({ length: steps }, (_, step) => {
    const { call } = stepOf(workspace, tag, step);
    const output = (call.input.command === 'npm test' ? testRun : listing)(random, RESULT_BYTES);
    const prompt = step % STEPS_PER_TURN === 0 ? `${TASK}, for ticket ${tag}. ${prose(random, 100)}` : undefined;
    return { prompt, call, result: `${output}${tag}` };
  });
}
