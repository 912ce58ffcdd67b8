// The diff that a reviewer is shown. A changed file is in it whole, or is listed with the reason why not.
import { closeSync, constants, openSync, readlinkSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { UsageError } from '../../lib/errors.ts';
import { digest } from '../../lib/hash.ts';
import { hasPrivateKey } from '../../lib/secrets/scrub.ts';
import { countMaxTokens } from '../../lib/tokens/ceiling.ts';
import { NotShownError, type WorkflowContext } from '../context.ts';
import { containsPath, isSecretPath, openReadableFiles, type ReadableFiles } from '../files.ts';
import {
  createMovedSecretCheck,
  listChangesSince,
  listEditedSubmodules,
  SAFE_DIFF_ARGS,
  statInWorkspace,
  type WorkingTreeChange,
} from './changes.ts';
import { hashEmptyTree } from './commits.ts';
import { isAsset, isLockFile } from './generated-files.ts';
import { git } from './run.ts';

const MAX_DIFF_TOKENS = 120_000;
const MAX_DIFF_FILES = 400;
/** A token covers at most four bytes, as tokens are counted here. */
const MAX_PATCH_BYTES = MAX_DIFF_TOKENS * 4;
/** Few enough for their names to fit on a command line. */
const FILES_PER_GIT_CALL = 50;
/** As many as git looks at to tell a binary file. */
const SNIFFED_BYTES = 8000;

/** A file that is left out for one of these reasons makes the review partial. */
const PARTIAL_REVIEW_REASONS = [
  'holds a secret',
  'ignored',
  'uncommitted in a submodule',
  'too large',
  'unreadable',
] as const;

type OmissionReason =
  (typeof PARTIAL_REVIEW_REASONS)[number] | 'secret' | 'binary' | 'generated' | 'another repository' | 'not asked for';

export interface OmittedFile {
  path: string;
  reason: OmissionReason;
}

export interface ReviewDiff {
  text: string;
  files: string[];
  leftOut: OmittedFile[];
}

type PatchOrOmission = { patch: string } | { reason: OmissionReason };

export function isPartial({ leftOut }: ReviewDiff): boolean {
  return leftOut.some(({ reason }) => PARTIAL_REVIEW_REASONS.some((unreviewed) => unreviewed === reason));
}

/** Ignores the headers, which change when a new file is staged or committed. */
export function hashDiff({ files, text }: ReviewDiff): string {
  const lines = text
    .split('\n')
    .filter((line) => /^(?!(---|\+\+\+) "?([ab]\/|\/dev\/null))([ +-]|new mode)/.test(line));
  return digest(...files, lines.join('\n'));
}

function isBinaryFile(path: string): boolean {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const start = Buffer.alloc(SNIFFED_BYTES);
    return start.subarray(0, readSync(file, start)).includes(0);
  } catch {
    return false;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function toAdditionPatch(path: string, text: string, kind = 'file'): PatchOrOmission {
  const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  const name = /[\p{Cc}"\\]/u.test(path) ? JSON.stringify(`b/${path}`) : `b/${path}`;
  const head = [`new ${kind}`, '--- /dev/null', `+++ ${name}`, `@@ -0,0 +1,${lines.length} @@`];
  return { patch: `${[...head, ...lines.map((line) => `+${line}`)].join('\n')}\n` };
}

function toOmissionReason(error: unknown): OmissionReason {
  if (!(error instanceof UsageError)) throw error;
  if (!(error instanceof NotShownError)) return 'unreadable';
  // A file with a secret's name is never read, so this one was refused for what is in it.
  return error.reason === 'secret' ? 'holds a secret' : error.reason;
}

function diffPaths(context: WorkflowContext, tree: string, paths: string[], ...flags: string[]): Promise<string> {
  const args = [...SAFE_DIFF_ARGS, ...flags, '--text', '--unified=3', tree, '--', ...paths];
  return git(context, args, { maxBytes: MAX_PATCH_BYTES });
}

function diffOne(context: WorkflowContext, tree: string, { names }: WorkingTreeChange, all: WorkingTreeChange[]) {
  // If a folder has replaced the file, its name also matches the files in it, which are separate changes.
  const below = all
    .flatMap((other) => other.names)
    .filter((other) => !names.includes(other) && names.some((name) => containsPath(name, other)));
  const paths = [...names.map((name) => `:(literal)${name}`), ...below.map((name) => `:(literal,exclude)${name}`)];
  return diffPaths(context, tree, paths);
}

/** The patches by their first lines. There are none if together they are too large. */
async function diffMany(context: WorkflowContext, tree: string, changes: WorkingTreeChange[]) {
  const paths = changes.map(({ path }) => `:(literal)${path}`);
  const output = await diffPaths(context, tree, paths, '--no-renames').catch((error: unknown) =>
    error instanceof NotShownError ? '' : Promise.reject(error),
  );
  const patches = new Map<string, string>();
  // A file's own lines start with a sign or a space. One that has become a link has two patches.
  for (const patch of output.split(/(?<=\n)(?=diff --git )/)) {
    const [header = ''] = patch.split('\n', 1);
    patches.set(header, (patches.get(header) ?? '') + patch);
  }
  return patches;
}

/** git reads the whole index each time that it starts, so it is asked about many of the `wanted` files at once. */
function createPatchReader(
  context: WorkflowContext,
  tree: string,
  all: WorkingTreeChange[],
  wanted: WorkingTreeChange[],
) {
  const plain = wanted.filter(({ isTracked, names, seemsBinary }) => isTracked && names.length === 1 && !seemsBinary);
  const batches: ReturnType<typeof diffMany>[] = [];
  return async (change: WorkingTreeChange): Promise<string> => {
    if (!plain.includes(change)) return diffOne(context, tree, change, all);
    const batch = Math.floor(plain.indexOf(change) / FILES_PER_GIT_CALL);
    batches[batch] ??= diffMany(
      context,
      tree,
      plain.slice(batch * FILES_PER_GIT_CALL, (batch + 1) * FILES_PER_GIT_CALL),
    );
    // A name that git quotes is not found.
    const patch = (await batches[batch]).get(`diff --git a/${change.path} b/${change.path}`);
    return patch ?? diffOne(context, tree, change, all);
  };
}

async function readPatch(
  context: WorkflowContext,
  files: ReadableFiles,
  readTrackedPatch: ReturnType<typeof createPatchReader>,
  change: WorkingTreeChange,
): Promise<PatchOrOmission> {
  const { path, isTracked, seemsBinary } = change;
  const stat = statInWorkspace(context, path);
  const full = join(context.root, path);
  if (!isTracked && stat?.isSymbolicLink()) return toAdditionPatch(path, readlinkSync(full), 'symbolic link');
  if (!isTracked && stat?.isDirectory()) return { reason: 'another repository' };
  if (isAsset(path) && (stat?.isFile() ? isBinaryFile(full) : seemsBinary)) return { reason: 'binary' };
  try {
    if (!isTracked) return toAdditionPatch(path, await files.read(path));
    const patch = await readTrackedPatch(change);
    // A file that is still there must be one that the adviser could read, whatever its size.
    if (stat?.isFile() && files.paths.includes(path)) {
      await files
        .read(path)
        .catch((error: unknown) => toOmissionReason(error) === 'too large' || Promise.reject(error));
    }
    // git finds nothing under a name that is not UTF-8.
    return patch === '' || patch.includes('\0') ? { reason: 'unreadable' } : { patch };
  } catch (error) {
    return { reason: toOmissionReason(error) };
  }
}

/** The changes since `base`, in the files and folders of `only`. The smallest go in first, so that most files fit, and lock files last. */
export async function buildReviewDiff(
  context: WorkflowContext,
  base: string | null,
  only?: string[],
): Promise<ReviewDiff> {
  const tree = base ?? (await hashEmptyTree(context));
  const { changes, ignored } = await listChangesSince(context, tree);
  const files = await openReadableFiles(context);
  const allowed = new Set(files.paths);
  const movesSecret = await createMovedSecretCheck(context, tree, changes);

  const isAskedFor = (name: string) => !only || only.some((chosen) => containsPath(chosen, name));

  function findReasonToWithhold({ path, names, isTracked }: WorkingTreeChange): OmissionReason | undefined {
    if (names.every(isSecretPath)) return 'secret';
    const outOfScope = names.some(isAskedFor) ? undefined : 'not asked for';
    if (names.some(isSecretPath)) return outOfScope ?? 'holds a secret';
    if (names.some((name) => ignored.has(name))) return outOfScope ?? 'ignored';
    // The only files that are still unreadable at this point are tiergate's own settings and store.
    if (!allowed.has(path) && (!isTracked || statInWorkspace(context, path)?.isFile())) return 'secret';
    return outOfScope;
  }

  const inOrder = changes.toSorted(
    (a, b) => Number(isLockFile(a.path)) - Number(isLockFile(b.path)) || a.bytes - b.bytes,
  );
  const withheld = new Map(changes.map((change) => [change, findReasonToWithhold(change)]));
  const wanted = inOrder.filter((change) => !withheld.get(change)).slice(0, MAX_DIFF_FILES);
  const readTrackedPatch = createPatchReader(context, tree, changes, wanted);

  let tokensLeft = MAX_DIFF_TOKENS;
  async function takePatch(change: WorkingTreeChange): Promise<PatchOrOmission> {
    const reason = withheld.get(change) ?? (wanted.includes(change) ? undefined : 'too large');
    const shown = reason ? { reason } : await readPatch(context, files, readTrackedPatch, change);
    if ('reason' in shown) return shown;
    if (hasPrivateKey(shown.patch) || movesSecret(shown.patch)) return { reason: 'holds a secret' };
    const patch = files.scrub(shown.patch, change.path);
    const tokens = countMaxTokens(patch);
    if (tokens > tokensLeft) return { reason: 'too large' };
    tokensLeft -= tokens;
    return { patch };
  }

  const results: ({ path: string } & PatchOrOmission)[] = [];
  for (const change of inOrder) {
    const shown = await takePatch(change);
    const isGenerated = 'reason' in shown && shown.reason === 'too large' && isLockFile(change.path);
    results.push({ path: change.path, ...(isGenerated ? { reason: 'generated' } : shown) });
  }
  for (const path of await listEditedSubmodules(context)) {
    results.push({ path, reason: isAskedFor(path) ? 'uncommitted in a submodule' : 'not asked for' });
  }
  results.sort((a, b) => Number(a.path > b.path) - Number(a.path < b.path));
  const patches = results.filter((result) => 'patch' in result);
  return {
    text: patches.map(({ patch }) => patch).join(''),
    files: [...new Set(patches.map(({ path }) => path))],
    leftOut: results.filter((result) => 'reason' in result),
  };
}
