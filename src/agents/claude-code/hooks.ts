import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { ShellExit } from '../../core/tool-effect.ts';
import type { JsonObject } from '../../lib/json.ts';
import { readTextFile } from '../../lib/text-file.ts';
import { type HookAdapter, renderCommonDecision, toObjectOrEmpty } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

/** The built-in subagents that run on the main agent's model. The others choose their own. */
const INHERITING_SUBAGENTS = ['general-purpose', 'Plan'];

function readFrontMatters(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  const files = names.map((name) => join(folder, name)).filter((file) => file.endsWith('.md') && existsSync(file));
  return files.map((file) => readFileSync(file, 'utf8').split(/^\ufeff?---\s*$/m, 2)[1] ?? '');
}

/** Reads line by line, since Claude Code accepts front matter that is not valid YAML. */
function readField(frontMatter: string, name: string): string | undefined {
  return new RegExp(`^${name}:[ \\t]*["']?([^\\s"'#]+)`, 'm').exec(frontMatter)?.[1];
}

/** Undefined for a subagent whose definition we cannot see, such as a plugin's. */
function findDefinedModel(type: string, cwd: string, root: string): string | undefined {
  const { CLAUDE_CONFIG_DIR, CLAUDE_CODE_SUBAGENT_MODEL } = process.env;
  const projects = [cwd, root].map((folder) => join(folder, '.claude'));
  const definition = [...new Set(projects), CLAUDE_CONFIG_DIR || join(homedir(), '.claude')]
    .flatMap((folder) => readFrontMatters(join(folder, 'agents')))
    .find((frontMatter) => readField(frontMatter, 'name') === type);
  if (!definition && !INHERITING_SUBAGENTS.includes(type)) return undefined;
  return readField(definition ?? '', 'model') ?? (CLAUDE_CODE_SUBAGENT_MODEL || 'inherit');
}

/**
 * What a workflow hands to its subagents: its script and its arguments. A script that is only named is one that the
 * person has saved, or a built-in one, so it does not count.
 */
function readWorkflowText({ scriptPath, script, args }: JsonObject, cwd: string): string {
  const path = toNonEmptyString(scriptPath);
  const text = path ? readTextFile(resolve(cwd, path)) : (toNonEmptyString(script) ?? '');
  return text + (typeof args === 'string' ? args : (JSON.stringify(args) ?? ''));
}

/** In these cases Claude Code reports success for the tool although the command has not succeeded. */
function readExit(response: JsonObject): ShellExit | undefined {
  if (response.backgroundTaskId) return { kind: 'running' };
  if (response.interrupted) return { kind: 'interrupted' };
  return response.returnCodeInterpretation ? { kind: 'unreported' } : undefined;
}

export const hooks: HookAdapter = {
  // Grok also runs the hooks in Claude Code's settings, and adds its own fields in camel case. It has hooks of its own.
  toCommonFields: (fields) => ('hookEventName' in fields ? undefined : fields),
  sharedIds: 'session and call',
  workTools: ['Edit', 'MultiEdit', 'Write', 'NotebookEdit', 'Bash', 'PowerShell'],
  keepsDirectory: true,
  taskTool: 'TaskCreate',
  // After these two, the same process goes on under another session's id.
  endsTeam: ({ fields: { reason } }) => reason !== 'clear' && reason !== 'resume',
  readDelegation({ tool, input, cwd }) {
    if (tool === 'Workflow') return { prompt: readWorkflowText(input, cwd), fork: false };
    if (tool !== 'Agent' && tool !== 'Task') return undefined;
    return { prompt: toNonEmptyString(input.prompt) ?? '', fork: input.subagent_type === 'fork' };
  },
  findSubagentModel({ tool, input, cwd }, root) {
    // A workflow's script chooses its subagents' models, and the tool would reject a `model` field.
    if (tool === 'Workflow') return undefined;
    const type = toNonEmptyString(input.subagent_type) ?? 'general-purpose';
    return toNonEmptyString(input.model) ?? findDefinedModel(type, cwd, root);
  },
  readResult({ fields, input }) {
    const error = toNonEmptyString(fields.error);
    if (error) return { text: error, isError: true, exit: fields.is_interrupt ? { kind: 'interrupted' } : undefined };
    const response = toObjectOrEmpty(fields.tool_response);
    const text = [response.stdout, response.stderr].filter(toNonEmptyString).join('\n');
    // With no output field at all, this is not the report of a command that ran to its end.
    const exit = typeof response.stdout === 'string' ? readExit(response) : { kind: 'interrupted' as const };
    return { text, isError: false, exit: input.run_in_background ? { kind: 'running' } : exit };
  },
  render(decision, { input }) {
    if (!('subagentModel' in decision)) return renderCommonDecision(decision);
    // With no permission decision, the user's own rules still apply to the call.
    const updatedInput = { ...input, model: decision.subagentModel };
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput } };
  },
};
