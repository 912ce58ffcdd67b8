// Installs the locked dependencies unless they are in place, so that `npm start` and `npm test` work on a fresh clone.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const root = new URL('..', import.meta.url);

function packagesIn(lockFile) {
  try {
    return JSON.parse(readFileSync(new URL(lockFile, root), 'utf8')).packages;
  } catch {
    return {};
  }
}

const installed = packagesIn('node_modules/.package-lock.json');
const upToDate = Object.entries(packagesIn('package-lock.json')).every(
  ([path, locked]) => path === '' || locked.optional || installed[path]?.version === locked.version,
);

// The npm that runs this hands its own flags down, as in `npm install -g` or `npm pack --dry-run`.
const HERE = '--no-global --location=project --no-dry-run';

if (!upToDate) {
  const command = `npm ci ${HERE} --include=dev --include=optional --ignore-scripts --no-audit --no-fund`;
  if (spawnSync(command, { cwd: root, shell: true, stdio: ['ignore', 2, 2] }).status !== 0) process.exit(1);
}
