// Tells a person of what cannot wait for the morning.
import { digest } from '../../core/hash.ts';
import { endingOf } from '../supervise.ts';
import { bookOf, shelfOf } from './books.ts';
import { runAsUser } from './commands.ts';
import { type Loop, MINUTE_MS, outputScrubberOf } from './loop.ts';

const MOST_RESENT = 20;

interface Wake {
  reason: 'failures' | 'substituted' | 'budget' | 'secret' | 'goal' | 'demotion' | 'stalled';
  message: string;
}

const wakesIn = (loop: Loop) => bookOf<Wake>(shelfOf(loop), 'loop-wakes');

/** A wake that does not get through is kept, for the next tick to send. */
async function deliver(loop: Loop, { reason, message }: Wake): Promise<boolean> {
  const { notify } = loop.settings;
  if (!notify) return true;
  const variables = { TIERGATE_REASON: reason, TIERGATE_MESSAGE: message, TIERGATE_WORKSPACE: loop.root };
  const ran = await runAsUser(loop, notify, {
    owner: 'notify',
    cwd: loop.root,
    variables,
    input: `${message}\n`,
    timeoutMs: MINUTE_MS,
  });
  const book = wakesIn(loop);
  await book.save(
    book.entry(message, { reason, message }, { topic: ran.code === 0 ? 'sent' : 'unsent', lasting: false }),
  );
  if (ran.code !== 0) loop.say(`The notify command ${endingOf(ran)}, so nobody else was told yet. Check \`notify\`.`);
  return ran.code === 0;
}

export async function wake(loop: Loop, reason: Wake['reason'], text: string): Promise<void> {
  const message = outputScrubberOf(loop)(text).replaceAll('\0', '');
  loop.say(`WAKE (${reason}): ${message}`);
  await deliver(loop, { reason, message });
}

/** For a state that every tick would report. Returns whether this was the day's first. */
export async function wakeDaily(loop: Loop, reason: Wake['reason'], text: string): Promise<boolean> {
  const { budget, store, clock } = loop.services;
  const today = (await budget.calendar()).day(clock.now()).name;
  const isFirst = await store.firstTime(`loop/${digest(loop.workspace)}/${reason}/${today}`);
  if (isFirst) await wake(loop, reason, text);
  return isFirst;
}

export async function resendWakes(loop: Loop): Promise<void> {
  const unsent = await wakesIn(loop).entries({ topic: 'unsent', limit: MOST_RESENT });
  for (const { value } of unsent.reverse()) if (!(await deliver(loop, value))) return;
}
