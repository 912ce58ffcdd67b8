import { isPlanFile } from '../agents/index.ts';
import type { ToolEffect, WorkspaceLocation } from '../core/tool-effect.ts';
import type { WorkChange } from '../core/work.ts';
import { toWorkspacePath } from '../core/workspace-paths.ts';
import { type Runners, readShell } from './shell/read.ts';
import { LEDGER_FOLDER } from './workspace.ts';

/** An edit that names no file may have changed any. Ledgers and plans are about the work, and no part of it. */
function toMutation(paths: (string | undefined)[], inferred?: true): WorkChange[] {
  const files = [...new Set(paths)].filter((path) => path !== undefined);
  const work = files.filter((file) => !LEDGER_FOLDER.test(file) && !isPlanFile(file));
  return work.length > 0 || paths.length === 0 ? [{ type: 'mutation', files: work, inferred }] : [];
}

/** What an act means for the workspace, in the order in which it happened. */
export function readChanges(runners: Runners, act: ToolEffect, site: WorkspaceLocation): WorkChange[] {
  if (act.kind === 'edit') return toMutation(act.paths.map((path) => toWorkspacePath(path, site)));
  return readShell(runners, act, site).flatMap((change) =>
    change.type === 'mutation' ? toMutation(change.files, true) : [change],
  );
}

/** Tells each check among the changes of one moment whether an edit follows it. */
export function markLaterEdits<T extends WorkChange>(changes: T[]): T[] {
  const lastEdit = changes.findLastIndex(({ type }) => type === 'mutation');
  return changes.map((change, index) =>
    index < lastEdit && (change.type === 'evidence' || change.type === 'started')
      ? { ...change, writesAfter: true }
      : change,
  );
}
