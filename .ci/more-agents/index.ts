import type { MoreAgent } from './agent.ts';

export const MORE_AGENTS: Record<string, MoreAgent> = {};
