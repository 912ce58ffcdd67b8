// The command line is bundled, because hooks run it on every tool use and loading many small files is most of its time.
// bin/bundle.js loads the result. This runs after `tsc`, whose output it calls.
import { homedir } from 'node:os';
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { loadSkills } from '../dist/compiler/skills.js';
import { getProfileFile } from '../dist/src/config/profile.js';
import { settingsSchema } from '../dist/src/config/schema.js';
import { defaultSettings } from '../dist/src/config/settings-file.js';
import { PROFILES } from '../dist/src/core/rule.js';
import { UsageError } from '../dist/src/lib/errors.js';
import { RESULTS } from '../dist/src/lib/precomputed.js';
import { describeSchema } from '../dist/src/lib/yaml/normalise.js';
import { findClasses } from '../dist/src/routing/classifier/word-classes.js';
import { loadRules } from '../dist/src/routing/load-rules.js';
import { hashOfSources } from './sources.js';

// Parse the shipped files now, so that the results can go into the bundle. `route` takes 2.7 times the CPU without this.
try {
  defaultSettings();
  describeSchema(settingsSchema);
  findClasses('');
  await import('../dist/src/budget/billing-terms.js');
  for (const profile of PROFILES) loadRules(getProfileFile(profile), loadSkills([]), homedir());
} catch (error) {
  // The command that reads the invalid file will report it.
  if (!(error instanceof UsageError)) throw error;
}

/** A plugin that replaces `from` with `to` in one source file. */
function replaceInSource(file, from, to) {
  return {
    name: `replace in ${file}`,
    transform: {
      filter: { id: `**/${file}` },
      handler(code) {
        if (!code.includes(from)) throw new Error(`${file} no longer holds ${from}. Update scripts/bundle.js.`);
        return code.replace(from, () => to);
      },
    },
  };
}

const { output } = await build({
  input: ['src/cli/main.ts', 'src/cli/hook.ts'],
  platform: 'node',
  preserveEntrySignatures: 'allow-extension',
  // Few commands load these. libsql is bundled but its native part is not, so package.json pins its exact version.
  external: ['pg', 'pg-boss', 'jsonc-parser', 'undici', 'google-auth-library', /^@(aws-sdk|smithy)\//],
  // The same parser as ES modules, which need not run before they are used.
  resolve: { alias: { yaml: fileURLToPath(new URL('browser/index.js', import.meta.resolve('yaml/package.json'))) } },
  plugins: [
    replaceInSource('src/lib/precomputed.ts', 'new Map<string, string>()', `new Map(${JSON.stringify([...RESULTS])})`),
    replaceInSource('src/lib/build-id.ts', "''", `'${hashOfSources()}'`),
    // It awaits as it loads, which CommonJS cannot, and a script that V8 has cached has no `import()` of its own.
    replaceInSource('src/lib/codings.ts', "import('./zstd.ts')", "module.import('../src/lib/zstd.js')"),
    // Finding a package by its own name would start Node's resolver of ES modules.
    replaceInSource(
      'src/lib/package.ts',
      "createRequire(import.meta.url).resolve('tiergate/package.json')",
      "join(__dirname, '../../package.json')",
    ),
  ],
  output: {
    dir: 'dist/cli',
    cleanDir: true,
    format: 'cjs',
    strict: true,
    // A script that V8 has cached has no `import()` of its own.
    dynamicImportInCjs: false,
    entryFileNames: '[name].cjs',
    chunkFileNames: '[name]-[hash].cjs',
    // V8 keeps a source with any other character at two bytes for each.
    charset: 'ascii',
    // Only the names of variables are shortened, so a stack trace reads as before.
    minify: {
      compress: false,
      mangle: { toplevel: false, keepNames: { function: true, class: true } },
      codegen: { removeWhitespace: false },
    },
    comments: { legal: true, annotation: false, jsdoc: false },
    // In files of their own, so that a command with no file of the user's to check never loads them.
    codeSplitting: {
      includeDependenciesRecursively: false,
      groups: [
        { name: 'yaml', test: /node_modules[\\/]yaml[\\/]/ },
        { name: 'zod', test: /node_modules[\\/]zod[\\/]/ },
        { debugName: 'schemas', name: (id) => basename(id, '.ts'), test: /(config|compiler)[\\/][\w-]*schema\.ts$/ },
        // The settings' schema needs this as it loads, so it cannot be in the file that loads the schema.
        { name: 'time-zone', test: /time-zone\.ts$/ },
      ],
    },
  },
});

// Of two files that require each other, one would find the other's exports undefined as it loads.
const importsOf = new Map(output.map(({ fileName, imports = [] }) => [fileName, imports]));
const checked = new Set();

function refuseCycles(file, path) {
  if (path.includes(file))
    throw new Error(`The bundle has a cycle: ${[...path, file].join(' > ')}. Add a group for what they share.`);
  if (checked.has(file)) return;
  for (const next of importsOf.get(file) ?? []) refuseCycles(next, [...path, file]);
  checked.add(file);
}

for (const file of importsOf.keys()) refuseCycles(file, []);
