import { type HealedFinding, heal } from '../../../loop/commands/heal.ts';
import { runUnattended } from '../../context/loop.ts';
import { UNATTENDED_EXIT_CODES } from '../loop/exit-codes.ts';
import { reportItems } from '../loop/unattended.ts';
import { parseThreshold, type RedteamOptions } from './options.ts';

function summarizeHeal(findings: HealedFinding[]) {
  if (findings.length === 0)
    return { outcome: 'quiet', summary: 'The last commit has no finding to heal. --all includes the baseline.' };
  const fixed = findings.filter((finding) => finding.fixed).length;
  const left = findings.filter(({ item }) => item === null).length;
  const rest = left > 0 ? ` maxIterations left ${left} for the next run.` : '';
  return {
    outcome: fixed === findings.length ? 'done' : 'unfixed',
    summary: `Findings with a fix that passed: ${fixed} of ${findings.length}.${rest} \`tiergate queue\` lists what waits for you.`,
  };
}

export function runHeal(ids: string[], options: RedteamOptions & { all?: boolean }): Promise<number> {
  const request = { ids, failOnCvss: parseThreshold(options), baseline: options.baseline, all: options.all };
  return runUnattended(options, async (loop) => {
    const { outcome } = await reportItems(loop, ['redteam heal', options], async () => {
      const findings = await heal(loop, request);
      return { ...summarizeHeal(findings), findings };
    });
    return outcome === 'unfixed' ? UNATTENDED_EXIT_CODES.capped : 0;
  });
}
