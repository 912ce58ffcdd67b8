// Sends one step to the model that the helper names, and to its fallbacks.
import type { AttemptReport, StepTarget } from '../../shared/helper-protocol.ts';
import { ask, finishInBackground } from './connection.ts';
import { type Host, type SendStep, type StepChunk, type StepEvent, type StepStream, toUsage } from './host.ts';
import { addText, readThread, readWindows } from './thread.ts';

/** Claude Code's notices of its own retries are among the chunks that are held back, so they are not held for long. */
const MAX_HOLD_MS = 4_000;

interface StepAttempt extends Omit<AttemptReport, 'windows'> {
  /** The chunks that have not been passed on. They are dropped if another model takes over. */
  held: StepChunk[];
  result?: unknown;
}

export async function* routeStep($: Host, event: StepEvent, send: SendStep): StepStream {
  const started = await ask($, 'start', (helper) => readThread($, helper, event.agentId, event));
  const showStatus = (status?: string) => status && !event.agentId && $.ui.status(status);
  showStatus(started?.status);
  if (started?.stop) return yield* answerWith(event, started.stop);
  if (!started?.step) return yield* send(event);
  const { step } = started;
  await addText($, event.agentId, started.text).catch(() => {});

  let target: StepTarget | undefined = started.target;
  for (;;) {
    const answer = { text: '', callIds: [], outputChars: 0 };
    const attempt: StepAttempt = { outcome: 'aborted', isCommitted: false, answer, held: [] };
    let ended: Awaited<ReturnType<typeof reportAttempt>>;
    try {
      yield* runAttempt($, step, send({ ...event, ...target }), attempt);
    } finally {
      if (send.signal.aborted && attempt.outcome === 'failed') attempt.outcome = 'aborted';
      const report = reportAttempt($, step, attempt).then((result) => {
        showStatus(result?.status);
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

function reportAttempt($: Host, step: string, { outcome, usage, isCommitted, answer }: StepAttempt) {
  return ask($, 'end', async () => ({ step, outcome, usage, isCommitted, answer, windows: await readWindows($) }));
}

async function* answerWith(event: StepEvent, text: string): StepStream {
  yield { kind: 'text', index: 0, text };
  yield { kind: 'stop', stopReason: 'end_turn', usage: null };
  return { ...event, answer: text, toolUses: [], stopReason: 'end_turn', usage: null };
}

/** Holds chunks back until the person would see one, since until then another model can still take over. */
async function* runAttempt($: Host, step: string, stream: StepStream, attempt: StepAttempt): AsyncGenerator<StepChunk> {
  let timer: { cancel(): void } | undefined;
  let holdEnded: Promise<'holdEnded'> | undefined;
  let outcome: AttemptReport['outcome'] = 'failed';
  try {
    for (let reading = stream.next(); ; ) {
      const next = await (holdEnded && !attempt.isCommitted ? Promise.race([reading, holdEnded]) : reading);
      if (next === 'holdEnded') {
        if ((await ask($, 'check', async () => ({ step })))?.isDown) break;
        attempt.isCommitted = true;
      } else if (next.done) {
        attempt.result = next.value;
        break;
      } else {
        const chunk = next.value;
        if (chunk.kind === 'stop') outcome = chunk.stopReason === 'refusal' ? 'refused' : 'ok';
        noteChunk(attempt, chunk);
        holdEnded ??= new Promise((resolve) => {
          timer = $.clock.after(MAX_HOLD_MS, () => resolve('holdEnded'));
        });
      }
      if (attempt.isCommitted) yield* attempt.held.splice(0);
      if (next !== 'holdEnded') reading = stream.next();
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
