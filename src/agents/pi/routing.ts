// Routing inside pi. These hooks only carry messages between pi and the routing helper, which decides everything.
import { EFFORTS } from '../../core/model.ts';
import { createHelperClient, type HelperClient } from '../shared/helper-client.ts';
import type { AttemptReport, StepTarget, ThreadUpdate } from '../shared/helper-protocol.ts';
import type { SelfCommand } from '../shared/install.ts';
import type { PiApi, PiContext, PiRoute, PiRouteRequest } from './api.ts';
import { toCustomMessage, toHistory, toReport } from './messages.ts';
import {
  callModel,
  findModel,
  findOwnModel,
  isAnthropic,
  isRouted,
  listModels,
  ROUTED_MODEL,
  selectRouting,
} from './models.ts';

const NOT_SENT: AttemptReport = {
  outcome: 'failed',
  isCommitted: false,
  answer: { text: '', callIds: [], outputChars: 0 },
  windows: [],
};

interface PiStep {
  /** Absent once the helper has failed. */
  id?: string;
  /** Absent where pi's own choice stands. */
  target?: StepTarget;
  /** An attempt has failed, and the one on `target` has not been sent yet. */
  isRetryDue?: boolean;
}

function warn({ hasUI, ui }: PiContext, text: string): void {
  if (hasUI) ui.notify(`tiergate: ${text}`, 'warning');
  else console.error(`tiergate: ${text}`);
}

function showStatus({ hasUI, ui }: PiContext, status: string | undefined): void {
  if (hasUI) ui.setStatus('tiergate', status);
}

function openHelper(self: SelfCommand, context: PiContext): HelperClient {
  return createHelperClient({
    self,
    cwd: context.cwd,
    baseUrl: findOwnModel(context)?.baseUrl,
    modelIds: listModels(context).map(({ id }) => id),
    callModel: (call) => callModel(context, call),
    warn: (cause) =>
      warn(context, `Routing is off, and pi goes on with its own model: ${cause}. Run \`tiergate doctor\`.`),
  });
}

export function addRouting(pi: PiApi, self: SelfCommand): void {
  if (!pi.registerVirtualModel) return;
  let helper: HelperClient | undefined;
  let step: PiStep | undefined;
  let lastAnswerId: string | undefined;
  /** A text that came too late for its own request, which pi had already put together. */
  let lateText: string | undefined;

  /** A session on another provider has no helper. */
  function connect(context: PiContext): void {
    if (!isAnthropic(context.model)) return;
    helper ??= openHelper(self, context);
    helper.connect();
  }

  function askAboutThread<Method extends 'prepare' | 'start'>(context: PiContext, method: Method, prompt?: string) {
    return helper?.ask(method, ({ diffHistory }) => {
      const { sessionManager, cwd, model } = context;
      const session = sessionManager.getSessionId();
      const thread: ThreadUpdate = {
        thread: session,
        isSubagent: false,
        headers: { 'user-agent': 'pi/extension', session_id: session },
        system: `<cwd>\n${cwd}\n</cwd>`,
        ...diffHistory(session, toHistory(sessionManager.buildSessionProjection().messages)),
        ...(isRouted(model) ? { model: findOwnModel(context)?.id } : { model: model?.id, pickedBy: 'person' }),
        routedName: `${ROUTED_MODEL.provider}/${ROUTED_MODEL.id}`,
        effort: EFFORTS.find((effort) => effort === pi.getThinkingLevel()),
        windows: [],
      };
      return { ...thread, prompt: prompt === undefined ? undefined : { text: prompt, planMode: false } };
    });
  }

  /** By the time of a step its request is fixed, so the contract is added at the last event before it. */
  async function prepare(context: PiContext, prompt?: string): Promise<string | undefined> {
    return isRouted(context.model) ? (await askAboutThread(context, 'prepare', prompt))?.text : undefined;
  }

  /** Returns why the step may not be sent, if a cap is spent. */
  async function startStep(context: PiContext): Promise<string | undefined> {
    await dropStep(context);
    // A run that an extension began has had no prompt.
    if (!helper) connect(context);
    const started = await askAboutThread(context, 'start');
    showStatus(context, started?.status);
    step = started?.step ? { id: started.step, target: started.target } : undefined;
    lateText = started?.text;
    return started?.stop;
  }

  async function endAttempt(context: PiContext, report: AttemptReport): Promise<void> {
    const { id, target } = step ?? {};
    step = undefined;
    if (!id) return;
    const ended = await helper?.ask('end', () => ({ ...report, step: id }));
    showStatus(context, ended?.status);
    if (ended?.target) step = { id, target: ended.target, isRetryDue: true };
    // The helper has failed too, so the step is left to the model that pi would have called.
    const hasFailed = report.outcome === 'failed' || report.outcome === 'refused';
    if (!ended && hasFailed && !report.isCommitted && target && target.model !== findOwnModel(context)?.id) {
      step = { isRetryDue: true };
    }
  }

  /** Ends a step whose attempt was never sent, as when the person has interrupted a retry. */
  function dropStep(context: PiContext): Promise<void> {
    return endAttempt(context, { ...NOT_SENT, isCommitted: true });
  }

  /** If this throws, pi fails the turn, which only a spent cap may do. */
  async function route({ reason, thinkingLevel, previous }: PiRouteRequest, context: PiContext): Promise<PiRoute> {
    const own = findOwnModel(context);
    if (!own) throw new Error('pi knows no model of Anthropic. Pick another with /model.');
    if (reason === 'direct') {
      // A history that is to be compacted may have outgrown pi's own model.
      const isLarger = previous && (previous.model.contextWindow ?? 0) > (own.contextWindow ?? 0);
      return { model: isLarger ? previous.model : own, thinkingLevel };
    }
    const stop = step?.isRetryDue ? undefined : await startStep(context);
    if (stop) throw new Error(stop);
    while (step?.target && !findModel(context, step.target.model)) await endAttempt(context, NOT_SENT);
    if (step) step.isRetryDue = false;
    const { model, effort = thinkingLevel } = step?.target ?? {};
    return { model: findModel(context, model) ?? own, thinkingLevel: effort };
  }

  const thinkingLevels = ['off', 'minimal', ...EFFORTS];
  pi.registerVirtualModel({ ...ROUTED_MODEL, name: 'Routed by tiergate', thinkingLevels, route });

  pi.on('session_start', async ({ reason }, context) => {
    if (reason !== 'reload') await selectRouting(pi, context);
    connect(context);
  });

  pi.on('session_shutdown', () => {
    helper?.close();
    helper = step = undefined;
  });

  pi.on('before_agent_start', async ({ prompt }, context) => {
    connect(context);
    const text = prompt === undefined ? undefined : await prepare(context, prompt);
    return text ? { message: toCustomMessage(text) } : undefined;
  });

  // pi asks for no route for a model that the person has picked, but its steps are recorded too.
  pi.on('context', async (_, context) => {
    if (isRouted(context.model) || !isAnthropic(context.model)) return;
    const stop = await startStep(context);
    if (!stop) return;
    warn(context, stop);
    context.abort();
  });

  // This comes before the answer's tools are run, which may take long or never end.
  pi.on('message_end', async ({ message }, context) => {
    if (message.role === 'assistant') await endAttempt(context, toReport(message));
  });

  pi.on('turn_end', async ({ entries, messageEntryId, toolResults }, context) => {
    lastAnswerId = messageEntryId;
    if (toolResults.length === 0) return undefined;
    const text = [lateText, await prepare(context)].filter(Boolean).join('\n\n');
    lateText = undefined;
    return text ? { entries: [...entries, { type: 'custom_message', ...toCustomMessage(text) }] } : undefined;
  });

  // pi itself retries only after some errors, and never after a refusal.
  pi.on('agent_before_settle', ({ entries }) => {
    if (!step?.isRetryDue) return undefined;
    return {
      entries: [...entries, { type: 'context_edit', targetId: lastAnswerId, replacement: null }],
      continue: true,
    };
  });

  pi.on('agent_settled', (_, context) => dropStep(context));
}
