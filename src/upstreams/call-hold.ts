// Decides when a client gets a tool call that is still being written. A short call is held until it is whole, so that
// a refusal or a failure inside it can still fall back unseen. A long one is streamed, or the agent would look hung.
import type { StreamFrame } from '../core/reply.ts';
import type { ReplyReader } from './upstream.ts';

export interface CallHold {
  /** Call it after each read. Once the hold is over, it delivers what the reader can release. */
  onRead(): Promise<void> | undefined;
  /** Rejects if the delivery at the end of the hold fails. It never resolves. */
  failure: Promise<never>;
  cancel(): void;
}

/** Without `holdMs`, every call is held until it is whole. */
export function createCallHold(
  reader: ReplyReader,
  holdMs: number | undefined,
  deliver: (frames: StreamFrame[]) => Promise<void> | undefined,
): CallHold {
  let timer: NodeJS.Timeout | undefined;
  let isOver = false;
  let fail: (error: unknown) => void;
  const failure = new Promise<never>((_resolve, reject) => {
    fail = reject;
  });

  function release(): Promise<void> | undefined {
    const frames = reader.releasePartialCall();
    return frames.length > 0 ? deliver(frames) : undefined;
  }

  async function endHold(): Promise<void> {
    isOver = true;
    await release();
  }

  return {
    onRead() {
      if (isOver) return release();
      if (holdMs !== undefined && reader.isHoldingCall()) timer ??= setTimeout(() => endHold().catch(fail), holdMs);
      return undefined;
    },
    failure,
    cancel: () => clearTimeout(timer),
  };
}
