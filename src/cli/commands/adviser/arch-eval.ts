import { existsSync } from 'node:fs';
import { ARCHITECTURE_EXIT_CODES, evaluateArchitecture } from '../../../adviser/architecture/evaluate.ts';
import { formatEvaluation } from '../../../adviser/architecture/report.ts';
import { DECISIONS_FOLDER } from '../../../evidence/decision-records.ts';
import { type SavedDecision, saveDecisionRecord } from '../../../loop/commands/save-decision.ts';
import { checkFolder } from '../../../loop/workspace-files.ts';
import { withWorkflowContext } from '../../context/workflow.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printMessage, printMultilineMessage, printReport, toPrintable } from '../../output.ts';
import { readDocument } from './document.ts';

const ONE_WORD = /^[!-~]+$/;
const DOCUMENT_NAME = /^(?:\S+ ){0,3}\S+\.(?:md|markdown|txt|rst|adoc|ya?ml|json|pdf|docx?)$/i;

/** Neither is a specification, so a mistyped path is an error and is not paid for. */
const isPath = (argument: string) => ONE_WORD.test(argument) || DOCUMENT_NAME.test(argument) || existsSync(argument);

function formatSaved({ file, status, goals }: SavedDecision): string[] {
  const reminder = status === 'accepted' ? 'Agents are reminded of it' : 'Agents are reminded once it says accepted';
  return [
    '',
    `Wrote ${file}, as ${status}. ${reminder}.`,
    ...goals.map(({ rule, goal }) =>
      goal
        ? `Proposed the goal ${goal}. Read it with \`tiergate goals show ${goal}\`, and then approve it.`
        : `No new goal checks this boundary: ${rule}`,
    ),
  ];
}

export function runArchEval(argument: string, options: WorkspaceOptions & { save?: boolean }): Promise<number> {
  const specification = isPath(argument) ? readDocument(argument) : argument;
  return withWorkflowContext(options, async (context) => {
    if (options.save) checkFolder(context.root, DECISIONS_FOLDER);
    const evaluation = await evaluateArchitecture(context, specification);
    let saved: SavedDecision | null = null;
    try {
      if (options.save && evaluation.verdict === 'none-fits') printMessage('there is no decision to save.');
      else if (options.save) saved = await saveDecisionRecord({ ...context, say: printMultilineMessage }, evaluation);
    } finally {
      // The evaluation has been paid for, so it is printed even if it cannot be saved.
      printReport('arch-eval', { ...evaluation, saved }, options, () =>
        [...formatEvaluation(evaluation), ...(saved ? formatSaved(saved) : [])].map(toPrintable),
      );
    }
    return ARCHITECTURE_EXIT_CODES[evaluation.verdict];
  });
}
