// The command line is bundled, because hooks run it on every tool use and loading many small files is most of its time.
// bin/bundle.js loads the result. This runs after `tsc`, whose output it calls.
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { parseSync, Visitor } from 'rolldown/utils';
import { loadSkills } from '../dist/compiler/skills.js';
import { defaultSettings } from '../dist/src/config/load.js';
import { settingsSchema } from '../dist/src/config/schema.js';
import { UsageError } from '../dist/src/lib/errors.js';
import { shippedPath } from '../dist/src/lib/package.js';
import { RESULTS } from '../dist/src/lib/precomputed.js';
import { shapesOf } from '../dist/src/lib/yaml/normalise.js';
import { findClasses } from '../dist/src/routing/classifier/word-classes.js';
import { loadRules } from '../dist/src/routing/rules.js';

try {
  defaultSettings();
  shapesOf(settingsSchema);
  findClasses('');
  await import('../dist/src/budget/billing-terms.js');
  loadRules(shippedPath('policies', 'dispatch.yaml'), loadSkills([]));
} catch (error) {
  // The command that reads the faulty file will say so.
  if (!(error instanceof UsageError)) throw error;
}

/** A plugin that writes `to` for `from` in one source file. */
function replacing(file, from, to) {
  return {
    name: `replacing in ${file}`,
    transform: {
      filter: { id: `**/${file}` },
      handler(code) {
        if (!code.includes(from)) throw new Error(`${file} no longer holds ${from}. Update scripts/bundle.js.`);
        return code.replace(from, () => to);
      },
    },
  };
}

/**
 * Writes `{ ...null, ...a, b }` for `{ ...a, b }`, which means the same. Node 20 gives an object that opens with a spread
 * and then gains a field a new hidden class each time, which is slow to make and defeats the caches of all that read it.
 */
function withStableShapes(file, code) {
  const cuts = [0];
  new Visitor({
    ObjectExpression({ properties: [first, second] }) {
      if (second && first.type === 'SpreadElement') cuts.push(first.start);
    },
  }).visit(parseSync(file, code).program);
  return cuts.map((cut, index) => code.slice(cut, cuts[index + 1])).join('...null, ');
}

await build({
  input: ['src/cli/main.ts', 'src/cli/hook.ts'],
  platform: 'node',
  preserveEntrySignatures: 'allow-extension',
  // libsql must match its native part, and few commands load the others.
  external: ['libsql', 'pg', 'jsonc-parser'],
  // The same parser as ES modules, which need not run before they are used.
  resolve: { alias: { yaml: fileURLToPath(new URL('browser/index.js', import.meta.resolve('yaml/package.json'))) } },
  plugins: [
    replacing('src/lib/precomputed.ts', 'new Map<string, string>()', `new Map(${JSON.stringify([...RESULTS])})`),
    // It awaits as it loads, which CommonJS cannot, and a script that V8 has cached has no `import()` of its own.
    replacing('src/lib/codings.ts', "import('./zstd.ts')", "module.import('../src/lib/zstd.js')"),
    // Finding a package by its own name would start Node's resolver of ES modules.
    replacing('src/lib/package.ts', "'tiergate/package.json'", "'../../package.json'"),
    {
      name: 'stable shapes',
      // Last of all, or the bundler would take the empty spreads out again.
      generateBundle(_, chunks) {
        for (const [file, chunk] of Object.entries(chunks)) chunk.code = withStableShapes(file, chunk.code);
      },
    },
  ],
  output: {
    dir: 'dist/cli',
    cleanDir: true,
    format: 'cjs',
    strict: true,
    entryFileNames: '[name].cjs',
    chunkFileNames: '[name]-[hash].cjs',
    // V8 keeps a source with any other character at two bytes for each.
    charset: 'ascii',
    comments: { legal: true, annotation: false, jsdoc: false },
    // In files of their own, so that a command with no file of the user's to check never loads them.
    codeSplitting: {
      includeDependenciesRecursively: false,
      groups: [
        { name: 'yaml', test: /node_modules[\\/]yaml[\\/]/ },
        { name: 'zod', test: /node_modules[\\/]zod[\\/]/ },
        { debugName: 'schemas', name: (id) => basename(id, '.ts'), test: /schema\.ts$/ },
      ],
    },
  },
});
