// `redteam heal`: gives each finding to a breaker and a builder, and checks their fix with a second scan.
import { requireModel } from '../../adviser/model-call.ts';
import { UsageError } from '../../lib/errors.ts';
import type { LoopContext } from '../context.ts';
import type { StartingPoint } from '../preflight.ts';
import { withResumableItem, withRunLock } from '../run-lock.ts';
import { type ClassifiedFinding, classifyFindings, readBaseline } from '../security/baseline.ts';
import { checkFix, type FixCriteria } from '../security/check-fix.ts';
import { nameFinding, type SecurityFinding } from '../security/findings.ts';
import { scanCommit, selectScanners } from '../security/scanners.ts';
import { INPUTS_OWNER } from '../stages/inputs.ts';
import { finishPair, type PairTask, requirePassingGate, startPair } from '../stages/pair.ts';
import { createItem, listItems, type WorkItem } from '../state/items.ts';
import { toWorkspaceStore } from '../state/journals.ts';
import { refreshOpenItems } from './queue.ts';

const ALWAYS_HELD = 'a person reviews every security fix';

export interface HealRequest {
  /** The starts of fingerprints. If there are any, only these findings are healed, whatever their status. */
  ids: string[];
  failOnCvss: number;
  baseline?: string;
  /** Include the findings in the baseline. */
  all?: boolean;
}

export interface HealedFinding extends ClassifiedFinding {
  /** Null if `maxIterations` left it for the next run. */
  item: string | null;
  /** A fix has passed every check, and is not merged yet. */
  fixed: boolean;
}

function selectFindings(findings: ClassifiedFinding[], { ids, failOnCvss, all }: HealRequest): ClassifiedFinding[] {
  const named = ids.map((id) => {
    const [finding, ...others] = findings.filter(({ fingerprint }) => fingerprint.startsWith(id.toLowerCase()));
    if (finding && others.every(({ fingerprint }) => fingerprint === finding.fingerprint)) return finding;
    throw new UsageError(
      `"${id.slice(0, 40)}" is not the id of one finding in the last commit. \`tiergate redteam scan\` lists them.`,
    );
  });
  const due = findings.filter(
    ({ status, cvss }) => cvss >= failOnCvss && (status === 'new' || (all && status === 'baseline')),
  );
  // Equal findings share one item.
  return [...new Map((ids.length > 0 ? named : due).map((finding) => [finding.fingerprint, finding])).values()];
}

function createTask(
  loop: LoopContext,
  item: WorkItem,
  scanBase: () => Promise<SecurityFinding[]>,
  limits: Pick<FixCriteria, 'allowedCopies' | 'failOnCvss'>,
): PairTask {
  return {
    skill: 'heal',
    doneWhen: [
      'The flaw itself is gone. It is not hidden from the scanner by a comment, a setting or another spelling',
    ],
    async check(work) {
      const before = await scanBase();
      const finding = before.find(({ fingerprint }) => fingerprint === item.finding);
      if (!finding) return { reason: 'the scanners no longer report the finding in the commit that the fix is for' };
      return checkFix(loop, work, { finding, before, ...limits });
    },
  };
}

function createHealItem(finding: ClassifiedFinding, start: StartingPoint): WorkItem {
  const holds = [ALWAYS_HELD, ...start.holds];
  return {
    ...createItem(`Fix ${nameFinding(finding)}`),
    ...start,
    holds,
    by: 'redteam heal',
    finding: finding.fingerprint,
  };
}

function describeFinding(finding: ClassifiedFinding): string {
  return `The scanner ${finding.tool} reports ${nameFinding(finding)}, and says: ${JSON.stringify(finding.message)}`;
}

export function heal(loop: LoopContext, request: HealRequest): Promise<HealedFinding[]> {
  selectScanners(loop);
  const baseline = readBaseline(loop, request.baseline);
  return withRunLock(loop, async (start) => {
    requireModel(loop, 'fable');
    const { findings } = await scanCommit(loop, INPUTS_OWNER, start.base);
    const classified = classifyFindings(findings, baseline);
    const selected = selectFindings(classified, request);
    // A person's rejection stands until they name the finding.
    const rejected = request.ids.length > 0 ? [] : await listItems(toWorkspaceStore(loop), 'rejected');
    const earlier = new Map([...rejected, ...(await refreshOpenItems(loop))].map((item) => [item.finding, item]));
    let rounds = 0;
    let gateCheck: Promise<void> | undefined;

    async function healFinding(finding: ClassifiedFinding): Promise<WorkItem | undefined> {
      const known = earlier.get(finding.fingerprint);
      const isUnfinished = known?.cutOff && known.state === 'waiting';
      if ((known && !isUnfinished) || rounds++ >= loop.settings.maxIterations) return known;
      const item = known ?? createHealItem(finding, start);
      const { base = start.base } = item;
      const scanBase = async () => (base === start.base ? findings : (await scanCommit(loop, item.id, base)).findings);
      const copies = classified.filter(({ fingerprint }) => fingerprint === finding.fingerprint);
      const due = copies.filter(({ status }) => status === finding.status || status === 'new');
      const limits = { allowedCopies: copies.length - due.length, failOnCvss: request.failOnCvss };
      const task = createTask(loop, item, scanBase, limits);
      if (known)
        return withResumableItem(loop, { ...known, cutOff: undefined }, (working) => finishPair(loop, working, task));
      gateCheck ??= requirePassingGate(loop, INPUTS_OWNER, base);
      await gateCheck;
      const about = due.map(describeFinding).join('\n');
      return withResumableItem(loop, item, (working) =>
        startPair(loop, working, task, {
          base,
          spec: `${about}\nShow that flaw, with input that does no harm.`,
          background: about,
          stateWithoutTest: 'waiting',
        }),
      );
    }

    const results: HealedFinding[] = [];
    for (const finding of selected) {
      const item = await healFinding(finding);
      results.push({
        ...finding,
        item: item?.id ?? null,
        fixed: item?.passed !== undefined && item.state !== 'rejected',
      });
    }
    return results;
  });
}
