// Sends one step to the model that the helper names, and to its fallbacks.
import type { AttemptReport, SessionStatus, StepTarget } from '../../shared/helper-protocol.ts';
import { ask, finishInBackground } from './connection.ts';
import type { HelperProcess } from './helper-process.ts';
import { type Host, type SendStep, type StepChunk, type StepEvent, type StepStream, toUsage } from './host.ts';
import { showStatus } from './status-row.ts';
import { addText, readThread, readWindows } from './thread.ts';

const FIRST_HOLD_MS = 4_000;
/** Claude Code's own chunks all look alike. An answer begins with several at once, and its retries are further apart. */
const BURST_MS = 300;

interface StepAttempt extends Omit<AttemptReport, 'windows'> {
  /** The chunks that have not been passed on. They are dropped if another model takes over. */
  held: StepChunk[];
  result?: unknown;
}

export async function* routeStep($: Host, event: StepEvent, send: SendStep): StepStream {
  let owner: HelperProcess | undefined;
  const started = await ask($, 'start', (helper) => {
    owner = helper;
    return readThread($, helper, event.agentId, event);
  });
  // No step waits for the row, or fails with it.
  const updateRow = (result?: SessionStatus) => result && !event.agentId && showStatus($, result).catch(() => {});
  updateRow(started);
  if (started?.stop) return yield* answerWith(event, started.stop);
  if (!started?.step) return yield* send(event);
  const { step } = started;
  await addText($, event.agentId, started.text).catch(() => {});
  // A helper that was started during the step knows nothing of it.
  const isDown = async () =>
    (await ask($, 'check', async (helper) => (helper === owner ? { step } : undefined)))?.isDown === true;
  const reportAttempt = ({ outcome, usage, isCommitted, answer }: StepAttempt) =>
    ask($, 'end', async (helper) =>
      helper === owner ? { step, outcome, usage, isCommitted, answer, windows: await readWindows($) } : undefined,
    );

  let target: StepTarget | undefined = started.target;
  for (;;) {
    const answer = { text: '', callIds: [], outputChars: 0 };
    const attempt: StepAttempt = { outcome: 'aborted', isCommitted: false, answer, held: [] };
    let ended: Awaited<ReturnType<typeof reportAttempt>>;
    try {
      const isOwnModel = !target || target.model === event.model;
      yield* runAttempt($, send({ ...event, ...target }), attempt, { isOwnModel, isDown });
    } finally {
      if (send.signal.aborted && attempt.outcome === 'failed') attempt.outcome = 'aborted';
      const report = reportAttempt(attempt).then((result) => {
        updateRow(result);
        return result;
      });
      // An answer with calls has no fallback, and Claude Code will not exit before its next request.
      if (attempt.outcome === 'ok' && answer.callIds.length > 0) finishInBackground(report);
      else ended = await report;
    }
    // The helper has failed too, so the step is left to the model that Claude Code would have called.
    if (!ended && target && attempt.outcome === 'failed' && !attempt.isCommitted) return yield* send(event);
    if (!ended?.target) {
      yield* attempt.held;
      return attempt.result;
    }
    target = ended.target;
  }
}

async function* answerWith(event: StepEvent, text: string): StepStream {
  yield { kind: 'text', index: 0, text };
  yield { kind: 'stop', stopReason: 'end_turn', usage: null };
  return { ...event, answer: text, toolUses: [], stopReason: 'end_turn', usage: null };
}

/**
 * Holds chunks back until the person would see one, since until then another model can still take over. Claude Code's
 * notices of its own retries are among them, so no chunk is held for long.
 */
async function* runAttempt(
  $: Host,
  stream: StepStream,
  attempt: StepAttempt,
  { isOwnModel, isDown }: { isOwnModel: boolean; isDown(): Promise<boolean> },
): AsyncGenerator<StepChunk> {
  let timer: { cancel(): void } | undefined;
  let hold: Promise<'down' | 'release'> | undefined;
  let holdMs = FIRST_HOLD_MS;
  let lastChunkAt = 0;
  let hasBegun = false;
  let outcome: AttemptReport['outcome'] = 'failed';
  try {
    for (let reading = stream.next(); ; ) {
      const next = await (hold && !attempt.isCommitted ? Promise.race([reading, hold]) : reading);
      if (next === 'down' && !hasBegun) break;
      if (typeof next === 'string') {
        // After mere notices, a routed model that never answers can still give way to Claude Code's own.
        attempt.isCommitted = hasBegun || isOwnModel;
        hold = undefined;
        holdMs = BURST_MS;
        yield* attempt.held.splice(0);
        continue;
      }
      if (next.done) {
        attempt.result = next.value;
        break;
      }
      const chunk = next.value;
      if (chunk.kind === 'stop') outcome = chunk.stopReason === 'refusal' ? 'refused' : 'ok';
      noteChunk(attempt, chunk);
      hasBegun ||= attempt.isCommitted || Date.now() - lastChunkAt < BURST_MS;
      lastChunkAt = Date.now();
      hold ??= new Promise((resolve) => {
        timer = $.clock.after(holdMs, async () => resolve(!hasBegun && (await isDown()) ? 'down' : 'release'));
      });
      if (attempt.isCommitted) yield* attempt.held.splice(0);
      reading = stream.next();
    }
    attempt.outcome = outcome;
  } finally {
    timer?.cancel();
    stream.return(undefined).catch(() => {});
  }
}

function noteChunk(attempt: StepAttempt, chunk: StepChunk): void {
  const { answer } = attempt;
  attempt.held.push(chunk);
  if (chunk.kind === 'stop' && chunk.usage) attempt.usage = toUsage(chunk.usage);
  if (chunk.kind === 'text') answer.text += chunk.text;
  if (chunk.kind === 'tool') answer.callIds.push(chunk.id);
  const written = 'text' in chunk ? chunk.text : 'json' in chunk ? chunk.json : '';
  answer.outputChars += written.length;
  attempt.isCommitted ||= chunk.kind === 'tool' || written !== '';
}
