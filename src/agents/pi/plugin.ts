// The extension that `install` adds to pi. It runs inside the agent, and calls `tiergate hook` at each event.
import { createStopwatch, type PluginOptions, runHook, runTiergate, toReminder } from '../shared/plugin.ts';

const WORK_TOOLS = ['edit', 'write', 'bash'];

// The parts of pi's extension API that are used here.
interface PiContext {
  cwd: string;
  hasUI: boolean;
  model?: { id: string };
  sessionManager: { getSessionId(): string };
  ui: { setStatus(key: string, text?: string): void };
}

interface PiToolEvent {
  toolName: string;
  toolCallId: string;
  input: unknown;
}

interface PiEvents {
  session_start: unknown;
  session_shutdown: { reason?: string };
  before_agent_start: unknown;
  tool_call: PiToolEvent;
  tool_result: PiToolEvent & { content: { text?: string }[]; isError: boolean };
  agent_before_settle: { entries: unknown[]; outcome?: string };
  agent_settled: unknown;
}

interface PiApi {
  on<Name extends keyof PiEvents>(name: Name, handler: (event: PiEvents[Name], context: PiContext) => unknown): void;
}

const toCustomMessage = (text: string) => ({ customType: 'tiergate', content: toReminder(text), display: false });

export function connect(pi: PiApi, { self, guards }: PluginOptions): void {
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
