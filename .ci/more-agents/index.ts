import type { MoreAgent } from './agent.ts';
import { cline } from './cline.ts';
import { continueCli } from './continue.ts';
import { copilot } from './copilot.ts';
import { crush } from './crush.ts';
import { grok } from './grok.ts';
import { kilo } from './kilo.ts';

export const MORE_AGENTS: Record<string, MoreAgent> = {
  cline,
  copilot,
  cn: continueCli,
  crush,
  grok,
  kilo,
};
