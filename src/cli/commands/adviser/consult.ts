import { type ConsultRequest, consult } from '../../../adviser/consult/consult.ts';
import type { Consultation } from '../../../adviser/consult/decision.ts';
import { openDecisionLog } from '../../../adviser/consult/log.ts';
import { formatConsultation } from '../../../adviser/consult/report.ts';
import { formatUsd } from '../../../core/money.ts';
import { UsageError } from '../../../lib/errors.ts';
import { withWorkflowContext } from '../../context/workflow.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { createTimeFormatter, printReport, toBold, toPrintable } from '../../output.ts';
import { readDocument } from './document.ts';

/** Here `packet` and `plan` are paths. */
type ConsultCommandOptions = WorkspaceOptions & Partial<ConsultRequest> & { limit?: string };

export function runConsult(options: ConsultCommandOptions): Promise<number> {
  const { question, run, autonomous, limit } = options;
  if (question === undefined) throw new UsageError('Give --question TEXT, or --log to see the decisions.');
  if (limit !== undefined) throw new UsageError('--limit goes with --log. Leave it out.');
  const [packet, plan] = [options.packet, options.plan].map((path) => (path === undefined ? path : readDocument(path)));
  return withWorkflowContext(options, async (context) => {
    const result = await consult(context, { question, packet, plan, run, autonomous });
    printReport('consult', result, options, () => formatConsultation(result).map(toPrintable));
    return result.exitCode;
  });
}

const MAX_LIMIT = 100_000;

function formatDecisions(decisions: Consultation[], timezone: string): string[] {
  if (decisions.length === 0) return ['No decisions are on record.'];
  const clock = createTimeFormatter(timezone);
  return decisions.flatMap((decision, index) => [
    ...(index > 0 ? [''] : []),
    toBold(toPrintable(`${clock(decision.at)}  ${decision.question}`)),
    ...[...formatConsultation(decision), `Run ${decision.run}, ${formatUsd(decision.costUsd)}`].map(
      (line) => `  ${toPrintable(line)}`,
    ),
  ]);
}

export function showDecisions(options: WorkspaceOptions & { run?: string; limit?: string }): Promise<number> {
  const limit = Number(options.limit ?? 20);
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_LIMIT) {
    throw new UsageError(`The limit must be a whole number from 1 to ${MAX_LIMIT}.`);
  }
  return withWorkflowContext(options, async ({ services, workspace }) => {
    const entries = await openDecisionLog(services.store, workspace).entries({ run: options.run?.trim(), limit });
    const decisions = entries.map((entry) => entry.value);
    printReport('consult', decisions, options, () => formatDecisions(decisions, services.config.budgets.timezone));
    return 0;
  });
}
