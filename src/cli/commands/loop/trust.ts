import { UsageError } from '../../../lib/errors.ts';
import { recordSkillRun } from '../../../loop/stages/outcome.ts';
import { toWorkspaceStore } from '../../../loop/state/journals.ts';
import { listTrust, SKILL_NAME, type SkillTrust } from '../../../loop/state/trust.ts';
import { parseChoice } from '../../arguments.ts';
import { withLoopContext } from '../../context/loop.ts';
import type { WorkspaceOptions } from '../../context/workspace.ts';
import { printReport } from '../../output.ts';
import { formatTable } from '../../table.ts';

const LEVEL_DESCRIPTIONS: Record<SkillTrust['level'], string> = {
  watch: 'leaves drafts; queue needs 10 runs at 90%',
  queue: 'ships on approval; auto needs 20 runs at 95%',
  auto: 'ships unattended',
};

function formatTrust(rows: SkillTrust[]): string[] {
  if (rows.length === 0) return ['No skill has a run here yet. `tiergate tick` adds them.'];
  const cells = rows.map(({ skill, runs, passes, level }) => [
    skill,
    `${runs}`,
    `${passes}`,
    level,
    LEVEL_DESCRIPTIONS[level],
  ]);
  return formatTable([['skill', 'runs', 'passes', 'level', ''], ...cells], [1, 2]);
}

export function list(options: WorkspaceOptions): Promise<number> {
  return withLoopContext(options, async (loop) => {
    const rows = await listTrust(toWorkspaceStore(loop));
    printReport('trust', rows, options, () => formatTrust(rows));
    return 0;
  });
}

export function record(named: string, result: string, options: WorkspaceOptions): Promise<number> {
  const skill = named.trim().toLowerCase();
  if (!SKILL_NAME.test(skill))
    throw new UsageError("A skill's name is up to 64 letters, digits, hyphens and underscores, as in `debug`.");
  const passed = parseChoice(result, ['pass', 'fail'], 'a result') === 'pass';
  return withLoopContext(options, async (loop) => {
    const { after: trust } = await recordSkillRun(loop, skill, passed);
    printReport('trust record', trust, options, () => formatTrust([trust]));
    return 0;
  });
}
