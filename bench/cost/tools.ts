// The tool calls of a recorded answer, written as Claude Code's, with their results.
import type { Json } from '../../test/support/simulator-types.ts';
import type { RequestShape } from './sessions.ts';

/** By the names that agents give them. Any other tool is called as `Other`. */
const KINDS = {
  Read: /^read/i,
  Grep: /^(?:grep|glob)/i,
  Bash: /^(?:bash|exec|shell)/i,
  Edit: /^(?:(?:multi)?edit|write|apply_patch)$/i,
  Agent: /^(?:agent|task|spawn_agent)$/i,
  ExitPlanMode: /^ExitPlanMode$/,
};
type ToolName = keyof typeof KINDS | 'Other';
const NAMES = Object.keys(KINDS) as (keyof typeof KINDS)[];

export const TOOLS = [...NAMES, 'Other'].map((name) => ({ name, input_schema: { type: 'object' } }));

export interface ToolCall {
  use: { type: 'tool_use'; id: string; name: ToolName; input: Json };
  /** What its result opens with. */
  result: string;
}

/** The request that follows says whether an edit was made or a plan approved, whichever tool did it. */
function chooseNames({ tools }: RequestShape, next?: RequestShape): ToolName[] {
  const named = tools.map((tool): ToolName => NAMES.find((name) => KINDS[name].test(tool)) ?? 'Other');
  const names = named.map((name) => (name === 'Edit' && !next?.edited ? 'Other' : name));
  if (next?.edited && !names.includes('Edit')) names.splice(0, 1, 'Edit');
  if (next?.approved && !names.includes('ExitPlanMode')) names.push('ExitPlanMode');
  return names;
}

/** `next` is the thread's next request, which carries the results. */
export function scriptCalls(shape: RequestShape, next: RequestShape | undefined, tag: string): ToolCall[] {
  return chooseNames(shape, next).map((name, index) => {
    const id = `${tag}_${index}`;
    const inputs: Record<ToolName, Json> = {
      Read: { file_path: `src/part${id}.js` },
      Grep: { pattern: id },
      Bash: { command: shape.ro ? `cat src/part${id}.js` : `node scripts/job${id}.js` },
      // Plan mode lets an agent edit nothing but notes.
      Edit: { file_path: `src/part${id}.${next?.plan ? 'md' : 'js'}` },
      Agent: { description: id },
      ExitPlanMode: {},
      Other: { id },
    };
    const result = name === 'ExitPlanMode' && next?.approved ? 'User has approved your plan. ' : '';
    return { use: { type: 'tool_use', id: `toolu_${id}`, name, input: inputs[name] }, result };
  });
}
