// Writes a session in Claude Code's format, with the usage that Claude's five-minute cache would give it.
type Entry = Record<string, unknown>;

export interface ScriptedReply {
  prompt: number;
  /** By default, all of the prompt before if that is less than five minutes old. */
  read?: number;
  output?: number;
  model?: string;
  /** A tool's name, its input and its result. */
  call?: [name: string, input: Entry, result: string, isError?: boolean];
  isLongCache?: boolean;
}

export function scriptClaudeSession(sessionId: string, start: number, common: Entry = {}) {
  const entries: Entry[] = [];
  let now = start;
  let last = { at: -Infinity, prompt: 0 };

  function add(entry: Entry): void {
    const ids = { sessionId, uuid: `${sessionId}-${entries.length}`, timestamp: new Date(now).toISOString() };
    entries.push({ isSidechain: false, cwd: '/srv/shop', entrypoint: 'cli', ...ids, ...common, ...entry });
  }

  const session = {
    entries,
    add,
    wait(seconds: number) {
      now += seconds * 1000;
      return session;
    },
    say(content: string, more: Entry = {}) {
      add({ type: 'user', message: { role: 'user', content }, ...more });
      return session;
    },
    reply({ prompt, read, output = 100, model = 'claude-opus-5-6', call, isLongCache }: ScriptedReply) {
      const cached = read ?? (now - last.at < (isLongCache ? 3_600_000 : 300_000) ? last.prompt : 0);
      last = { at: now, prompt };
      const id = `${sessionId}${common.agentId ?? ''}_${entries.length}`;
      const usage = {
        input_tokens: 0,
        cache_read_input_tokens: cached,
        cache_creation_input_tokens: prompt - cached,
        cache_creation: { [`ephemeral_${isLongCache ? '1h' : '5m'}_input_tokens`]: prompt - cached },
      };
      const use = call && { type: 'tool_use', id: `toolu_${id}`, name: call[0], input: call[1] };
      const blocks = [{ type: 'thinking', thinking: '', signature: 'c2ln' }, use ?? { type: 'text', text: 'Done.' }];
      for (const [index, block] of blocks.entries()) {
        const sofar = { ...usage, output_tokens: index === 0 ? 1 : output };
        const message = { id: `msg_${id}`, role: 'assistant', model, content: [block], usage: sofar };
        add({ type: 'assistant', requestId: `req_${id}`, message });
      }
      if (!call) return session;
      const result = { type: 'tool_result', tool_use_id: use?.id, content: call[2], is_error: call[3] };
      add({ type: 'user', message: { role: 'user', content: [result] }, toolUseResult: { stdout: call[2] } });
      return session;
    },
  };
  return session;
}

export function toJsonLines(entries: unknown[]): string {
  return entries.map((entry) => `${JSON.stringify(entry)}\n`).join('');
}
