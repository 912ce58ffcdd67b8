// The extension that `install` adds to pi. It runs inside the agent, and calls `tiergate hook` at each event.
import { createStopwatch, type PluginOptions, runHook, runTiergate } from '../shared/plugin.ts';
import type { PiApi, PiContext } from './api.ts';
import { toCustomMessage } from './messages.ts';
import { addRouting } from './routing.ts';

const WORK_TOOLS = ['edit', 'write', 'bash', 'powershell'];

export function connect(pi: PiApi, { self, guards, route }: PluginOptions): void {
  if (route) addRouting(pi, self);
  const stopwatch = createStopwatch();
  let hasStarted = false;
  let wasBlocked = false;

  function callHook(event: string, { cwd, model, sessionManager }: PiContext, fields = {}) {
    const input = { session_id: sessionManager.getSessionId(), cwd, model: model?.id, ...fields };
    return runHook(self, 'pi', event, input);
  }

  function showStatus({ hasUI, cwd, ui, sessionManager }: PiContext): void {
    if (!hasUI) return;
    runTiergate(self, ['status', '--line', '--conversation', sessionManager.getSessionId()], cwd)
      .then((line) => ui.setStatus('tiergate', line.trim() || undefined))
      // The session may have ended meanwhile.
      .catch(() => {});
  }

  pi.on('session_start', (_, context) => {
    hasStarted = false;
    showStatus(context);
  });

  pi.on('session_shutdown', async ({ reason }, context) => {
    if (hasStarted && reason !== 'reload') await callHook('session-end', context);
  });

  pi.on('before_agent_start', async (_, context) => {
    if (hasStarted) return undefined;
    hasStarted = true;
    const reply = await callHook('session-start', context);
    return reply.context ? { message: toCustomMessage(reply.context) } : undefined;
  });

  pi.on('tool_call', ({ toolName, toolCallId }) => {
    if (WORK_TOOLS.includes(toolName)) stopwatch.start(toolCallId);
  });

  pi.on('tool_result', async ({ toolName, toolCallId, input, content, isError }, context) => {
    if (!WORK_TOOLS.includes(toolName)) return;
    await callHook('post-tool', context, {
      tool_name: toolName,
      tool_input: input,
      tool_use_id: toolCallId,
      output: content.flatMap(({ text }) => text ?? []).join('\n'),
      is_error: isError,
      duration_ms: stopwatch.stop(toolCallId),
    });
  });

  pi.on('agent_before_settle', async ({ entries, outcome = 'completed' }, context) => {
    if (!guards || outcome !== 'completed') return undefined;
    const { block } = await callHook('stop', context, { stop_hook_active: wasBlocked });
    if (!block) return undefined;
    wasBlocked = true;
    return { entries: [...entries, { type: 'custom_message', ...toCustomMessage(block) }], continue: true };
  });

  pi.on('agent_settled', (_, context) => {
    wasBlocked = false;
    showStatus(context);
  });
}
