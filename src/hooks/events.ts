// The hook events. Whether a call is relevant is decided here, before its handler, the settings or the store are
// loaded.
import { type HookAdapter, type HookDecision, type HookInput, toObjectOrEmpty } from '../agents/shared/hooks.ts';
import type { HookInvocation } from './session.ts';

export interface HookEvent {
  /** Our name first, then the agents' own names for the event. */
  names: string[];
  isToolEvent: boolean;
  isRelevant(hook: HookInput, adapter: HookAdapter): boolean;
  load(): Promise<{ handle(invocation: HookInvocation): Promise<HookDecision | undefined> }>;
}

/** A main agent that stops while its subagents run is only waiting for them. */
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
    isRelevant: ({ subagent }) => !subagent,
    load: () => import('./session-start.ts'),
  },
  {
    names: ['session-end', 'SessionEnd'],
    isToolEvent: false,
    isRelevant: ({ subagent }) => !subagent,
    load: () => import('./session-end.ts'),
  },
  {
    names: ['pre-tool', 'PreToolUse', 'BeforeTool'],
    isToolEvent: true,
    isRelevant: (hook, adapter) => hook.tool === adapter.taskTool || adapter.readDelegation?.(hook)?.fork === false,
    load: () => import('./pre-tool.ts'),
  },
  {
    names: ['post-tool', 'PostToolUse', 'PostToolUseFailure', 'AfterTool'],
    isToolEvent: true,
    isRelevant: ({ tool }, { workTools }) => workTools.includes(tool),
    load: () => import('./post-tool.ts'),
  },
  {
    names: ['stop', 'Stop', 'AfterAgent'],
    isToolEvent: false,
    isRelevant: (hook) =>
      !hook.subagent && !hook.planning && hook.fields.stop_hook_active !== true && !isWaitingForSubagents(hook),
    load: () => import('./stop.ts'),
  },
];
