// The MCP tools that call no model. Each answers as its command does.
import { resolve } from 'node:path';
import { z } from 'zod';
import { loadConfig } from '../../../config/load.ts';
import { defineTool, type McpTool } from '../../../mcp/tool.ts';
import { explainRoute, loadRouter } from '../../../routing/router.ts';
import { type WorkspaceOptions, withWorkspaceContext } from '../../context/workspace.ts';
import { formatRoute } from '../proxy/route.ts';
import { buildStatusReport, findNextMove } from '../work/status.ts';

const annotations = { readOnlyHint: true, openWorldHint: false };

export function createLocalTools(options: WorkspaceOptions): McpTool[] {
  return [
    defineTool('spark', {
      title: 'The next move',
      description:
        'The one next move in this workspace, from its edits, checks and ledger; or none. Free and instant. ' +
        'Use it when unsure what is left, and before you say that the work is done.',
      input: z.strictObject({ text: z.string().optional().describe('What you are about to do, if anything.') }),
      annotations,
      async run({ text }) {
        const next = await withWorkspaceContext(options, (context) => findNextMove(context, text));
        return { data: next, lines: [next.suggestion ?? 'There is no next move to suggest.'] };
      },
    }),
    defineTool('status', {
      title: 'Is the work verified?',
      description:
        'What has changed in this workspace, which checks have passed since, what is failing, and whether the work ' +
        'is verified. Free and instant. It reports the checks on record, and runs none.',
      input: z.strictObject({}),
      annotations,
      run: () => withWorkspaceContext(options, buildStatusReport),
    }),
    defineTool('route', {
      title: 'Which tier fits?',
      description:
        'The model tier (fable, opus, sonnet or cheap), effort and skill that tiergate would give a request, and why. ' +
        'Free and instant; it changes nothing. Use it to choose a model for work that you hand out.',
      input: z.strictObject({ text: z.string().trim().min(1).describe('The request, as a person would put it.') }),
      annotations,
      async run({ text }) {
        const router = loadRouter(loadConfig({ env: process.env, file: options.config }));
        const decision = explainRoute(router, text, { workspace: resolve(options.workspace ?? '.') });
        return { data: decision, lines: formatRoute(decision) };
      },
    }),
  ];
}
