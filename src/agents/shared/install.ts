// How an agent's folder describes, as plain data, the settings and files that `tiergate install` should write.
// src/install turns that description into edits that can be undone.
import type { Env } from '../../config/variables.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';

export type SettingPath = (string | number)[];
export type SettingsFormat = 'json' | 'toml' | 'yaml' | 'dotenv';

/** One value in a settings file. */
export interface SettingEntry {
  /** `set` replaces an existing value, `offer` keeps an existing value, and `add` appends to a list. */
  how: 'set' | 'offer' | 'add';
  at: string[];
  value: unknown;
  /** Fields that identify the value, or an object inside it, as ours after the user has edited its other fields. */
  knownBy?: JsonObject;
  /** The agent cannot read the file without it. So uninstalling leaves it, if the file has changed since. */
  isRequired?: boolean;
}

export interface DesiredSettings {
  path: string;
  format: SettingsFormat;
  entries: SettingEntry[];
}

/** Starts the first comment of each script that we write, so that we recognise it after the user has edited it. */
export const SIGNATURE = 'Written by tiergate install';

/** A whole file of ours. */
export interface DesiredFile {
  path: string;
  text: string;
  executable?: boolean;
  /** Where to move a file of the user's that has this name. Without it, theirs stays and ours is not written. */
  aside?: string;
}

export interface DesiredConfig {
  settings: DesiredSettings[];
  files: DesiredFile[];
  /** What the user must know or do. */
  notes: string[];
  /** The file into whose `apiKey` the user must put the proxy's token, for an agent that cannot read it from a variable. */
  tokenFile?: string;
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

/** What the user asked for. It is recorded, so that a later install keeps it. */
export interface InstallChoices {
  guards: boolean;
  /** Route inside the agent. Only for an installer with a `routingPlugin`. */
  route?: boolean;
  proxy?: ProxyAddress;
}

export interface InstallContext extends InstallChoices {
  /** The agent's id, or `git`. */
  target: string;
  folder: string;
  /** The variables that `install` runs with. */
  env: Env;
  self: SelfCommand;
  /** The names of the variables that the MCP server needs, for an agent that passes on only those named. */
  mcpVariables: { secret: string[]; plain: string[] };
  skills: { id: string; description: string; contract: string }[];
  /** The contract that applies to every request. */
  core: string;
  limits: { context: number; output: number };
}

/** A plugin that routes inside the agent, with the agent's own login and no proxy. */
export interface RoutingPlugin {
  /** The oldest version of the agent that can run it. */
  minVersion: string;
  buildFiles(folder: string, self: SelfCommand): DesiredFile[];
  /** The agent's arguments that load it from `folder` for one run, and that pick `model` if there is one. */
  toArgs(folder: string, model?: string): string[];
}

export interface AgentInstaller {
  /** The folder in which the agent keeps its settings. */
  findFolder(env: Env, cwd: string): string;
  /** With only a version, `install` adds the plugin and `run` does not. */
  routingPlugin?: RoutingPlugin | Pick<RoutingPlugin, 'minVersion'>;
  /** The variable that the user must set to the proxy's address, for an agent that has no setting for it. */
  urlVariable?: string;
  buildConfig(context: InstallContext): DesiredConfig;
}

/** One `set` for each value that is not an object, so that the user's keys beside ours are never touched. */
export function toSetEntries(values: JsonObject, under: string[] = []): SettingEntry[] {
  return Object.entries(values).flatMap(([key, value]): SettingEntry[] => {
    if (isObject(value)) return toSetEntries(value, [...under, key]);
    return value === undefined ? [] : [{ how: 'set', at: [...under, key], value }];
  });
}
