import { existsSync } from 'node:fs';
import { claude } from '../agents/claude-code/install.ts';
import { codex } from '../agents/codex/install.ts';
import { gemini } from '../agents/gemini-cli/install.ts';
import { opencode } from '../agents/opencode/install.ts';
import { pi } from '../agents/pi/install.ts';
import { qwen } from '../agents/qwen-code/install.ts';
import type { InstallTarget } from '../agents/shared/install.ts';
import { findOnPath } from '../agents/shared/self-command.ts';
import type { Env } from '../config/variables.ts';
import { gitTarget } from './git.ts';

export const AGENT_TARGETS: readonly InstallTarget[] = [claude, codex, opencode, pi, qwen, gemini];
export const INSTALL_TARGETS: readonly InstallTarget[] = [...AGENT_TARGETS, gitTarget];

/** It has a folder of settings, or a command that has not been run yet. */
export function isAgentPresent({ name, folder }: InstallTarget, env: Env, cwd: string): boolean {
  const commands = process.platform === 'win32' ? [`${name}.exe`, `${name}.cmd`] : [name];
  return existsSync(folder(env, cwd) ?? '') || commands.some((command) => findOnPath(command, env).length > 0);
}
