import { loadSkills } from '../../../../compiler/skills.ts';
import {
  addSkills,
  type ChangeOptions,
  type ChangeReport,
  removeSkills,
  updateSkills,
} from '../../../added-skills/changes.ts';
import { listOffers } from '../../../added-skills/offers.ts';
import { parseSource } from '../../../added-skills/source.ts';
import { loadConfig } from '../../../config/load.ts';
import { printReport, type ReportOptions, toPrintable } from '../../output.ts';
import { formatTable } from '../../table.ts';

type SourceOptions = ReportOptions & ChangeOptions & { ref?: string };

const DONE = { add: 'Added', update: 'Updated', remove: 'Removed', keep: 'Kept' };

const load = (options: ReportOptions) => loadConfig({ env: process.env, file: options.config });

function describeChanges({ applied, approval, skills }: ChangeReport, { approve, dryRun }: ChangeOptions): string[] {
  if (skills.length === 0) return ['No skill has been added. `tiergate skills add` takes a git URL or a folder.'];
  const lines = skills.flatMap(({ name, action, source, commit, diff = '', errors, warnings }) => {
    const verb =
      errors.length > 0
        ? `Cannot ${action === 'keep' ? 'update' : action}`
        : applied
          ? DONE[action]
          : `Would ${action}`;
    return [
      `${verb} ${name}, from ${source}${commit ? ` at ${commit.slice(0, 12)}` : ''}`,
      ...errors.map((error) => `  ${error}`),
      ...warnings.map((warning) => `  Warning: ${warning}`),
      ...(diff && !(applied && approve) ? diff.trimEnd().split('\n') : []),
    ];
  });
  if (!applied) lines.push('Nothing was changed.');
  else if (skills.some(({ action }) => action !== 'keep')) {
    lines.push("The proxy follows at once. To change an agent's own copies, run `tiergate install` again.");
  }
  if (approval) {
    if (approve && approve !== approval) lines.push('This is not the text that you approved, so read it again.');
    const flags = `--approve ${approval}${dryRun ? ' in place of --dry-run' : ''}`;
    lines.push(`To install exactly this, run the command again with ${flags}`);
  }
  return lines.map(toPrintable);
}

function printChanges(command: string, report: ChangeReport, options: SourceOptions): number {
  printReport(`skills ${command}`, report, options, () => describeChanges(report, options));
  const hasErrors = report.skills.some(({ errors }) => errors.length > 0);
  return report.applied || (options.dryRun && !hasErrors) ? 0 : 1;
}

export async function add(source: string, names: string[], options: SourceOptions): Promise<number> {
  return printChanges('add', await addSkills(load(options), parseSource(source, options.ref), names, options), options);
}

export async function update(names: string[], options: SourceOptions): Promise<number> {
  return printChanges('update', await updateSkills(load(options), names, options), options);
}

export async function remove(names: string[], options: SourceOptions): Promise<number> {
  return printChanges('remove', await removeSkills(load(options), names, options), options);
}

export async function search(words: string[], options: SourceOptions & { from?: string }): Promise<void> {
  const { dirs } = load(options).contracts;
  const all = options.from
    ? (await listOffers(parseSource(options.from, options.ref), dirs)).map(({ name, description }) => ({
        id: name,
        description,
      }))
    : [...loadSkills(dirs).skills.values()].map(({ id, description }) => ({ id, description }));
  const wanted = words.join(' ').toLowerCase().split(/\s+/);
  const skills = all.filter(({ id, description }) =>
    wanted.every((word) => `${id} ${description}`.toLowerCase().includes(word)),
  );
  printReport('skills search', { skills }, options, () =>
    skills.length === 0
      ? [
          `None of the ${all.length} skills matches.${options.from ? '' : ' To look elsewhere, give --from a git URL or a folder.'}`,
        ]
      : formatTable([['skill', 'purpose'], ...skills.map(({ id, description }) => [id, description].map(toPrintable))]),
  );
}
