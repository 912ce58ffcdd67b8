// The plugin that `install` adds to OpenCode and Kilo. It runs inside the agent, and calls `tiergate hook` at each event.
import { createStopwatch, type PluginOptions, runHook, toReminder } from '../shared/plugin.ts';

const WORK_TOOLS = ['edit', 'write', 'multiedit', 'apply_patch', 'patch', 'bash'];

// The parts of OpenCode's plugin API that are used here.
interface OpenCodeApi {
  directory: string;
  client: {
    session: {
      get(request: { path: { id: string } }): Promise<{ data?: { parentID?: string } }>;
      promptAsync(request: { path: { id: string }; body: object }): Promise<unknown>;
    };
  };
}

interface OpenCodeToolCall {
  tool: string;
  sessionID: string;
  callID: string;
  args?: unknown;
}

interface OpenCodeMessage {
  message: { id: string; agent?: string; model?: { modelID: string } };
  parts: { id: string; [field: string]: unknown }[];
}

export function connect({ directory, client }: OpenCodeApi, { self, guards }: PluginOptions, agentId = 'opencode') {
  const stopwatch = createStopwatch();
  /** The latest message of each session that is not a subagent. */
  const mainSessions = new Map<string, OpenCodeMessage['message']>();
  /** Sessions whose next stop must not be blocked: the last one was, or they failed or were interrupted. */
  const exempt = new Set<string>();

  async function findRootSession(id: string): Promise<string> {
    if (mainSessions.has(id)) return id;
    const parent = (await client.session.get({ path: { id } }).catch(() => undefined))?.data?.parentID;
    return parent ? findRootSession(parent) : id;
  }

  async function callHook(event: string, session: string, fields = {}) {
    const root = await findRootSession(session);
    const agent = root === session ? undefined : session;
    const input = {
      session_id: root,
      agent_id: agent,
      cwd: directory,
      model: mainSessions.get(root)?.model?.modelID,
      ...fields,
    };
    return runHook(self, agentId, event, input);
  }

  async function guardStop(id: string, { agent, model }: OpenCodeMessage['message']): Promise<void> {
    // The stop that follows a block is exempt, and never comes here.
    const { block } = await callHook('stop', id, { stop_hook_active: false });
    if (!block) return;
    exempt.add(id);
    const body = { agent, model, parts: [{ type: 'text', text: toReminder(block) }] };
    await client.session.promptAsync({ path: { id }, body }).catch(() => {});
  }

  return {
    async 'chat.message'({ sessionID }: { sessionID: string }, { message, parts }: OpenCodeMessage) {
      if ((await findRootSession(sessionID)) !== sessionID) return;
      const hasStarted = mainSessions.has(sessionID);
      mainSessions.set(sessionID, message);
      const last = parts.at(-1);
      if (hasStarted || !last) return;
      const { context } = await callHook('session-start', sessionID);
      if (!context) return;
      // Parts are ordered by their ids.
      parts.push({
        id: `${last.id}t`,
        sessionID,
        messageID: message.id,
        type: 'text',
        text: toReminder(context),
        synthetic: true,
      });
    },

    async 'tool.execute.before'({ tool, sessionID, callID }: OpenCodeToolCall, { args }: { args: unknown }) {
      if (WORK_TOOLS.includes(tool)) stopwatch.start(callID);
      if (!guards || tool !== 'task') return;
      const { deny } = await callHook('pre-tool', sessionID, {
        tool_name: tool,
        tool_input: args,
        tool_use_id: callID,
      });
      // This is how a plugin refuses a call.
      if (deny) throw new Error(deny);
    },

    async 'tool.execute.after'(
      { tool, sessionID, callID, args }: OpenCodeToolCall,
      result?: { output: string; metadata?: { exit?: unknown } },
    ) {
      if (!WORK_TOOLS.includes(tool)) return;
      await callHook('post-tool', sessionID, {
        tool_name: tool,
        tool_input: args,
        tool_use_id: callID,
        output: result?.output,
        exit_code: result?.metadata?.exit,
        duration_ms: stopwatch.stop(callID),
      });
    },

    async event({ event }: { event: { type: string; properties?: { sessionID?: string } } }) {
      const id = event.properties?.sessionID ?? '';
      const latest = mainSessions.get(id);
      if (!guards || !latest) return;
      if (event.type === 'session.error') exempt.add(id);
      if (event.type === 'session.idle' && !exempt.delete(id)) await guardStop(id, latest);
    },
  };
}
