import type { WorkEdit, WorkState } from '../core/work.ts';
import { currentCoverage, currentPhase, failures, RECOVERY_STREAK, unprovenEdits } from './state.ts';

export interface StateNote {
  text: string;
  /** The conversation is in a failing loop, and is to get the `recover` contract. */
  recover: boolean;
}

/** Names come from commands and paths, so they are kept short and cannot close the note's own tag. */
function quoted(name: string): string {
  return `\`${name.slice(0, 80).replace(/[`<>\p{Cc}]/gu, ' ')}\``;
}

/** What a conversation should be told about its own edits, if anything. Stale proof is said only at a human turn. */
export function writeStateNote(
  state: WorkState,
  { by: conversation, subagent }: Pick<WorkEdit, 'by' | 'subagent'>,
  human: boolean,
  now: number,
): StateNote | undefined {
  // A lead answers for its subagents' edits too.
  const isOwn = (edit: WorkEdit) => edit.by === conversation && (!subagent || edit.subagent === subagent);
  if (!state.edits.some(isOwn)) return undefined;
  const failing = failures(state);
  const looping = failing.find(({ by, streak }) => by === conversation && streak >= RECOVERY_STREAK);
  if (looping && currentPhase(state, now) === 'recovering') {
    return { text: `${quoted(looping.name)} keeps failing. Find out why before you edit again.`, recover: true };
  }
  const edits = unprovenEdits(state).filter(isOwn);
  if (!human || edits.length === 0 || currentCoverage(state).nothingToRun) return undefined;
  const files = [...new Set(edits.flatMap((edit) => edit.files))].slice(-3).map(quoted).join(', ');
  const failed = failing[0] ? ` ${quoted(failing[0].name)} failed when it last ran.` : '';
  return {
    text: `No check has been seen to pass since the last edit${files && ` (${files})`}.${failed}`,
    recover: false,
  };
}
