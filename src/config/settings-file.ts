// Finds, reads and checks the settings file.
import { lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { z } from 'zod';
import { UsageError } from '../lib/errors.ts';
import { findMisnamedFile } from '../lib/misnamed-file.ts';
import { precomputed } from '../lib/precomputed.ts';
import { readTextFile } from '../lib/text-file.ts';
import type { FailAtKey } from '../lib/yaml/normalise.ts';
import { parseYaml, toYamlError } from '../lib/yaml/parse.ts';
import { resolveHome, resolvePath, SETTINGS_FILE } from './paths.ts';
import { type FileSettings, scalars, settingsSchema } from './schema.ts';
import { withSettingsCache } from './settings-cache.ts';
import { type Env, parseSetting, readVariable, type TextSetting } from './variables.ts';

export interface SettingsLookup {
  env: Env;
  file?: string;
  /** For a command that ends at once: reuse what the last such command made of the same file. */
  cached?: boolean;
}

export interface SettingsFile {
  home: string;
  /** Absent if there is none. The settings are then the defaults. */
  file?: string;
  /** What its paths are relative to. */
  folder: string;
  settings: FileSettings;
  fail: FailAtKey;
}

/** A broken link or an unreadable file does not count as absent, so that reading it reports the error. */
export function isAbsent(path: string): boolean {
  try {
    lstatSync(path);
    return false;
  } catch (error) {
    return ['ENOENT', 'ENOTDIR'].includes(String((error as NodeJS.ErrnoException).code));
  }
}

/** Never looks in the working directory: a cloned repository must not be able to redirect a key or raise a cap. */
function findSettingsFile({ env, file }: SettingsLookup, home: string): string | undefined {
  const named = file || readVariable(env, 'TIERGATE_CONFIG')?.text;
  if (named) return resolvePath(named, '.', env);
  const usual = join(home, SETTINGS_FILE);
  if (!isAbsent(usual)) return usual;
  const misnamed = findMisnamedFile(usual);
  if (misnamed) throw new UsageError(`${misnamed} is not read. Rename it to ${SETTINGS_FILE}.`);
  return undefined;
}

export function defaultSettings(): FileSettings {
  return precomputed('default settings', () => settingsSchema.parse({}));
}

/** Takes the check's name, so that the checks need not be loaded unless a value is given. */
export function parseScalar<Name extends keyof typeof scalars>(value: TextSetting | undefined, name: Name) {
  return value && (parseSetting<unknown>(value, scalars[name]) as z.infer<(typeof scalars)[Name]>);
}

function failIn(text: string, file: string): FailAtKey {
  return (path, problem) => {
    throw toYamlError(text, { file }, path, problem);
  };
}

export function withoutSettingsFile(home: string): SettingsFile {
  return { home, folder: home, settings: defaultSettings(), fail: failIn('', SETTINGS_FILE) };
}

export function readSettingsFile(source: SettingsLookup): SettingsFile {
  const home = resolveHome(source.env);
  const file = findSettingsFile(source, home);
  if (!file) return withoutSettingsFile(home);
  const text = readTextFile(file);
  const parse = () => parseYaml(text, settingsSchema, { file });
  const settings = source.cached ? withSettingsCache(home, text, parse) : parse();
  return { home, file, folder: dirname(file), settings, fail: failIn(text, file) };
}
