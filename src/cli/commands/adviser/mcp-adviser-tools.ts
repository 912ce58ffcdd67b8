// The MCP tools that ask Fable. Packets and plans come as text, so no argument opens a file but through the adviser's
// own confinement.
import { z } from 'zod';
import { consult } from '../../../adviser/consult/consult.ts';
import { formatConsultation } from '../../../adviser/consult/report.ts';
import { type WorkflowContext, WorkflowError } from '../../../adviser/context.ts';
import { openWorkflowContext } from '../../../adviser/open-context.ts';
import { checkpoint, critique, plan } from '../../../adviser/plan/plan.ts';
import { formatCheckpoint, formatCritique, formatPlan } from '../../../adviser/plan/report.ts';
import { formatReview } from '../../../adviser/review/report.ts';
import { review } from '../../../adviser/review/review.ts';
import { formatSpend } from '../../../budget/meter.ts';
import { loadConfig } from '../../../config/load.ts';
import { TIERS } from '../../../core/model.ts';
import { getErrorMessage, UsageError } from '../../../lib/errors.ts';
import { defineTool, type McpCallContext, type McpTool, type McpToolOutput } from '../../../mcp/tool.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { createLogger } from '../../logger.ts';

/** They change no file, but they spend money and send code to a provider, so a client may want to ask first. */
const annotations = { readOnlyHint: false, destructiveHint: false, idempotentHint: false, openWorldHint: true };
const PAID = 'A paid call that can take minutes. Fable reads the workspace, but does not see this conversation.';
const NO_KEY =
  "This server has only the variables that its agent gives it, so the user must set a key where the agent starts, and restart it. Don't look for a key yourself.";

const optionalText = (description: string) => z.string().optional().describe(description);
const optionalTexts = (description: string) => z.array(z.string()).optional().describe(description);

function toToolOutput<Result extends object>(data: Result, lines: (result: Result) => string[]): McpToolOutput {
  return { data, lines: lines(data) };
}

function formatCost({ services }: WorkflowContext): string[] {
  const spent = services.budget.metered();
  return spent.requests > 0 ? [`This cost ${formatSpend([spent])}.`] : [];
}

/** Each call has its own context, so that its cost and its cancellation affect no other call. */
async function withCallContext(
  options: WorkspaceOptions,
  call: McpCallContext,
  work: (context: WorkflowContext) => Promise<McpToolOutput>,
): Promise<McpToolOutput> {
  const config = loadConfig({ env: process.env, file: options.config });
  const context = await openWorkflowContext(config, createLogger(config), {
    directory: options.workspace ?? '.',
    ...call,
  });
  try {
    const { data, lines } = await work(context);
    return { data, lines: [...lines, ...formatCost(context)] };
  } catch (error) {
    const hint = error instanceof WorkflowError && error.failure === 'no-key' ? [NO_KEY] : [];
    throw new Error([getErrorMessage(error), ...hint, ...formatCost(context)].join('\n'));
  } finally {
    await context.services.close();
  }
}

const planInput = z.strictObject({
  tasks: optionalTexts(
    "The task in the user's own words, with no approach of yours. Up to three, if small and independent.",
  ),
  files: optionalTexts("The files and folders that matter, inside the workspace, from the project's folder."),
  done: optionalText('The constraints, and how to tell that the work is done.'),
  critique: optionalText('The text of an existing plan, to have it attacked: ENDORSE, AMEND or REPLACE.'),
  checkpoint: optionalText(
    'Alone: what you found when a checkpoint or assumption of the plan failed. Once for each plan.',
  ),
});

async function runPlanTool(context: WorkflowContext, input: z.infer<typeof planInput>): Promise<McpToolOutput> {
  const { tasks = [], files = [], done } = input;
  if (input.checkpoint !== undefined) {
    if (tasks.length + files.length > 0 || done || input.critique !== undefined) {
      throw new UsageError('checkpoint goes on from the last plan, and takes no other argument. Give it alone.');
    }
    return toToolOutput(await checkpoint(context, { text: input.checkpoint }), formatCheckpoint);
  }
  if (input.critique !== undefined)
    return toToolOutput(await critique(context, { plan: input.critique, tasks, files, done }), formatCritique);
  return toToolOutput(await plan(context, { tasks, files, done }), formatPlan);
}

export function createAdviserTools(options: WorkspaceOptions): McpTool[] {
  return [
    defineTool('consult', {
      title: 'Ask Fable to decide',
      description:
        'Put one judgment call to Fable, where you would otherwise stop to ask the user. Act on its answer only if the ' +
        'verdict is adopt; on defer take the most reversible option and list it for review; on any other, ask the user. ' +
        'Destructive acts, releases, security, money, schemas and more scope are always for the user. ' +
        `One answer for each question, and five a day. ${PAID}`,
      // There is no `run`: a model that could name one could also start the count again.
      input: z.strictObject({
        question: z.string().describe('One question that can be decided.'),
        packet: optionalText(
          'As text, not a path: why you are blocked, the options, constraints, files, and what can be undone.',
        ),
        plan: optionalText('As text, not a path: the plan that you are following.'),
        autonomous: z.boolean().optional().describe('True only if the user has said that nobody is there to ask.'),
      }),
      annotations,
      run: (input, call) =>
        withCallContext(options, call, async (context) =>
          toToolOutput(await consult(context, input), formatConsultation),
        ),
    }),
    defineTool('plan', {
      title: 'Ask Fable for a plan',
      description:
        'Have Fable plan a change that spans several files or whose approach is in doubt: steps, risks, checkpoints and ' +
        `assumptions. Gather the facts first. It can also critique a plan, or answer one checkpoint mid-task. ${PAID}`,
      input: planInput,
      annotations,
      run: (input, call) => withCallContext(options, call, (context) => runPlanTool(context, input)),
    }),
    defineTool('review', {
      title: 'Ask Fable for a review',
      description:
        "Have Fable review the workspace's diff, new files included, against its own plan if it made one. Call it once, " +
        'when the checks pass. SHIP: go on. FIX-THEN-SHIP: make every fix and prove it by tests, not by asking again. ' +
        `RECONSULT: not approved; tell the user why. No verdict replaces a check. ${PAID}`,
      input: z.strictObject({
        base: optionalText("The git ref to compare with. By default the plan's commit, or else HEAD."),
        files: optionalTexts('Review only these files and folders, as for a diff that is too large.'),
        cold: z.boolean().optional().describe("True to ignore the workspace's plan, which was for other work."),
        tier: z.enum(TIERS).optional().describe('A tier other than fable gives a cheaper review, without the plan.'),
      }),
      annotations,
      run: (input, call) =>
        withCallContext(options, call, async (context) => toToolOutput(await review(context, input), formatReview)),
    }),
  ];
}
