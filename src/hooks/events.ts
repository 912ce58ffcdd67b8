// The events of an agent. Whether one matters is decided here, before its code, the settings or the store are loaded.
import { type HookAdapter, type HookDecision, type HookInput, toObjectOrEmpty } from '../agents/shared/hooks.ts';
import type { HookInvocation } from './session.ts';

export interface HookEvent {
  /** Ours first, then the hosts' own. */
  names: string[];
  isToolEvent: boolean;
  matters(hook: HookInput, host: HookAdapter): boolean;
  load(): Promise<{ handle(occasion: HookInvocation): Promise<HookDecision | undefined> }>;
}

/** A lead that stops while its subagents work is only waiting for them. */
function isWaitingForSubagents({ fields: { background_tasks: tasks } }: HookInput): boolean {
  return (
    Array.isArray(tasks) &&
    tasks.map(toObjectOrEmpty).some(({ status, agent_type }) => status === 'running' && agent_type)
  );
}

export const HOOK_EVENTS: HookEvent[] = [
  {
    names: ['session-start', 'SessionStart'],
    isToolEvent: false,
    matters: ({ subagent }) => !subagent,
    load: () => import('./session-start.ts'),
  },
  {
    names: ['pre-tool', 'PreToolUse', 'BeforeTool'],
    isToolEvent: true,
    matters: (hook, host) => hook.tool === host.taskTool || host.delegation?.(hook)?.fork === false,
    load: () => import('./pre-tool.ts'),
  },
  {
    names: ['post-tool', 'PostToolUse', 'PostToolUseFailure', 'AfterTool'],
    isToolEvent: true,
    matters: ({ tool }, { workTools }) => workTools.includes(tool),
    load: () => import('./post-tool.ts'),
  },
  {
    names: ['stop', 'Stop', 'AfterAgent'],
    isToolEvent: false,
    matters: (hook) =>
      !hook.subagent && !hook.planning && hook.fields.stop_hook_active !== true && !isWaitingForSubagents(hook),
    load: () => import('./stop.ts'),
  },
];
