// Finds new dependencies, and new sources for old ones. Another version from the same source is allowed.
import { isLockFile } from '../../adviser/git/generated-files.ts';
import type { CommitChange, CommitTree } from './changes.ts';
import { needsReview, type PolicyFinding } from './findings.ts';
import { subtract } from './lists.ts';
import { escapeControls } from './paths.ts';
import { getDiffPolicy } from './policy.ts';
import { parseSettingsFile, selectValues, toTable } from './settings-files.ts';

const MAX_LINE = 2000;
const MAX_QUOTED = 80;
const COMMENT = /(^|\s)(#|\/\/).*/;
const CHECKSUM = /\b(?:sha\d+[-:=]|h1:)[\w+/=]+|(?<=(?:checksum|hash|shasum)"?\s?[:=]\s?"?)[\w/]+|(?<=\.tgz)#\w+/gi;
/** Matches version numbers, but not digits in a name or a URL. */
const VERSION =
  /(?<![\w.]|\/\/|\/\/\S{1,80}@)v?\d+(?:\.(?:\d+|[x*]))+(?:-?(?:alpha|beta|rc)\.?\d*)?(?![\w-]|\.[a-z]+\.)|(?<=[\^~<>=] ?)\d+\b/g;

/** Removes the version, the checksum and punctuation, so that two versions of a dependency compare equal. */
function withoutVersion(declaration: string): string {
  if (declaration.length > MAX_LINE) return declaration;
  const bare = declaration.replace(CHECKSUM, '').replace(VERSION, '');
  return bare.replace(/[\s"',^~<>=!*|]+/g, ' ').trim();
}

/** One line for each entry of a list or a table of dependencies. */
function toDeclarations(value: unknown): string[] {
  if (typeof value !== 'object') return [String(value)];
  if (Array.isArray(value)) return value.map((item) => (typeof item === 'string' ? item : JSON.stringify(item)));
  return Object.entries(toTable(value)).map(([name, wanted]) => {
    if (typeof wanted === 'string') return /^(\d+|latest)$/.test(wanted) ? name : `${name} ${wanted}`;
    const source = Object.entries(toTable(wanted)).filter(
      ([key]) => !/^(version|optional|(default-)?features)$/.test(key),
    );
    return [name, ...source.map(([key, inner]) => `${key} ${JSON.stringify(inner)}`)].join(' ');
  });
}

function readDeclarations(path: string, text: string): string[] | undefined {
  const { keys, lines } = getDiffPolicy().dependencies;
  const listed = keys(path);
  if (listed) {
    const settings = parseSettingsFile(path, text);
    return settings && selectValues(settings, listed).flatMap(toDeclarations);
  }
  const pattern = lines(path) ?? /./;
  const all = text.split('\n').map((line) => line.replace(COMMENT, ''));
  return all.filter((line) => line.length > MAX_LINE || pattern.test(line));
}

function reportNewDependency(path: string, declaration: string | undefined): PolicyFinding[] {
  if (declaration === undefined) return [];
  // A URL may hold a password.
  const quoted = declaration
    .trim()
    .replace(/(?<=\/\/)[^/\s]{1,500}@|\?\S*/g, '')
    .slice(0, MAX_QUOTED);
  return [
    needsReview(
      `it adds a dependency, or changes where one comes from, in ${escapeControls(path)} (${escapeControls(quoted)})`,
    ),
  ];
}

/** Source code can import a dependency by its URL, with no manifest. */
async function findNewImport(
  { path, before, after, added }: CommitChange,
  trees: [CommitTree, CommitTree],
): Promise<string | undefined> {
  const pattern = getDiffPolicy().dependencies.imports(path);
  if (!pattern || !added.some((line) => /\/\/|npm:|jsr:/i.test(line))) return undefined;
  const listUrls = (text: string) =>
    [...text.replace(/^[ \t]*\/\/.*/gm, '').matchAll(new RegExp(pattern, 'gi'))].map(([, url = '']) => url);
  const withoutUrlVersion = (url: string) => url.replace(/@[\^~v]?\d+(\.\d+){0,2}(?=\/|$)/, '@');
  const known = new Set(listUrls(await trees[0].read(before)).map(withoutUrlVersion));
  return listUrls(await trees[1].read(after)).find((url) => !known.has(withoutUrlVersion(url)));
}

export async function checkDependencies(
  change: CommitChange,
  trees: [CommitTree, CommitTree],
): Promise<PolicyFinding[]> {
  const { path, before, after } = change;
  const { keys, lines, opaque } = getDiffPolicy().dependencies;
  const name = escapeControls(path);
  if (after && opaque(path)) return [needsReview(`it changes ${name}, which is or holds a dependency`)];
  const isManifest = (file = '') => Boolean(keys(file) ?? lines(file)) || isLockFile(file);
  if (before && isLockFile(before.path) && after?.path !== before.path) {
    return [needsReview(`it removes the lock file ${escapeControls(before.path)}`)];
  }
  if (!after) return [];
  if (!isManifest(path)) return reportNewDependency(path, await findNewImport(change, trees));

  const now = readDeclarations(path, await trees[1].read(after));
  if (!now) return [needsReview(`it leaves ${name} in a form that cannot be read`)];
  const old = (isManifest(before?.path) && readDeclarations(path, await trees[0].read(before))) || [];
  const added = subtract(now, old, withoutVersion).find((line) =>
    /[a-z]/i.test(withoutVersion(line).replace('--hash', '')),
  );
  return reportNewDependency(path, added);
}
