// Notifies the user of urgent events, on standard error and through the `notify` command.
import { digest } from '../lib/hash.ts';
import { createOutputScrubber, type LoopContext, MINUTE_MS } from './context.ts';
import { runAsUser } from './sandbox/run-command.ts';
import { describeExit } from './sandbox/supervise.ts';
import { openJournal, toWorkspaceStore } from './state/journals.ts';

const MAX_RESENT = 20;

interface LoopNotification {
  reason: 'failures' | 'substituted' | 'budget' | 'secret' | 'goal' | 'demotion' | 'stalled';
  message: string;
}

const openNotificationJournal = (loop: LoopContext) =>
  openJournal<LoopNotification>(toWorkspaceStore(loop), 'loop-wakes');

/** A notification that fails is stored, and the next tick sends it again. */
async function sendNotification(loop: LoopContext, { reason, message }: LoopNotification): Promise<boolean> {
  const { notify } = loop.settings;
  if (!notify) return true;
  const variables = { TIERGATE_REASON: reason, TIERGATE_MESSAGE: message, TIERGATE_WORKSPACE: loop.root };
  const result = await runAsUser(loop, notify, {
    owner: 'notify',
    cwd: loop.root,
    variables,
    input: `${message}\n`,
    timeoutMs: MINUTE_MS,
  });
  const journal = openNotificationJournal(loop);
  await journal.save(
    journal.entry(message, { reason, message }, { topic: result.code === 0 ? 'sent' : 'unsent', lasting: false }),
  );
  if (result.code !== 0)
    loop.say(`The notify command ${describeExit(result)}, so nobody else was told yet. Check \`notify\`.`);
  return result.code === 0;
}

export async function notifyUser(loop: LoopContext, reason: LoopNotification['reason'], text: string): Promise<void> {
  const message = createOutputScrubber(loop)(text).replaceAll('\0', '');
  loop.say(`WAKE (${reason}): ${message}`);
  await sendNotification(loop, { reason, message });
}

/** For a condition that every tick would report. Returns whether this was the day's first notification of its kind. */
export async function notifyOncePerDay(
  loop: LoopContext,
  reason: LoopNotification['reason'],
  text: string,
): Promise<boolean> {
  const { budget, store, clock } = loop.services;
  const today = (await budget.calendar()).day(clock.now()).name;
  const isFirst = await store.firstTime(`loop/${digest(loop.workspace)}/${reason}/${today}`);
  if (isFirst) await notifyUser(loop, reason, text);
  return isFirst;
}

export async function resendNotifications(loop: LoopContext): Promise<void> {
  const unsent = await openNotificationJournal(loop).entries({ topic: 'unsent', limit: MAX_RESENT });
  for (const { value } of unsent.reverse()) if (!(await sendNotification(loop, value))) return;
}
