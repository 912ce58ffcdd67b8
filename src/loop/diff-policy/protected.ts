// Finds changes that need review because of a file's name or type.
import { isSecretPath } from '../../adviser/files.ts';
import { isAsset } from '../../adviser/git/generated-files.ts';
import { AGENTS } from '../../agents/index.ts';
import { type CommitChange, SUBMODULE_MODE, SYMLINK_MODE } from './changes.ts';
import { needsReview, type PolicyFinding } from './findings.ts';
import { createPathMatcher, escapeControls } from './paths.ts';
import { getDiffPolicy } from './policy.ts';

/** For a name such as OAuthClient or SignIn, gives each word and also each adjacent pair joined ("oauth", "signin"). */
function splitPathWords(path: string): string[] {
  return path.split(/[^A-Za-z]+/).flatMap((name) => {
    const parts = name.match(/[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [];
    return parts.flatMap((part, index) => [part, part + (parts[index + 1] ?? '')]).map((word) => word.toLowerCase());
  });
}

function listAgentPaths(): string[] {
  return AGENTS.flatMap(({ instructionFiles: { anyFolder, rootOnly = [] }, settingsPaths }) => [
    ...anyFolder,
    ...rootOnly.map((path) => `/${path}`),
    ...settingsPaths,
  ]);
}

export function checkProtectedPaths(paths: string[], patterns: string[]): PolicyFinding[] {
  const isListed = createPathMatcher(patterns);
  const areas = Object.entries(getDiffPolicy().protected);
  // They are an entry of their own, so that no edit of the policy file can leave them unprotected.
  areas.push(["agents' instructions", { paths: createPathMatcher(listAgentPaths()) }]);
  return paths.flatMap((path) => {
    if (isListed(path)) return needsReview(`it changes the protected path ${escapeControls(path)}`);
    if (isSecretPath(path)) return needsReview(`it changes ${escapeControls(path)}, which may hold secrets`);
    const words = splitPathWords(path);
    const area = areas.find(([, rule]) => rule.paths?.(path) || rule.words?.some((word) => words.includes(word)));
    return area ? needsReview(`it changes ${escapeControls(path)}, which is a part of ${area[0]}`) : [];
  });
}

/** Changes whose effect a diff does not show. */
export function checkOpaqueChange({ path, before, after, added }: CommitChange): PolicyFinding[] {
  const modes = [before?.mode, after?.mode];
  if (modes.includes(SUBMODULE_MODE)) return [needsReview(`it changes the submodule ${escapeControls(path)}`)];
  if (modes.includes(SYMLINK_MODE)) return [needsReview(`it changes the symbolic link ${escapeControls(path)}`)];
  if (path.includes('\uFFFD')) return [needsReview(`it changes ${escapeControls(path)}, whose name is not UTF-8`)];
  const isBinary = !isAsset(path) && added.some((line) => line.includes('\0'));
  return isBinary ? [needsReview(`it changes the binary file ${escapeControls(path)}`)] : [];
}
