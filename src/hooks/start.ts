import { readLedgers } from '../evidence/ledger.ts';
import { startContext } from './guards.ts';
import type { Answer } from './host.ts';
import { countAction, inSession, inspectSession, leadOf, type Occasion, rememberStart } from './session.ts';

export function handle(occasion: Occasion): Promise<Answer> {
  const { cwd, fields } = occasion.hook;
  const ledgers = readLedgers(cwd);
  return inSession(occasion, async (session) => {
    const { model } = session;
    const now = Date.now();
    const state = await inspectSession(session);
    // After a compaction it is still the same run of the agent.
    await rememberStart(session, { startedAt: fields.source === 'compact' ? session.startedAt : now, model });
    await countAction(session, 'start');
    return { context: startContext(state, ledgers, leadOf(session), now) };
  });
}
