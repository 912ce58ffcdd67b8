// Starts an agent with the plugin that routes inside it. The agent keeps its own login, and there is no proxy.
import { mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname } from 'node:path';
import type { RoutingPlugin } from '../agents/shared/install.ts';
import type { Config } from '../core/config.ts';
import { isTier } from '../core/model.ts';
import { buildSelfCommand } from '../install/self-command.ts';
import { parseAgentCommand } from './agent-command.ts';
import {
  createPrivateFolder,
  type LaunchRequest,
  type RunningAgent,
  removePrivateFolder,
  startAgent,
} from './launch.ts';

export async function findRoutingPlugin(command: string[], cwd: string): Promise<RoutingPlugin | undefined> {
  const plugin = (await parseAgentCommand(command, cwd).agent?.loadInstaller())?.routingPlugin;
  return plugin && 'toArgs' in plugin ? plugin : undefined;
}

function toModelId({ catalogue }: Config, name = 'auto'): string | undefined {
  if (name === 'auto') return undefined;
  return isTier(name) ? catalogue.tiers[name]?.id : name;
}

export function launchWithPlugin(
  plugin: RoutingPlugin,
  { command, config, model, env, cwd }: Omit<LaunchRequest, 'url' | 'scratch'>,
): RunningAgent {
  const { starter, args } = parseAgentCommand(command, cwd);
  const folder = createPrivateFolder(tmpdir());
  for (const { path, text } of plugin.buildFiles(folder, buildSelfCommand(config, env))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  // Of two flags that pick a model, the later one counts, and that is the person's own.
  const whole = [...starter, ...plugin.toArgs(folder, toModelId(config, model)), ...args];
  return startAgent({ command: whole, env, finish: () => removePrivateFolder(folder) }, cwd);
}
