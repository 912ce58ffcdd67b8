// What `tiergate install` can install into: each coding agent, and git.
import { existsSync } from 'node:fs';
import { HOSTS } from '../agents/index.ts';
import type { AgentInstaller, DesiredConfig, InstallContext } from '../agents/shared/install.ts';
import type { Env } from '../config/variables.ts';
import { buildGitConfig, findGitHooksFolder } from './git.ts';
import { findOnPath } from './self-command.ts';

export interface InstallTarget {
  name: string;
  isAgent: boolean;
  routingPlugin?: AgentInstaller['routingPlugin'];
  /** The folder to install into. Only git can have none, outside a repository. */
  findFolder(env: Env, cwd: string): string | undefined;
  buildConfig(context: InstallContext): DesiredConfig;
}

export function loadAgentTargets(): Promise<InstallTarget[]> {
  return Promise.all(HOSTS.map(async (agent) => ({ name: agent.id, isAgent: true, ...(await agent.loadInstaller()) })));
}

export async function loadInstallTargets(): Promise<InstallTarget[]> {
  const git = { name: 'git', isAgent: false, findFolder: findGitHooksFolder, buildConfig: buildGitConfig };
  return [...(await loadAgentTargets()), git];
}

/** An agent that has never been run has no settings folder yet, so its command on the PATH counts too. */
export function isAgentPresent({ name, findFolder }: InstallTarget, env: Env, cwd: string): boolean {
  const commands = process.platform === 'win32' ? [`${name}.exe`, `${name}.cmd`] : [name];
  return existsSync(findFolder(env, cwd) ?? '') || commands.some((command) => findOnPath(command, env).length > 0);
}
