// The `*** Begin Patch` format, which more than one agent takes.
import type { ToolEffect } from '../../core/tool-effect.ts';
import { joinPaths } from '../../core/workspace-paths.ts';

const FILE = /^[ \t]{0,40}\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.{1,1000})/gm;

/** Said before any file is touched. After any other failure, the first files of a patch may have changed. */
export const PATCH_REJECTED = /^(?:apply_patch verification failed|patch rejected|invalid patch)/i;

export function readPatchEdit(patch: string, directory?: string): ToolEffect {
  return { kind: 'edit', paths: [...patch.matchAll(FILE)].map(([, path = '']) => joinPaths(directory, path.trim())) };
}
