import { createStopwatch, type PluginOptions, runHook, toReminder } from './call.ts';

const WORKING_TOOLS = ['edit', 'write', 'multiedit', 'apply_patch', 'patch', 'bash'];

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

export function connect({ directory, client }: OpenCodeApi, { self, guards }: PluginOptions) {
  const watch = createStopwatch();
  /** The latest message of each lead session. */
  const leads = new Map<string, OpenCodeMessage['message']>();
  /** Sessions that are not to be held at their next stop: they just were, or they failed or were interrupted. */
  const excused = new Set<string>();

  async function rootOf(id: string): Promise<string> {
    if (leads.has(id)) return id;
    const parent = (await client.session.get({ path: { id } }).catch(() => undefined))?.data?.parentID;
    return parent ? rootOf(parent) : id;
  }

  async function ask(event: string, session: string, fields = {}) {
    const root = await rootOf(session);
    const agent = root === session ? undefined : session;
    const input = {
      session_id: root,
      agent_id: agent,
      cwd: directory,
      model: leads.get(root)?.model?.modelID,
      ...fields,
    };
    return runHook(self, 'opencode', event, input);
  }

  async function holdAtStop(id: string, { agent, model }: OpenCodeMessage['message']): Promise<void> {
    const { block } = await ask('stop', id);
    if (!block) return;
    excused.add(id);
    const body = { agent, model, parts: [{ type: 'text', text: toReminder(block) }] };
    await client.session.promptAsync({ path: { id }, body }).catch(() => {});
  }

  return {
    async 'chat.message'({ sessionID }: { sessionID: string }, { message, parts }: OpenCodeMessage) {
      if ((await rootOf(sessionID)) !== sessionID) return;
      const briefed = leads.has(sessionID);
      leads.set(sessionID, message);
      const last = parts.at(-1);
      if (briefed || !last) return;
      const { context } = await ask('session-start', sessionID);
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
      if (WORKING_TOOLS.includes(tool)) watch.start(callID);
      if (!guards || tool !== 'task') return;
      const { deny } = await ask('pre-tool', sessionID, { tool_name: tool, tool_input: args, tool_use_id: callID });
      // This is how a plugin refuses a call.
      if (deny) throw new Error(deny);
    },

    async 'tool.execute.after'(
      { tool, sessionID, callID, args }: OpenCodeToolCall,
      result?: { output: string; metadata?: { exit?: unknown } },
    ) {
      if (!WORKING_TOOLS.includes(tool)) return;
      await ask('post-tool', sessionID, {
        tool_name: tool,
        tool_input: args,
        tool_use_id: callID,
        output: result?.output,
        exit_code: result?.metadata?.exit,
        duration_ms: watch.stop(callID),
      });
    },

    async event({ event }: { event: { type: string; properties?: { sessionID?: string } } }) {
      const id = event.properties?.sessionID ?? '';
      const lead = leads.get(id);
      if (!guards || !lead) return;
      if (event.type === 'session.error') excused.add(id);
      if (event.type === 'session.idle' && !excused.delete(id)) await holdAtStop(id, lead);
    },
  };
}
