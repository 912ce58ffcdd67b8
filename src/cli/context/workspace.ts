import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { loadWorkConfig } from '../../config/work-config.ts';
import type { WorkConfig } from '../../core/config.ts';
import type { WorkspaceLocation } from '../../core/tool-effect.ts';
import type { WorkChange, WorkState } from '../../core/work.ts';
import { type InspectedWork, inspectWork } from '../../evidence/inspect.ts';
import { readWork, recordWork } from '../../evidence/journal.ts';
import { loadRunners } from '../../evidence/shell/read.ts';
import { resolveWorkspace } from '../../evidence/workspace.ts';
import { openStore } from '../../store/open.ts';
import type { Store } from '../../store/store.ts';
import type { ReportOptions } from '../output.ts';

export interface WorkspaceOptions extends ReportOptions {
  workspace?: string;
}

/** One workspace's state, for the length of a command. */
export interface WorkspaceCommandContext {
  config: WorkConfig;
  store: Store;
  workspace: string;
  /** The directory within the workspace that the command was given. */
  directory: string;
  site: WorkspaceLocation;
  /** The state as it is stored. */
  recorded(): Promise<WorkState>;
  /** The state after comparing it with the working tree. */
  current(): Promise<InspectedWork>;
  record(...changes: WorkChange[]): Promise<WorkState>;
}

/** A name that is not a directory here is kept as it is. It may be a path on another machine, or come from a header. */
function resolveDirectory(named = '.'): string {
  return isAbsolute(named) || existsSync(named) ? resolve(named) : named;
}

export async function withWorkspaceContext<T>(
  options: WorkspaceOptions,
  work: (context: WorkspaceCommandContext) => Promise<T>,
): Promise<T> {
  const config = loadWorkConfig(process.env, options.config);
  const directory = resolveDirectory(options.workspace);
  const { key: workspace, root } = resolveWorkspace(directory);
  const store = await openStore(config.store, { isFrequent: true });
  const recorded = () => readWork(store, workspace);
  try {
    return await work({
      config,
      store,
      workspace,
      directory,
      site: { root, directory },
      recorded,
      current: async () => inspectWork({ store, workspace, runners: await loadRunners(config.evidence.runners) }),
      record: (...changes) =>
        recordWork(
          store,
          workspace,
          changes.map((change) => ({ ...change, at: Date.now() })),
        ),
    });
  } finally {
    await store.close();
  }
}
