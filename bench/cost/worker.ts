// A child process that plays the sessions that it is sent, one at a time.
import { type JudgeOptions, replay } from './replay.ts';
import { type Arm, type Rig, startRig } from './rig.ts';
import type { Session } from './sessions.ts';

export interface Job {
  arm: Arm;
  session: Session;
  judge: JudgeOptions;
}

let rig: Rig | undefined;

process.on('message', async ({ arm, session, judge }: Job) => {
  if (rig?.arm !== arm) {
    await rig?.close();
    rig = await startRig(arm, judge.mode === 'off');
  }
  const replayed = await replay(rig, session, judge);
  if (process.connected) process.send?.(replayed);
});

// An interrupt ends the parent, and this process then removes its files.
process.on('SIGINT', () => {});
process.on('disconnect', async () => {
  await rig?.close();
  process.exit();
});
