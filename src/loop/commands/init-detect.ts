// Proposes loop settings from a workspace's files, without running anything.
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT_IDS } from '../../agents/index.ts';
import type { Env } from '../../config/variables.ts';
import { detectChecks } from '../../evidence/gate.ts';
import { isInstalled } from '../../launch/is-installed.ts';
import { isObject, parseObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';

/**
 * The first row whose files are all there gives the command. None may write a lock file, which would count as the
 * worker's change. Cargo, Go, Maven and Gradle fetch what they need when they test.
 */
const NODE_SETUP = {
  'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
  'yarn.lock .yarnrc.yml': 'yarn install --immutable',
  'yarn.lock': 'yarn install --frozen-lockfile',
  'bun.lock': 'bun install --frozen-lockfile',
  'bun.lockb': 'bun install --frozen-lockfile',
  'package-lock.json': 'npm ci',
  'npm-shrinkwrap.json': 'npm ci',
  'package.json': 'npm install --no-package-lock',
};
const OTHER_SETUP: Record<string, string>[] = [
  { 'uv.lock': 'uv sync --locked', 'poetry.lock': 'poetry install', 'pdm.lock': 'pdm sync' },
  { 'Gemfile.lock': 'bundle install' },
  { 'composer.lock': 'composer install' },
];
const NEEDS_INSTALLING = ['dependencies', 'devDependencies', 'optionalDependencies', 'workspaces'];
/** Signals run on every tick, so only the tests are proposed. */
const NOT_A_TEST = / run (lint|typecheck)$/;

const SENSITIVE_FOLDER =
  /^(auth|authentication|authorization|payments?|billing|migrations?|migrate|alembic|deploy|deployments?|infra|terraform|k8s|helm|prod|production)$/i;
const SKIPPED_FOLDER =
  /^(\..*|node_modules|vendor|venv|env|site-packages|target|build|dist|out|coverage|docs?|examples?|tests?|__tests__|spec|fixtures)$/i;
const MAX_DEPTH = 8;
const MAX_FOLDERS = 20_000;

function hasPackagesToInstall(root: string): boolean {
  const file = join(root, 'package.json');
  const manifest = existsSync(file) ? parseObject(readTextFile(file)) : undefined;
  const lists = NEEDS_INSTALLING.map((key) => manifest?.[key]);
  return (
    existsSync(join(root, 'pnpm-workspace.yaml')) ||
    lists.some((list) => (Array.isArray(list) || isObject(list)) && Object.keys(list).length > 0)
  );
}

function detectSetup(root: string): string[] {
  const arePresent = (files: string) => files.split(' ').every((file) => existsSync(join(root, file)));
  const groups = hasPackagesToInstall(root) ? [NODE_SETUP, ...OTHER_SETUP] : OTHER_SETUP;
  return groups.flatMap((rows) => Object.entries(rows).find(([files]) => arePresent(files))?.[1] ?? []);
}

function listFolders(path: string): string[] {
  try {
    return readdirSync(path, { withFileTypes: true }).flatMap((entry) => (entry.isDirectory() ? entry.name : []));
  } catch {
    // For example, a container's data folder that belongs to another user.
    return [];
  }
}

function findSensitiveFolders(root: string): string[] {
  const found = existsSync(join(root, '.github/workflows')) ? ['.github/workflows'] : [];
  const toVisit: string[][] = [[]];
  for (const parent of toVisit) {
    for (const name of listFolders(join(root, ...parent))) {
      const path = [...parent, name];
      if (SENSITIVE_FOLDER.test(name)) found.push(path.join('/'));
      else if (!SKIPPED_FOLDER.test(name) && path.length < MAX_DEPTH && toVisit.length < MAX_FOLDERS)
        toVisit.push(path);
    }
  }
  return found.sort();
}

export function detectLoopSettings(root: string, env: Env) {
  const gate = detectChecks(root);
  return {
    worker: AGENT_IDS.find((agent) => isInstalled(agent, env)),
    signals: gate.filter((command) => !NOT_A_TEST.test(command)),
    setup: detectSetup(root),
    gate,
    protected: findSensitiveFolders(root).map((folder) => `${folder}/**`),
  };
}

export type DetectedLoopSettings = ReturnType<typeof detectLoopSettings>;
