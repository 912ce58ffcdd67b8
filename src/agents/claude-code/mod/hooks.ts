// The mod's hooks. They only carry messages between Claude Code and the routing helper, which decides everything.
import type { SelfCommand } from '../../shared/install.ts';
import { ask, connect } from './connection.ts';
import type { AddHook, Host } from './host.ts';
import { noteModelSwitch, noteSessionStart, resetRestoredModel } from './resume.ts';
import { routeStep } from './step.ts';
import { addText, forgetModelChoice, readThread } from './thread.ts';

/** By the time of a step its request is fixed, so the contract is added at the last event before it. */
async function prepare($: Host, agentId?: string, prompt?: { text: string; planMode: boolean }): Promise<void> {
  const prepared = await ask($, 'prepare', async (helper) => {
    const thread = await readThread($, helper, agentId);
    return thread && { ...thread, prompt };
  });
  await addText($, agentId, prepared?.text).catch(() => {});
}

export function addHooks(on: AddHook, self: SelfCommand): void {
  on('session.start', async ($, event, next) => {
    connect($, self);
    return next(event);
  });
  on('classic.SessionStart', async (_, event, next) => {
    noteSessionStart(event.source);
    return next(event);
  });
  on('classic.PostModelSwitch', async (_, event, next) => {
    noteModelSwitch(event.source);
    forgetModelChoice();
    return next(event);
  });
  on('classic.UserPromptSubmit', async ($, event, next) => {
    connect($, self);
    await resetRestoredModel($);
    forgetModelChoice();
    // What a command asks for is known only once it has been expanded.
    if (!event.prompt.startsWith('/')) {
      await prepare($, undefined, { text: event.prompt, planMode: event.permission_mode === 'plan' });
    }
    return next(event);
  });
  on('classic.PostToolBatch', async ($, event, next) => {
    await prepare($, event.agent_id);
    return next(event);
  });
  on('turn.step', async function* ($, event, next) {
    return yield* routeStep($, event, next);
  });
}
