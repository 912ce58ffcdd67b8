import { type HubRequest, joinTextBlocks } from '../../core/hub.ts';
import type { TrafficSpec } from '../shared/traffic.ts';
import { readRunCommands } from './commands.ts';

/** Cline sends only its HTTP library's name, so `run` and `install` have it send this. */
export const USER_AGENT = 'cline-cli';

const SUBMIT_TOOL = 'submit_and_exit';
const LEAD_TOOLS = [SUBMIT_TOOL, 'switch_to_act_mode', 'team_spawn_teammate'];

function offersTool({ tools = [] }: HubRequest, names: string[]): boolean {
  return tools.some(({ name }) => names.includes(name));
}

/** A subagent's system prompt is written by its parent. The person can replace the lead's too, but not its tools. */
function isSubagent(request: HubRequest): boolean {
  if (!request.tools?.length || offersTool(request, LEAD_TOOLS)) return false;
  return !joinTextBlocks(request.system).startsWith('You are Cline,');
}

export const traffic: TrafficSpec = {
  userAgent: new RegExp(`^${USER_AGENT}\\b`),
  readLabels: (_headers, request) => ({
    isUnnamedSubagent: isSubagent(request),
    isHeadless: offersTool(request, [SUBMIT_TOOL]),
  }),
  directoryPattern: /^\d\. Working Directory: (.+)/m,
  textMarkers: {
    blocks: [
      '[SYSTEM] This run is not complete',
      '[SYSTEM] You still have team obligations',
      'The user approved switching to act mode.',
      'mistake_limit_reached: ',
    ],
    summaries: ['Context summary:\n\n'],
  },
  systemPrompts: { compaction: ['Summarize the provided coding session into'] },
  tools: {
    edit: ['editor'],
    patch: ['apply_patch'],
    rejected: /^\{"query":"[^"]*","result":"","error":/,
    neverRan: /^\{"error":/,
    shell: { tools: [], readOutcome: () => undefined },
    readCustomTool: (call) => (call.name === 'run_commands' ? readRunCommands(call) : undefined),
  },
  planMode: {
    statedIn: 'system',
    on: ['You are in Plan mode. '],
    approval: { tool: 'switch_to_act_mode', results: ['You successfully switched to act mode'] },
  },
};
