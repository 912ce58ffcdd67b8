// `init --skills` and `init --rules`: files for the project to commit, which any agent can read with no install.
import { join, relative } from 'node:path';
import type { SkillLibrary } from '../../../../compiler/skills.ts';
import { toRelativePath } from '../../../adviser/files.ts';
import { buildSkillFiles } from '../../../agents/shared/install-parts.ts';
import { UsageError } from '../../../lib/errors.ts';
import { FileTransaction, resolveRealPath } from '../../../lib/file-transaction.ts';
import { createFile } from '../../../loop/workspace-files.ts';

const RULES_MARK = '<!-- tiergate: starter rules -->';

/** What became of one starter file, and what to tell the person. */
export interface StarterResult {
  file: string;
  written: boolean;
  lines: string[];
}

/** A repository's links may lead anywhere. One that stays inside is followed, as from AGENTS.md to CLAUDE.md. */
function resolveInside(root: string, path: string): string {
  const real = resolveRealPath(join(root, path));
  if (toRelativePath(resolveRealPath(root), real) !== undefined) return real;
  throw new UsageError(`${join(root, path)} leads out of the repository, by a link. Remove the link, and run again.`);
}

export function writeProjectSkills(root: string, { skills }: SkillLibrary): StarterResult[] {
  const folder = resolveInside(root, '.agents/skills');
  const results = buildSkillFiles({ folder: '', skills: [...skills.values()] }).map(({ path, text }) => {
    const inner = relative('skills', path).replaceAll('\\', '/');
    return { file: join(folder, inner), written: createFile(folder, inner, text) };
  });
  const count = results.filter(({ written }) => written).length;
  const summary = `Wrote ${count} of ${results.length} skills to ${folder}${count < results.length ? ', and kept the others' : ''}.`;
  return results.map((result, index) => ({ ...result, lines: index === 0 ? [summary] : [] }));
}

export function addProjectRules(root: string, { core }: SkillLibrary): StarterResult {
  const file = resolveInside(root, 'AGENTS.md');
  const transaction = new FileTransaction();
  const before = transaction.text(file) ?? '';
  if (before.includes(RULES_MARK)) return { file, written: false, lines: [`Kept ${file}, which has the rules.`] };
  const gap = before === '' ? '' : before.endsWith('\n') ? '\n' : '\n\n';
  const added = `${gap}${RULES_MARK}\n## Working rules\n\n${core}\n`;
  transaction.write(file, before + (before.includes('\r\n') ? added.replaceAll('\n', '\r\n') : added), 0o644);
  transaction.commit(file);
  return { file, written: true, lines: [`Added the starter rules to ${file}.`] };
}
