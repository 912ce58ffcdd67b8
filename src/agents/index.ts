import { getHeader, type RequestHeaders } from '../core/hub.ts';
import { antigravity } from './antigravity/index.ts';
import { EDITORS } from './editors/index.ts';
import * as registry from './registry.ts';
import type { KnownClient } from './shared/traffic.ts';
import type { CodingAgent, InstallHost } from './types.ts';

export const AGENTS: readonly CodingAgent[] = Object.values(registry).sort((a, b) => a.listOrder - b.listOrder);
export const AGENT_IDS = AGENTS.map(({ id }) => id);
/** All whose requests are read with a spec of their own. */
export const CLIENTS: readonly KnownClient[] = [...EDITORS, ...AGENTS];

export const HOSTS: readonly InstallHost[] = [...AGENTS, antigravity];
export const HOST_IDS = HOSTS.map(({ id }) => id);
export const HOOK_HOST_IDS = HOSTS.flatMap(({ id, loadHooks }) => (loadHooks ? id : []));

export function findHost(id: string): InstallHost | undefined {
  return HOSTS.find((host) => host.id === id);
}

export function findAgent(id: string): CodingAgent | undefined {
  return AGENTS.find((agent) => agent.id === id);
}

/** Finds the agent or editor that sent a request, by its user agent or else by a header that only it sends. */
export function identifyAgent(headers: RequestHeaders): KnownClient | undefined {
  const userAgent = getHeader(headers, 'user-agent') ?? '';
  return (
    CLIENTS.find(({ traffic }) => traffic.userAgent.test(userAgent)) ??
    CLIENTS.find(({ traffic }) => traffic.uniqueHeader && getHeader(headers, traffic.uniqueHeader))
  );
}

const PLAN_FILES = CLIENTS.flatMap(({ traffic }) => traffic.planMode?.files ?? []);

/** Whether some agent keeps its plans at this path. Writing a plan does not count as editing the project. */
export function isPlanFile(path: string): boolean {
  return PLAN_FILES.some((pattern) => pattern.test(path));
}
