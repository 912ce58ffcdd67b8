import { type HookAdapter, renderCommonDecision, toObjectOrEmpty } from '../shared/hooks.ts';
import { toReminder } from '../shared/plugin.ts';
import { toNonEmptyString } from '../shared/traffic.ts';

/** Hooks get Claude Code's names for the tools. These are their names in requests. */
const OWN_NAMES: Record<string, string> = { Bash: 'bash', Edit: 'edit', Write: 'create' };

export const hooks: HookAdapter = {
  sharedIds: 'session',
  workTools: Object.keys(OWN_NAMES),
  // A subagent's hooks name a session of its own.
  toCommonFields: (fields) => ({ ...fields, session_id: fields.parent_agent_id ?? fields.session_id }),
  readDelegation: ({ tool, input }) =>
    tool === 'Agent' ? { prompt: toNonEmptyString(input.prompt) ?? '', fork: false } : undefined,
  readResult: ({ tool, fields }) => ({
    name: OWN_NAMES[tool],
    text: toNonEmptyString(toObjectOrEmpty(fields.tool_result).text_result_for_llm) ?? '',
    isError: false,
  }),
  // It sends these texts as user messages with no mark of their own.
  render(decision) {
    if ('context' in decision) return { additionalContext: toReminder(decision.context) };
    return renderCommonDecision('block' in decision ? { block: toReminder(decision.block) } : decision);
  },
};
