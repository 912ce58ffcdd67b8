import type { MoreAgent } from './agent.ts';
import { grok } from './grok.ts';
import { kilo } from './kilo.ts';

export const MORE_AGENTS: Record<string, MoreAgent> = {
  grok,
  kilo,
};
