// The commands that check a workspace as a whole: those that it names, or else the usual ones for its kind.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { UsageError } from '../lib/errors.ts';
import { isObject, parseObject } from '../lib/json.ts';
import { findMisnamedFile } from '../lib/misnamed-file.ts';
import { readTextFile } from '../lib/text-file.ts';
import { rejectJoinedLines } from '../lib/yaml/joined-lines.ts';
import { parseYaml } from '../lib/yaml/parse.ts';
import { flawInCheck } from './strict-shell.ts';

export const LOOP_FILE = '.tiergate/loop.yaml';

const PACKAGE_MANAGERS = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun', 'bun.lockb': 'bun' };
const PYTHON_RUNNERS = { 'uv.lock': 'uv run ', 'poetry.lock': 'poetry run ', 'pdm.lock': 'pdm run ' };
const PYTHON_FILES = ['pyproject.toml', 'setup.cfg', 'tox.ini', 'requirements.txt', 'requirements-dev.txt'];
/** In each group, the first file that is there gives the command. */
const BY_FILE: Record<string, string>[] = [
  { 'Cargo.toml': 'cargo test' },
  { 'go.mod': 'go test ./...' },
  { mvnw: './mvnw test', 'pom.xml': 'mvn test' },
  { gradlew: './gradlew test', 'build.gradle': 'gradle test', 'build.gradle.kts': 'gradle test' },
  { '.rspec': 'bundle exec rspec' },
  { 'phpunit.xml': 'vendor/bin/phpunit', 'phpunit.xml.dist': 'vendor/bin/phpunit' },
];

function readIfPresent(root: string, file: string): string {
  return existsSync(join(root, file)) ? readTextFile(join(root, file)) : '';
}

function firstPresent(root: string, byFile: Record<string, string>): string | undefined {
  return Object.entries(byFile).find(([file]) => existsSync(join(root, file)))?.[1];
}

function detectPackageScripts(root: string): string[] {
  const manifest = parseObject(readIfPresent(root, 'package.json') || '{}');
  if (!manifest) throw new UsageError(`${join(root, 'package.json')} is not valid JSON. Mend it.`);
  const scripts = isObject(manifest.scripts) ? manifest.scripts : {};
  const manager = firstPresent(root, PACKAGE_MANAGERS) ?? 'npm';
  return ['typecheck', 'lint', 'test'].flatMap((name) => {
    const script = scripts[name];
    // The stand-in that `npm init` writes always fails, and a script that fixes or watches is no check.
    if (typeof script !== 'string' || /no test specified|--(fix|write|watch|watchAll)(\s|$)/.test(script)) return [];
    return name === 'test' && manager !== 'bun' ? `${manager} test` : `${manager} run ${name}`;
  });
}

function detectPytest(root: string): string[] {
  const isUsed =
    ['pytest.ini', 'conftest.py', 'tests/conftest.py'].some((file) => existsSync(join(root, file))) ||
    PYTHON_FILES.some((file) => readIfPresent(root, file).includes('pytest'));
  return isUsed ? [`${firstPresent(root, PYTHON_RUNNERS) ?? ''}pytest`] : [];
}

function detectMakeTarget(root: string): string[] {
  const rules = ['GNUmakefile', 'makefile', 'Makefile'].map((file) => readIfPresent(root, file)).join('\n');
  const target = ['test', 'check'].find((name) => new RegExp(`^${name}[ \\t]*:(?!:?=)`, 'm').test(rules));
  return target ? [`make ${target}`] : [];
}

/** Shell commands. A Makefile comes last, since its targets mostly run the others. */
export function detectChecks(root: string): string[] {
  const usual = [
    ...detectPackageScripts(root),
    ...detectPytest(root),
    ...BY_FILE.flatMap((group) => firstPresent(root, group) ?? []),
  ];
  return usual.length > 0 ? usual : detectMakeTarget(root);
}

/** A refinement for a command whose exit code is a verdict. */
export function refuseFlawedCheck(script: string, context: z.RefinementCtx): void {
  const message = script && flawInCheck(script);
  if (message) context.addIssue({ code: 'custom', message });
}

/** Undefined where the workspace has no loop.yaml. */
export function readLoopFile<T>(root: string, schema: z.ZodType<T>): T | undefined {
  const file = join(root, LOOP_FILE);
  if (!existsSync(file)) {
    const misnamed = findMisnamedFile(file);
    if (misnamed) throw new UsageError(`${misnamed} is not read. Rename it to ${basename(file)}.`);
    return undefined;
  }
  // A command pasted from a web page has no-break spaces, which a shell does not take for spaces.
  const text = readTextFile(file).replaceAll('\u00a0', ' ');
  const settings = parseYaml(text, schema, { file });
  rejectJoinedLines(text, { file }, ['signals', 'setup', 'gate', 'scanners', 'ship', 'notify']);
  return settings;
}

export function readGate(root: string): string[] {
  const check = z.string().trim().min(1).superRefine(refuseFlawedCheck);
  const gate = readLoopFile(root, z.looseObject({ gate: z.union([z.array(check), check]).nullish() }))?.gate;
  return gate ? [gate].flat() : detectChecks(root);
}
