import { type ConsultRequest, consult } from '../../../adviser/consult/consult.ts';
import { formatConsultation } from '../../../adviser/consult/report.ts';
import { UsageError } from '../../../lib/errors.ts';
import { withWorkflowContext } from '../../context/workflow.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport, toPrintable } from '../../output.ts';
import { readDocument } from './document.ts';

/** Here `packet` and `plan` are paths. */
type ConsultCommandOptions = WorkspaceOptions & Partial<ConsultRequest> & { limit?: string };

export function runConsult(options: ConsultCommandOptions): Promise<number> {
  const { question, run, autonomous, limit } = options;
  if (question === undefined) throw new UsageError('Give --question TEXT, or --log to see the decisions.');
  if (limit !== undefined) throw new UsageError('--limit goes with --log. Leave it out.');
  const [packet, plan] = [options.packet, options.plan].map((path) => (path === undefined ? path : readDocument(path)));
  return withWorkflowContext(options, async (desk) => {
    const result = await consult(desk, { question, packet, plan, run, autonomous });
    printReport('consult', result, options, () => formatConsultation(result).map(toPrintable));
    return result.exitCode;
  });
}
