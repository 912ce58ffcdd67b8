// Builds the dashboard's page into dist/dashboard, with its libraries inside, so that it needs no outside asset.
import { copyFileSync, readdirSync, readFileSync } from 'node:fs';
import { build } from 'rolldown';
import { AGENT_IDS } from '../dist/src/agents/index.js';

const SOURCE = 'src/dashboard/page';
const BUILT = 'dist/dashboard';

function notices({ moduleIds }) {
  const bundled = new Set(
    moduleIds.flatMap((id) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(id.replaceAll('\\', '/'))?.[1] ?? []),
  );
  const texts = [...bundled].sort().map((name) => {
    const licence = readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file));
    if (!licence) throw new Error(`${name} has no licence file to ship with the dashboard.`);
    return `${name}\n\n${readFileSync(`node_modules/${name}/${licence}`, 'utf8')}`;
  });
  return `/*! This file includes these libraries.\n\n${texts.join('\n\n')}*/`;
}

await build({
  input: { page: `${SOURCE}/main.tsx` },
  platform: 'browser',
  tsconfig: `${SOURCE}/tsconfig.json`,
  // The registry of agents cannot run in a browser, so the page gets the list as a constant.
  transform: { define: { AGENT_IDS: JSON.stringify(AGENT_IDS) } },
  output: {
    dir: BUILT,
    cleanDir: true,
    format: 'iife',
    strict: true,
    minify: true,
    comments: false,
    postBanner: notices,
  },
});
for (const name of ['index.html', 'page.css', 'icon.svg']) copyFileSync(`${SOURCE}/${name}`, `${BUILT}/${name}`);
