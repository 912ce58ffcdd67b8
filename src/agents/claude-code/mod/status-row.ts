// The mod's row under the prompt. Claude Code draws it above the status line, and with a warning sign.
import type { SessionStatus } from '../../shared/helper-protocol.ts';
import type { Host } from './host.ts';

/** Where tiergate's status line says who answered, the row has only what that line cannot know, which is usually nothing. */
export async function showStatus($: Host, { status, notice }: SessionStatus): Promise<void> {
  const { statusLine } = await $.settings.read();
  const isTiergate = /tiergate.* status --line\b/.test(statusLine?.command ?? '');
  $.ui.status(isTiergate ? notice : status);
}
