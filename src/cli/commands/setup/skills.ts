import { buildSkillGraph, listPacks, loadRecipes } from '../../../../compiler/graph.ts';
import { lintSkills } from '../../../../compiler/lint.ts';
import { findSkill, loadSkills, type Skill } from '../../../../compiler/skills.ts';
import { loadConfig } from '../../../config/load.ts';
import { estimateTokensByBytes } from '../../../core/request-size.ts';
import { UsageError } from '../../../lib/errors.ts';
import { shippedPath } from '../../../lib/package.ts';
import { printReport, type ReportOptions, toPrintable } from '../../output.ts';
import { alignColumns, formatTable } from '../../table.ts';

const loadUserDirs = (options: ReportOptions) => loadConfig({ env: process.env, file: options.config }).contracts.dirs;
const loadLibrary = (options: ReportOptions) => loadSkills(loadUserDirs(options));

function toSummary({ id, description, intent, anyIntent, phase, pack, gates, next, triggers, file, contract }: Skill) {
  return {
    id,
    description,
    intent: anyIntent ? null : intent,
    phase,
    pack,
    gates,
    next,
    triggers: triggers.map(({ phrase }) => phrase),
    tokens: estimateTokensByBytes(contract),
    file,
  };
}

export function list(options: ReportOptions): void {
  const skills = [...loadLibrary(options).skills.values()].map(toSummary);
  const rows = skills.map(({ id, intent, pack, description }) => [id, intent ?? 'any', pack, description]);
  printReport('skills list', { skills }, options, () => formatTable([['skill', 'intent', 'pack', 'purpose'], ...rows]));
}

export function show(name: string, options: ReportOptions): void {
  const library = loadLibrary(options);
  const skill = findSkill(library, name);
  if (!skill) throw new UsageError(`There is no skill "${name}". Use one of ${[...library.skills.keys()].join(', ')}.`);
  const summary = toSummary(skill);
  const rows = Object.entries({ ...summary, intent: summary.intent ?? 'any' }).flatMap(([label, value]) =>
    [value].flat().map((item, index) => [index === 0 ? label : '', String(item)]),
  );
  printReport('skills show', { ...summary, contract: skill.contract }, options, () => [
    ...alignColumns(rows),
    '',
    ...skill.contract.split('\n').map(toPrintable),
  ]);
}

export function showPacks(options: ReportOptions): void {
  const found = listPacks(loadLibrary(options));
  const rows = found.map(({ name, skills }) => [name, skills.join(', ')]);
  printReport('skills packs', { packs: found }, options, () => formatTable([['pack', 'skills'], ...rows]));
}

export function showRecipes(options: ReportOptions): void {
  // Recipes are checked against the shipped skills only, so that a user who changes a skill's `next` gets no error.
  const found = loadRecipes(shippedPath('policies', 'recipes.yaml'), loadSkills([]));
  const rows = found.map(({ name, steps, description }) => [name, steps.join(' > '), description]);
  printReport('skills recipes', { recipes: found }, options, () =>
    formatTable([['recipe', 'steps', 'purpose'], ...rows]),
  );
}

export function showGraph(options: ReportOptions): void {
  const found = buildSkillGraph(loadLibrary(options));
  printReport('skills graph', found, options, () => [found.mermaid]);
}

export function lint(paths: string[], options: ReportOptions): number {
  const { files, findings } = lintSkills(loadUserDirs(options), paths);
  printReport('skills lint', { files, findings }, options, () => [
    ...findings.map(({ message }) => toPrintable(message)),
    `Files checked: ${files}. Findings: ${findings.length}.`,
  ]);
  return findings.length > 0 ? 1 : 0;
}
