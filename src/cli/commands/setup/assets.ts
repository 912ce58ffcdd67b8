// `assets`: what ships with tiergate, and what the user has put in its place or added to it.
import { existsSync, readdirSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { findFilesNamed } from '../../../../compiler/skill-file.ts';
import { loadSkills } from '../../../../compiler/skills.ts';
import { readInstallTexts } from '../../../agents/shared/install-parts.ts';
import { loadConfig } from '../../../config/load.ts';
import { settingsSchema } from '../../../config/schema.ts';
import type { Config } from '../../../core/config.ts';
import { resolveWorkspace } from '../../../evidence/workspace.ts';
import { readInstallRecord, resolveRecordPath } from '../../../install/record.ts';
import { FileTransaction } from '../../../lib/file-transaction.ts';
import { digest } from '../../../lib/hash.ts';
import { shippedPath } from '../../../lib/package.ts';
import { readTextFile } from '../../../lib/text-file.ts';
import { parseYaml } from '../../../lib/yaml/parse.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport } from '../../output.ts';
import { formatTable } from '../../table.ts';

interface Asset {
  kind: 'skill' | 'worker' | 'policy';
  name: string;
  state: 'shipped' | 'overridden' | 'extended' | 'added';
  /** The shipped file, or null for something that the user added. */
  file: string | null;
  /** The user's files. */
  by: string[];
}

function toAsset(
  kind: Asset['kind'],
  name: string,
  file: string,
  replacement?: string,
  additions: string[] = [],
): Asset {
  if (replacement) return { kind, name, state: 'overridden', file, by: [replacement] };
  return { kind, name, state: additions.length > 0 ? 'extended' : 'shipped', file, by: additions };
}

function listSkillAssets({ contracts: { dirs } }: Config): Asset[] {
  const shipped = loadSkills([]).skills;
  const skills = [...loadSkills(dirs).skills.values()].map(({ id, file }): Asset => {
    const original = shipped.get(id)?.file;
    if (!original) return { kind: 'skill', name: id, state: 'added', file: null, by: [file] };
    return toAsset('skill', id, original, file === original ? undefined : file);
  });
  const ownCore = dirs.flatMap((dir) => findFilesNamed(dir, 'core.md').slice(0, 1)).at(-1);
  return [toAsset('skill', 'core', shippedPath('skills', 'core.md'), ownCore), ...skills];
}

/** Claude Code prefers a project's subagent to the user's, and `install` leaves a copy that was edited. */
function listWorkerAssets({ home }: Config, root: string): Asset[] {
  const { installations } = readInstallRecord(new FileTransaction(), resolveRecordPath(home));
  const installed = installations.flatMap(({ files }) => files);
  return readInstallTexts('claude', 'agents').map(({ name }) => {
    const file = `tiergate-${name}`;
    const candidates = [
      join(root, '.claude', 'agents', file),
      ...installed.flatMap(({ path }) => (basename(path) === file ? path : [])),
    ];
    const own = candidates.find(
      (path) => existsSync(path) && digest(readTextFile(path)) !== installed.find((each) => each.path === path)?.digest,
    );
    return toAsset('worker', basename(file, '.md'), shippedPath('policies', 'install', 'claude', 'agents', name), own);
  });
}

function listPolicyAssets({ file, routing, evidence }: Config): Asset[] {
  const settings = file ? parseYaml(readTextFile(file), settingsSchema, { file }) : undefined;
  const inSettings = (entries: object) => (file && Object.keys(entries).length > 0 ? [file] : []);
  const additions: Record<string, string[]> = {
    [basename(routing.rules)]: routing.profile ? inSettings(routing.extraRules) : [],
    'models.json': inSettings({ ...settings?.models, ...settings?.providers }),
    'runners.json': evidence.runners,
  };
  const names = readdirSync(shippedPath('policies'), { withFileTypes: true }).filter((entry) => entry.isFile());
  return names.map(({ name }) => {
    const replacement = name.startsWith('dispatch') && !routing.profile ? routing.rules : undefined;
    return toAsset('policy', name, shippedPath('policies', name), replacement, additions[name]);
  });
}

export function showAssets(options: WorkspaceOptions): void {
  const config = loadConfig({ env: process.env, file: options.config });
  const { root } = resolveWorkspace(resolve(options.workspace ?? '.'));
  const assets = [...listSkillAssets(config), ...listWorkerAssets(config, root), ...listPolicyAssets(config)];
  const rows = assets.map(({ kind, name, state, by }) => [kind, name, state, by.join(', ')]);
  printReport('assets', { assets }, options, () => formatTable([['kind', 'name', 'state', 'by'], ...rows]));
}
