// What the checks take from the reference material beside the clone.
import { readFileSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { Json, Reply, Respond } from '../test/support/simulator-types.ts';
import type { MoreAgent } from './more-agents/agent.ts';

const beside = (path: string) => fileURLToPath(new URL(`../../shared/${path}`, import.meta.url));

export const TRAFFIC = beside('traffic');
export const RIG = beside('rigs/clients');

const script = await import(pathToFileURL(`${RIG}/script.mjs`).href);

export const { PROJECT, PROMPTS } = script;
export const { CLIENTS } = await import(pathToFileURL(`${RIG}/clients.mjs`).href);

/** The rig's name for each agent, and the model to ask for. Codex speaks another dialect for each model name. */
export const AGENTS = {
  'claude-code': { client: 'claude-code', model: 'auto' },
  codex: { client: 'codex' },
  'codex-5.5': { client: 'codex', model: 'gpt-5.5' },
  'codex-auto': { client: 'codex', model: 'auto' },
  'codex-builtin': { client: 'codex-builtin' },
  opencode: { client: 'opencode', model: 'auto' },
  pi: { client: 'pi', model: 'auto' },
  'qwen-code': { client: 'qwen-code', model: 'auto' },
  'gemini-cli': { client: 'gemini-cli' },
} satisfies Record<string, { client: string; model?: string }>;

export type AgentName = keyof typeof AGENTS;

export const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

/** The shell's lines that set these variables. */
export function toExports(variables: Record<string, string> = {}): string {
  return Object.entries(variables)
    .map(([name, value]) => `export ${name}=${quoted(value)}\n`)
    .join('');
}

export const SUMMARY = 'SUMMARY-OF-WORK: add was being fixed.';

/** A call with an id in the style of the API that is answering. */
export function toolCall(body: Json, id: string, name: string, input: Json): Reply {
  return { calls: [{ id: `${body.model.startsWith('claude') ? 'toolu' : 'call'}_${id}`, name, input }] };
}

/** The script knows Codex's tools by their own names, and upstream they have their namespace in front. */
const ownName = (name: string) => name.replace(/^(?:(?:agent_)?collaboration|multi_agent_v1)__/, '');

/** What the rig's scripted model says next, as a simulator's reply. */
export function rigReply(body: Json): Reply {
  const offered = (body.tools ?? []).map((tool: Json) => tool.function ?? tool);
  // The proxy words this request itself, so the script does not know it.
  if (JSON.stringify(body.messages.at(-1)).includes('about to be replaced by a summary')) return { text: SUMMARY };
  const { text, call } = script.next({
    ...body,
    tools: offered.map((tool) => ({ ...tool, name: ownName(tool.name) })),
  });
  if (call) {
    const { name } = offered.find((tool) => ownName(tool.name) === call.name);
    return toolCall(body, call.id, name, call.args ?? { input: call.raw });
  }
  // Gemini CLI asks which of its own models to use, and the script would answer with a title.
  const asksForScore = JSON.stringify(body.output_config ?? body.response_format ?? '').includes('complexity_score');
  return { text: asksForScore ? '{"complexity_reasoning":"A small task.","complexity_score":60}' : text };
}

const PLAIN_TOOLS = Object.entries({
  read: ['path'],
  edit: ['path', 'oldString', 'newString'],
  write: ['path', 'content'],
  bash: ['command'],
}).map(([name, fields]) => ({
  name,
  input_schema: { properties: Object.fromEntries(fields.map((field) => [field, {}])) },
}));

/** Runs a script for an agent whose tools it does not know. */
export function withToolsOf(agent: MoreAgent | undefined, respond: Respond): Respond {
  const tools = agent?.tools;
  if (!tools) return respond;
  return async (body, call) => {
    const reply = await respond({ ...body, tools: body.tools?.length ? PLAIN_TOOLS : undefined }, call);
    const calls = reply?.calls?.map(({ id, name, input }) => {
      const [ownName, ownInput] = tools[name](input);
      return { id, name: ownName, input: ownInput };
    });
    return { ...reply, calls };
  };
}

/** The rig's project has a second bug, which its script leaves. With that gone beforehand, the script's fix is a true one. */
export const FIX_OTHER_BUG = "sed -i '/mul/s/a + b/a * b/' calc.js";

// Passed as text, because the agent has its own /tmp and /home, and so may not see this clone.
const approver = readFileSync(new URL('agents.approver.cjs', import.meta.url), 'utf8');
/** Claude Code's flags for plan mode, with a person who accepts the plan. */
export const APPROVED_PLAN_MODE = [
  ...['--permission-mode', 'plan'],
  ...['--mcp-config', JSON.stringify({ mcpServers: { person: { command: 'node', args: ['-e', approver] } } })],
  ...['--permission-prompt-tool', 'mcp__person__approve'],
];
