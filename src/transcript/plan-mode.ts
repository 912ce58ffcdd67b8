import type { CompletedToolCall } from '../agents/shared/tools.ts';
import { type PlanModeSpec, startsWithAny } from '../agents/shared/traffic.ts';

/** What one message shows of an agent's mode. */
export interface PlanModeSignals {
  /** The lines in which the agent could announce a mode. */
  lines: string[];
  /** Those whose result is not flagged as an error. */
  calls: CompletedToolCall[];
  /** The files of the workspace that those calls changed. */
  edited(): string[];
}

export function isPlanApproval({ approval }: PlanModeSpec, { name, result }: CompletedToolCall): boolean {
  return name === approval?.tool && startsWithAny(result, approval.results);
}

/** Whether the mode is on after these messages, the oldest first. */
export function isPlanning(mode: PlanModeSpec, history: PlanModeSignals[]): boolean {
  let planning = false;
  for (const { lines, calls, edited } of history) {
    for (const call of calls) {
      if (call.name === mode.enterTool) planning = true;
      else if (isPlanApproval(mode, call)) planning = false;
    }
    // The end of the mode may be announced inside a tool result, where it cannot be told from a quotation.
    // An edit to anything but notes shows it just as well, since plan mode allows none.
    if (planning && edited().some((path) => !path.endsWith('.md'))) planning = false;
    for (const line of lines) {
      if (startsWithAny(line, mode.on)) planning = true;
      else if (startsWithAny(line, mode.off)) planning = false;
    }
  }
  return planning;
}
