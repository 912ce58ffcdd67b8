// The rules of docs/architecture.md that neither the compiler nor the linter checks.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';
import { shippedPath } from '../src/lib/package.ts';

/** From the top down. A file may import from its own layer and from those below it. */
const LAYERS = [
  ['src/index.ts', 'src/cli'],
  ['src/doctor'],
  ['routes'],
  ['src/remote-worker'],
  ['src/dashboard', 'src/mcp', 'src/replay', 'src/routing-helper', 'src/trial'],
  ['src/loop'],
  ['src/adviser'],
  ['src/service'],
  ['src/install', 'src/added-skills', 'src/launch', 'src/hooks'],
  ['src/gateway'],
  ['src/monitoring'],
  ['src/dialects'],
  ['src/upstreams'],
  ['src/evidence'],
  ['src/routing'],
  ['src/memory'],
  ['src/transcript'],
  ['src/agents'],
  ['compiler'],
  ['src/reports'],
  ['src/budget'],
  ['src/store'],
  ['src/config'],
  ['src/core'],
  ['src/lib'],
];

const RELATIVE_IMPORT = /\b(?:from |import\(?\s*)'(\.\.?\/[^']+)'/g;
const TYPE_DECLARATION =
  /^\s*(?:export )?(?:interface|type|(?:abstract )?class) ([A-Z]\w*)(?=<| =| \{| extends| implements)/gm;

const SOURCES = ['src', 'routes', 'compiler'].flatMap((folder) =>
  readdirSync(shippedPath(folder), { recursive: true })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => ({
      path: `${folder}/${name.replaceAll('\\', '/')}`,
      text: readFileSync(shippedPath(folder, name), 'utf8'),
    })),
);

function findLayer(path) {
  return LAYERS.findIndex((folders) => folders.some((folder) => path === folder || path.startsWith(`${folder}/`)));
}

function listUpwardImports(sources) {
  return sources.flatMap(({ path, text }) =>
    [...text.matchAll(RELATIVE_IMPORT)]
      .map(([, specifier]) => posix.join(posix.dirname(path), specifier))
      .filter((imported) => findLayer(imported) < findLayer(path))
      .map((imported) => `${path} imports ${imported}`),
  );
}

function listRepeatedTypes(sources) {
  const pathsByName = new Map();
  for (const { path, text } of sources) {
    for (const [, name] of text.matchAll(TYPE_DECLARATION)) {
      pathsByName.set(name, [...(pathsByName.get(name) ?? []), path]);
    }
  }
  return [...pathsByName]
    .filter(([, paths]) => paths.length > 1)
    .map(([name, paths]) => `${name} is declared in ${paths.join(' and ')}`);
}

test('every source file is in a layer, and every layer has source files', () => {
  expect(SOURCES.map(({ path }) => path).filter((path) => findLayer(path) === -1)).toEqual([]);
  expect(LAYERS.flat().filter((folder) => !SOURCES.some(({ path }) => path.startsWith(folder)))).toEqual([]);
});

test('no file imports from a layer above its own', () => {
  expect(listUpwardImports(SOURCES)).toEqual([]);
});

test('no type name is declared twice', () => {
  expect(listRepeatedTypes(SOURCES)).toEqual([]);
});

test.each([
  "import { main } from '../cli/main.ts';",
  "import type { Command } from '../cli/main.ts';",
  "export { main } from '../cli/main.ts';",
  "import '../cli/main.ts';",
  "const { main } = await import(\n  '../cli/main.ts'\n);",
])('the check of the layers finds %j', (text) => {
  expect(listUpwardImports([{ path: 'src/lib/a.ts', text }])).toEqual(['src/lib/a.ts imports src/cli/main.ts']);
});

test.each(['interface Row {}', 'export type Row<T> = T[];', 'export class Row extends Error {}'])(
  'the check of type names finds a second %j',
  (text) => {
    const sources = [
      { path: 'a.ts', text: "import {\n  type Row,\n} from './b.ts';" },
      { path: 'b.ts', text: 'export type Row = string;' },
      { path: 'c.ts', text },
    ];
    expect(listRepeatedTypes(sources)).toEqual(['Row is declared in b.ts and c.ts']);
  },
);
