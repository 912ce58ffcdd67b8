// The mod's hooks. They only carry messages between Claude Code and the routing helper, which decides everything.
import type { SelfCommand } from '../../shared/install.ts';
import { ask, connect } from './connection.ts';
import type { AddHook, Host } from './host.ts';
import { noteSkill, noteSpawn, noteTurnEnd } from './named-models.ts';
import { noteModelSwitch, noteSessionStart, resetRestoredModel } from './resume.ts';
import { routeStep } from './step.ts';
import { addText, forgetModelChoice, readThread } from './thread.ts';

/** By the time of a step its request is fixed, so the contract is added at the last event before it. */
async function prepare($: Host, agentId?: string, prompt?: { text: string; planMode: boolean }) {
  const prepared = await ask($, 'prepare', async (helper) => {
    const thread = await readThread($, helper, agentId);
    return thread && { ...thread, prompt };
  });
  return prepared?.text;
}

export function addHooks(on: AddHook, self: SelfCommand): void {
  on('session.start', async ($, event, next) => {
    connect($, self);
    return next(event);
  });
  on('classic.SessionStart', async ($, event, next) => {
    noteSessionStart(event.source);
    // The line is about the session that has just been left.
    if (event.source === 'clear' || event.source === 'resume') $.ui.status(undefined);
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
    if (event.prompt.startsWith('/')) return next(event);
    const text = await prepare($, undefined, { text: event.prompt, planMode: event.permission_mode === 'plan' });
    const result = await next(event);
    // As context the contract belongs to the message, and so leaves with it when that is blocked or taken back.
    return text ? { ...result, additionalContext: [...(result.additionalContext ?? []), text] } : result;
  });
  on('classic.PostToolBatch', async ($, event, next) => {
    await addText($, event.agent_id, await prepare($, event.agent_id)).catch(() => {});
    return next(event);
  });
  on('agent.spawn', async (_, event, next) => {
    noteSpawn(event);
    return next(event);
  });
  on('skill.prompt', async (_, event, next) => {
    noteSkill(event.frontmatter);
    return next(event);
  });
  on('turn.complete', async (_, event, next) => {
    if (!event.agentId) noteTurnEnd();
    return next(event);
  });
  on('turn.step', async function* ($, event, next) {
    return yield* routeStep($, event, next);
  });
}
