// Reads the SKILL.md files of a git URL or a folder. Nothing is checked out, so no hook, filter or script of the source runs.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { UsageError } from '../lib/errors.ts';
import { runGit } from '../lib/git.ts';

const FETCH_TIMEOUT_MS = 120_000;
const MAX_SKILLS = 1000;
const MAX_SKILL_BYTES = 1024 * 1024;
const GIT_URL = /^(?:(?:https|ssh|file):\/\/|[\w.-]+@[\w.-]+:)/;
const SKILL_FILE = /(?:^|\/)skill\.md$/i;

export interface SkillSource {
  /** A git URL, or a folder's absolute path. */
  source: string;
  /** The branch, tag or commit that was asked for. */
  ref?: string;
}

export interface SourceContent {
  /** Absent for a folder. */
  commit?: string;
  files: { path: string; bytes: Buffer }[];
}

export function parseSource(written: string, ref?: string): SkillSource {
  if (/^https?:\/\/[^/]*@/.test(written)) {
    throw new UsageError('The URL holds a login, which the lock file would keep. Use a git credential helper, or ssh.');
  }
  if (GIT_URL.test(written)) return { source: written, ref };
  if (!statSync(written, { throwIfNoEntry: false })?.isDirectory()) {
    throw new UsageError(
      `${written} is neither a folder nor a git URL. A URL starts with https://, ssh://, file:// or git@.`,
    );
  }
  if (ref)
    throw new UsageError(`--ref needs a git URL. For a repository on this machine, write file://${resolve(written)}.`);
  return { source: resolve(written) };
}

function checkLimits(source: string, files: { path: string; size: number }[]): void {
  const large = files.find(({ size }) => size > MAX_SKILL_BYTES);
  if (large) throw new UsageError(`${large.path} in ${source} is larger than 1 MiB, so it cannot be a skill.`);
  if (files.length > MAX_SKILLS)
    throw new UsageError(`${source} has over ${MAX_SKILLS} skills. Name one of its folders.`);
}

/** Links are not followed, since one could make any file of the user's part of a prompt. */
function listSkillFiles(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return ['.git', 'node_modules'].includes(entry.name) ? [] : listSkillFiles(path);
    return entry.isFile() && SKILL_FILE.test(entry.name) ? [path] : [];
  });
}

function readFolder(folder: string): SourceContent {
  if (!statSync(folder, { throwIfNoEntry: false }))
    throw new UsageError(`${folder} is gone. Remove its skills, or add them from their new place.`);
  const files = listSkillFiles(folder).map((path) => ({ path: relative(folder, path), size: statSync(path).size }));
  checkLimits(folder, files);
  return { files: files.map(({ path }) => ({ path, bytes: readFileSync(join(folder, path)) })) };
}

async function readRepository({ source, ref = 'HEAD' }: SkillSource, gitDir: string): Promise<SourceContent> {
  async function git(...args: string[]): Promise<Buffer> {
    const options = { encoding: 'latin1' as const, timeoutMs: FETCH_TIMEOUT_MS };
    const { error, stdout, stderr } = await runGit([`--git-dir=${gitDir}`, ...args], options);
    if (!error) return Buffer.from(stdout, 'latin1');
    const cause = stderr.trim().split('\n')[0] || (error.killed ? 'it took over two minutes' : error.code);
    throw new UsageError(`git could not read ${source} (${cause}). Check the URL, the ref and your access.`);
  }
  await git('init', '--quiet', '--bare', '--template=');
  await git('fetch', '--quiet', '--depth=1', '--no-tags', '--no-recurse-submodules', '--', source, ref);
  const commit = String(await git('rev-parse', 'FETCH_HEAD^{commit}')).trim();
  const listing = String(await git('ls-tree', '-r', '-l', '-z', commit));
  // Only a regular file has a mode that begins with 100.
  const blobs = [...listing.matchAll(/(?:^|\0)100\d{3} blob (\w+) +(\d+)\t([^\0]+)/g)]
    .map(([, id = '', size, path = '']) => ({ id, size: Number(size), path }))
    .filter(({ path }) => SKILL_FILE.test(path));
  checkLimits(source, blobs);
  const files: SourceContent['files'] = [];
  for (const { id, path } of blobs) files.push({ path, bytes: await git('cat-file', 'blob', id) });
  return { commit, files };
}

/** `scratch` is an empty folder that the caller removes. */
export async function readSource(source: SkillSource, scratch: string): Promise<SourceContent> {
  return GIT_URL.test(source.source) ? readRepository(source, join(scratch, 'git')) : readFolder(source.source);
}
