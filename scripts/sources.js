// Tells whether dist/ was built from the files as they are now.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

const INPUTS = [
  ...JSON.parse(readFileSync('tsconfig.json', 'utf8')).include,
  ...['policies', 'schemas', 'scripts', 'skills', 'package.json', 'package-lock.json', 'tsconfig.json'],
];

export const STAMP = 'dist/.sources';

function listFiles(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return readdirSync(path).flatMap((name) => listFiles(join(path, name)));
}

export function hashOfSources() {
  const hash = createHash('sha256');
  for (const file of INPUTS.flatMap(listFiles).sort()) hash.update(`\0${file}\0`).update(readFileSync(file));
  return hash.digest('hex');
}

export function isBuilt() {
  return existsSync(STAMP) && existsSync('dist/cli/main.cjs') && readFileSync(STAMP, 'utf8') === hashOfSources();
}
