import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { stringify } from 'yaml';
import { resolvePath } from '../../config/paths.ts';
import { UsageError } from '../../lib/errors.ts';
import { isObject, type JsonObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { takeFlag, withoutProvider } from '../shared/flags.ts';
import { type LaunchContext, type Launcher, RUN_TOKEN_VARIABLE } from '../shared/launch.ts';
import { parseYamlSettings } from '../shared/yaml-settings.ts';
import { buildModelEntry, CONFIG_NAME, findFolder, REQUIRED_FIELDS, referToVariable } from './config.ts';
import { SUBAGENT_USER_AGENT } from './traffic.ts';

/** Continue looks for a block's file in the working directory, and then beside the settings, which are about to move. */
function anchorBlock(block: unknown, folder: string, cwd: string): unknown {
  if (!isObject(block) || typeof block.uses !== 'string') return block;
  const path = /^(?:file:\/\/|(?=\.))(.+)/.exec(block.uses)?.[1];
  return !path || existsSync(resolve(cwd, path)) ? block : { ...block, uses: `file://${resolve(folder, path)}` };
}

/** The settings that Continue would have used, in a form that works from another folder. */
function readOwnConfig(given: string | undefined, { env, cwd }: LaunchContext): JsonObject {
  const path = given === undefined ? join(findFolder(env, cwd), CONFIG_NAME) : resolvePath(given, cwd, env);
  if (!existsSync(path)) {
    if (given === undefined) return {};
    throw new UsageError(`${path} does not exist. Under tiergate, Continue's --config must name a file.`);
  }
  const anchor = (value: unknown) =>
    Array.isArray(value) ? value.map((block) => anchorBlock(block, dirname(path), cwd)) : value;
  const config = parseYamlSettings(readTextFile(path), path);
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [key, anchor(value)]));
}

/** A subagent is a model with that role and a prompt. Each keeps its name and its prompt, and moves to the proxy. */
function buildModels({ models }: JsonObject, context: LaunchContext): JsonObject[] {
  const proxy = { ...context, token: referToVariable(RUN_TOKEN_VARIABLE) };
  const subagents = (Array.isArray(models) ? models : [])
    .filter(isObject)
    .filter(({ roles }) => Array.isArray(roles) && roles.includes('subagent'))
    .map(({ name, chatOptions }) => ({
      ...buildModelEntry(proxy, SUBAGENT_USER_AGENT),
      name,
      chatOptions,
      roles: ['subagent'],
    }));
  return [buildModelEntry(proxy), ...subagents];
}

export const launcher: Launcher = {
  readModel: (args, isListed) => withoutProvider(takeFlag(args, '--model').value, isListed),
  setUp(context) {
    const { value: given, rest } = takeFlag(takeFlag(context.args, '--model').rest, '--config');
    if (rest.find((arg) => !arg.startsWith('-')) === 'review' && !rest.some((arg) => /^(?:-p|--print)$/.test(arg))) {
      throw new UsageError(
        '`cn review` ignores --config, so it would bypass tiergate. Use `tiergate install cn --proxy` and `tiergate serve`.',
      );
    }
    const own = readOwnConfig(given, context);
    const path = join(context.folder, CONFIG_NAME);
    const config = { ...REQUIRED_FIELDS, ...own, models: buildModels(own, context) };
    writeFileSync(path, stringify(config, { lineWidth: 0 }), { flag: 'wx', mode: 0o600 });
    return { env: { [RUN_TOKEN_VARIABLE]: context.token }, args: ['--config', path, ...rest] };
  },
};
