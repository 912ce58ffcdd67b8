// What a host wants on disk, as plain data. The rest of this folder turns it into edits that can be undone.
import type { Env } from '../../config/variables.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

export type SettingPath = (string | number)[];
export type SettingsFormat = 'json' | 'toml' | 'dotenv';

/** One value in a settings file. */
export interface SettingEntry {
  /** `set` replaces what is there, `offer` yields to it, and `add` appends to a list. */
  how: 'set' | 'offer' | 'add';
  at: string[];
  value: unknown;
  /** Fields by which the value, or an object inside it, is still known as ours once the user has adjusted the rest. */
  knownBy?: JsonObject;
}

export interface DesiredSettings {
  path: string;
  format: SettingsFormat;
  entries: SettingEntry[];
}

/** Opens the first comment of our scripts, by which one is still known after the user has edited it. */
export const SIGNATURE = 'Written by tiergate install';

/** A whole file of ours. */
export interface DesiredFile {
  path: string;
  text: string;
  executable?: boolean;
  /** Where a file of the user's that has this name is kept meanwhile. Without this, theirs stays and ours is left out. */
  aside?: string;
}

export interface DesiredConfig {
  settings: DesiredSettings[];
  files: DesiredFile[];
  /** What the user must know or do. */
  notes: string[];
}

/** How to start this copy of tiergate with the settings that it has now. */
export interface SelfCommand {
  program: string[];
  /** These go after the command's own words. */
  flags: string[];
  env: Record<string, string>;
}

export interface ProxyAddress {
  /** Without `/v1`. */
  url: string;
  /** The variable that holds the proxy's token, if it has one. */
  tokenVariable?: string;
}

/** What the user asked for. It is remembered, so that a later install keeps it. */
export interface InstallChoices {
  guards: boolean;
  proxy?: ProxyAddress;
}

export interface InstallContext extends InstallChoices {
  folder: string;
  /** The variables that `install` runs with. */
  env: Env;
  self: SelfCommand;
  /** The names of the variables that the MCP server needs, for a host that would keep them from it. */
  needed: { secret: string[]; plain: string[] };
  skills: { id: string; description: string; contract: string }[];
  limits: { context: number; output: number };
}

export interface InstallTarget {
  name: string;
  /** Where it keeps its settings. Undefined when there is no such place here. */
  folder(env: Env, cwd: string): string | undefined;
  wants(situation: InstallContext): DesiredConfig;
}

/** One `set` for each value that is not an object, so that the user's keys beside ours are never touched. */
export function toSetEntries(values: JsonObject, under: string[] = []): SettingEntry[] {
  return Object.entries(values).flatMap(([key, value]): SettingEntry[] => {
    if (isObject(value)) return toSetEntries(value, [...under, key]);
    return value === undefined ? [] : [{ how: 'set', at: [...under, key], value }];
  });
}
