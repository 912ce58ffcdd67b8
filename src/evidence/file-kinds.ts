// What a file is, as far as its path tells.
import { posix } from 'node:path';

/** For each language: its source files, and the files that mark the root of one of its projects or pin its packages. */
const LANGUAGES: Record<string, { source: RegExp; manifest: RegExp; lock?: RegExp }> = {
  javascript: {
    source: /\.([cm]?[jt]sx?|vue|svelte|astro)$/,
    manifest: /^(package\.json|deno\.jsonc?)$/,
    lock: /^(package-lock\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?|deno\.lock)$/,
  },
  python: { source: /\.pyi?$/, manifest: /^(pyproject\.toml|setup\.(py|cfg))$/, lock: /^(uv|poetry|pdm)\.lock$/ },
  go: { source: /\.go$/, manifest: /^go\.mod$/, lock: /^go\.sum$/ },
  rust: { source: /\.rs$/, manifest: /^Cargo\.toml$/, lock: /^Cargo\.lock$/ },
  java: { source: /\.(java|kt|scala|groovy)$/, manifest: /^(pom\.xml|build\.gradle(\.kts)?)$/ },
  ruby: { source: /\.rb$/, manifest: /^Gemfile$/, lock: /^Gemfile\.lock$/ },
  php: { source: /\.php$/, manifest: /^composer\.json$/, lock: /^composer\.lock$/ },
  dotnet: { source: /\.(cs|fs|vb)$/, manifest: /\.sln$/ },
  c: { source: /\.(c|cc|cpp|cxx|h|hpp)$/, manifest: /^$/ },
  swift: { source: /\.swift$/, manifest: /^Package\.swift$/ },
  elixir: { source: /\.exs?$/, manifest: /^mix\.exs$/, lock: /^mix\.lock$/ },
  dart: { source: /\.dart$/, manifest: /^pubspec\.yaml$/, lock: /^pubspec\.lock$/ },
  zig: { source: /\.zig$/, manifest: /^build\.zig$/ },
};

const TEST_FOLDER = /(^|\/)(tests?|specs?|__tests__|e2e)\//;
const TEST_NAME = /[._-](test|spec)s?\.\w+$|(^|\/)(test[_-][^/]*|tests?\.\w+)$|[a-z\d](Tests?|IT|Spec)\.\w+$/;
const TEST_SUPPORT =
  /(^|\/)_*(fixtures?|helpers?|support|utils?|mocks?|snapshots?|testdata|common|setup)_*[/.]|_helper\./;
const PROSE =
  /\.(md|markdown|rst|adoc)$|(^|\/)(docs?\/.*\.txt|(LICEN[CS]E|NOTICE|AUTHORS|COPYING|README|CHANGE(LOG|S)|NOTES|TODO)(\.txt)?)$/i;
/** Text that a program reads. */
const DATA_AS_TEXT =
  /(^|\/)(requirements|constraints|CMakeLists)[^/]*$|(^|\/)(requirements|fixtures?|testdata|templates?|prompts?|data)\//;
const OUTPUT_FOLDER =
  /^(?!(?:.*\/)?(?:src|lib)\/.*(?:dist|build|target|out|obj|bin|coverage|tmp)\/)(?:[^/]+\/)*?(?:dist|build|target|out|obj|bin|coverage|htmlcov|tmp|test-results|playwright-report|TestResults|[^/]+\.egg-info)\//;

export function isProse(path: string): boolean {
  return PROSE.test(path) && !DATA_AS_TEXT.test(path) && !TEST_FOLDER.test(path);
}

export function sourceLanguage(path: string): string | undefined {
  for (const language in LANGUAGES) if (LANGUAGES[language]?.source.test(path)) return language;
  return undefined;
}

export function manifestLanguage(path: string): string | undefined {
  const name = posix.basename(path);
  for (const language in LANGUAGES) if (LANGUAGES[language]?.manifest.test(name)) return language;
  return undefined;
}

export function lockFileLanguage(path: string): string | undefined {
  const name = posix.basename(path);
  return Object.keys(LANGUAGES).find((language) => LANGUAGES[language]?.lock?.test(name));
}

/** A test, or a helper or fixture beside the tests. */
export function belongsToTests(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_NAME.test(path);
}

/**
 * Whether some runner, with some settings, may run this file. Runners of JavaScript and Rust also take whatever is in a
 * test folder. A doubtful file counts, because work could otherwise be called verified when a test was left out.
 * The diff policy needs the opposite bias, and has `isSurelyTestFile`.
 */
export function mayBeTestFile(path: string): boolean {
  if (!belongsToTests(path) || /(^|\/)(fixtures?|testdata|node_modules|vendor)\/|test_helper/.test(path)) return false;
  const language = sourceLanguage(path);
  if (TEST_NAME.test(path)) return language !== undefined;
  return (language === 'javascript' || language === 'rust') && !TEST_SUPPORT.test(path) && !path.endsWith('.d.ts');
}

/** The name that a file shares with its tests: `calc` for calc.js, calc.test.js, test_calc.py and CalcTest.java. */
export function subjectName(path: string): string {
  const { name, dir } = posix.parse(path);
  const bare = name.replace(/[._-](test|spec)s?$|^test[_-]|(?<=[a-z\d])(Tests?|IT|Spec)$/, '');
  const subject = /^(index|mod|__init__|tests?)$/.test(bare) && dir ? posix.basename(dir) : bare;
  return subject.replace(/[_-]/g, '').toLowerCase();
}

/** The folder of build or test output that holds a file, with its slash. */
export function findOutputFolder(path: string): string | undefined {
  return OUTPUT_FOLDER.exec(path)?.[0];
}
