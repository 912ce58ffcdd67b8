import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ShellExit } from '../../core/tool-effect.ts';
import { workspaceOf } from '../../evidence/workspace.ts';
import type { JsonObject } from '../../lib/json.ts';
import { type HookAdapter, renderCommonDecision, toObjectOrEmpty } from '../shared/hooks.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

/** Its other built-in subagents choose a model for themselves. */
const INHERITING_SUBAGENTS = ['general-purpose', 'Plan'];

function readFrontMatters(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [];
  const files = names.map((name) => join(folder, name)).filter((file) => file.endsWith('.md') && existsSync(file));
  return files.map((file) => readFileSync(file, 'utf8').split(/^\ufeff?---\s*$/m, 2)[1] ?? '');
}

/** By line, since it accepts front matter that is not valid YAML. */
function readField(frontMatter: string, name: string): string | undefined {
  return new RegExp(`^${name}:[ \\t]*["']?([^\\s"'#]+)`, 'm').exec(frontMatter)?.[1];
}

/** Undefined for a subagent whose definition we cannot see, such as a plugin's. */
function findSubagentModel(type: string, cwd: string): string | undefined {
  const { CLAUDE_CONFIG_DIR, CLAUDE_CODE_SUBAGENT_MODEL } = process.env;
  const projects = [cwd, workspaceOf(cwd).root].map((folder) => join(folder, '.claude'));
  const definition = [...new Set(projects), CLAUDE_CONFIG_DIR || join(homedir(), '.claude')]
    .flatMap((folder) => readFrontMatters(join(folder, 'agents')))
    .find((frontMatter) => readField(frontMatter, 'name') === type);
  if (!definition && !INHERITING_SUBAGENTS.includes(type)) return undefined;
  return readField(definition ?? '', 'model') ?? (CLAUDE_CODE_SUBAGENT_MODEL || 'inherit');
}

/** A command that did not succeed is still no failure of the tool in these cases. */
function readExit(response: JsonObject): ShellExit | undefined {
  if (response.backgroundTaskId) return { kind: 'running' };
  if (response.interrupted) return { kind: 'cut' };
  return response.returnCodeInterpretation ? { kind: 'untold' } : undefined;
}

export const claudeCode: HookAdapter = {
  agent: 'claude-code',
  sharedIds: 'session and call',
  workTools: ['Edit', 'MultiEdit', 'Write', 'NotebookEdit', 'Bash', 'PowerShell'],
  followsCd: true,
  taskTool: 'TaskCreate',
  delegation({ tool, input, cwd }) {
    if (tool !== 'Agent' && tool !== 'Task') return undefined;
    const type = toNonEmptyString(input.subagent_type) ?? 'general-purpose';
    return {
      prompt: toNonEmptyString(input.prompt) ?? '',
      fork: type === 'fork',
      model: toNonEmptyString(input.model) ?? findSubagentModel(type, cwd),
    };
  },
  result({ fields, input }) {
    const error = toNonEmptyString(fields.error);
    if (error) return { text: error, isError: true, exit: fields.is_interrupt ? { kind: 'cut' } : undefined };
    const response = toObjectOrEmpty(fields.tool_response);
    const text = [response.stdout, response.stderr].filter(toNonEmptyString).join('\n');
    // With no output field at all, this is not the report of a command that ran to its end.
    const exit = typeof response.stdout === 'string' ? readExit(response) : { kind: 'cut' as const };
    return { text, isError: false, exit: input.run_in_background ? { kind: 'running' } : exit };
  },
  render(answer, { input }) {
    if (!('subagentModel' in answer)) return renderCommonDecision(answer);
    // With no permission decision, the user's own rules still apply to the call.
    const updatedInput = { ...input, model: answer.subagentModel };
    return { hookSpecificOutput: { hookEventName: 'PreToolUse', updatedInput } };
  },
};
