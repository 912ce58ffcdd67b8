// Checks skill files. Unlike the loader, it goes on after a mistake, and also reports what would load but cost or harm.
import { existsSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { estimateTokensByBytes } from '../src/core/request-size.ts';
import { UsageError } from '../src/lib/errors.ts';
import { shippedPath } from '../src/lib/package.ts';
import { foldName } from '../src/lib/suggest.ts';
import { readTextFile } from '../src/lib/text-file.ts';
import { findDuplicateNames, findFilesNamed, findSkillFiles, readSkillFile, type SkillFile } from './skill-file.ts';
import { findDeadLinks } from './skills.ts';

interface SkillLintFinding {
  check: 'front-matter' | 'size' | 'dead-link' | 'reasoning';
  /** The file, the line, the problem and its fix. */
  message: string;
}

const MAX_TOKENS = { skill: 400, core: 250 };
/** The Agent Skills format's limit. */
const MAX_DESCRIPTION_LENGTH = 1024;
/** Keys that would be let through as an agent's own, and so silently do nothing. */
const MISTAKEN_KEYS = new Map([
  ['trigger', 'triggers'],
  ['gate', 'gates'],
  ['intents', 'intent'],
  ['nextskills', 'next'],
]);

// Claude may refuse such wording as `reasoning_extraction`, which is billed and has no fallback.
const ASKS_FOR_REASONING = new RegExp(
  [
    '</?(?:thinking|thoughts?|reasoning|scratchpad)>',
    '\\b(?:chain|train|log|stream)[\\s-]of[\\s-](?:thoughts?|consciousness)\\b',
    '\\b(?:scratch\\s?pad|(?:inner|internal)\\smonologue|thought\\sprocess)\\b',
    '\\b(?:think|reason)(?:ing)?\\s(?:(?:it\\s)?through\\s)?(?:step[\\s-]by[\\s-]step|aloud|out\\sloud)',
    '\\byour\\s(?:\\w{1,20}\\s){0,2}(?:reasoning|thinking|thoughts)\\b',
    '\\b(?:reasoning|thinking)["\'`]?\\s(?:field|section|block|trace|key)\\b',
    '"(?:reasoning|thinking|thoughts?|trace)"\\s?:',
  ].join('|'),
  'gi',
);

function lintContract(path: string, text: string, firstLine: number, maxTokens: number): SkillLintFinding[] {
  const findings: SkillLintFinding[] = [];
  const tokens = estimateTokensByBytes(text.trim());
  if (tokens > maxTokens) {
    const problem = `the contract is about ${tokens} tokens, and is sent with every request. Cut it to ${maxTokens}.`;
    findings.push({ check: 'size', message: `${path}, line ${firstLine}: ${problem}` });
  }
  let [line, counted] = [firstLine, 0];
  for (const { 0: words, index } of text.matchAll(ASKS_FOR_REASONING)) {
    line += text.slice(counted, index).split('\n').length - 1;
    counted = index;
    const problem = `"${words}" asks for the model's reasoning, which it may refuse. Ask for evidence or a brief explanation.`;
    findings.push({ check: 'reasoning', message: `${path}, line ${line}: ${problem.replaceAll('\n', ' ')}` });
  }
  return findings;
}

function checkFrontMatter({ fields, mistake }: SkillFile): UsageError[] {
  const mistakes = Object.keys(fields).flatMap((key) => {
    const meant = MISTAKEN_KEYS.get(foldName(key));
    return meant ? [mistake(key, `is not read. Write "${meant}".`)] : [];
  });
  if (!fields.description || fields.description.length > MAX_DESCRIPTION_LENGTH) {
    mistakes.push(mistake('description', `say what it is for, in 1 to ${MAX_DESCRIPTION_LENGTH} characters.`));
  }
  return mistakes;
}

/** The skills and core contracts at a path, which is a file or a folder. */
function readSkillsAt(path: string) {
  if (!existsSync(path)) throw new UsageError(`There is no ${path}. Name a SKILL.md, or a folder of skills.`);
  const paths = statSync(path).isDirectory() ? [...findFilesNamed(path, 'core.md'), ...findSkillFiles(path)] : [path];
  const isCore = (file: string) => basename(file).toLowerCase() === 'core.md';
  const skills: SkillFile[] = [];
  const mistakes: UsageError[] = [];
  for (const file of paths.filter((one) => !isCore(one))) {
    try {
      skills.push(readSkillFile(file));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      mistakes.push(error);
    }
  }
  return { path, paths, cores: paths.filter(isCore), skills, mistakes: [...mistakes, ...findDuplicateNames(skills)] };
}

/** Checks `paths`, or without any the whole library. Their links may lead into the library. */
export function lintSkills(userDirs: string[], paths: string[]): { files: number; findings: SkillLintFinding[] } {
  const library = [shippedPath('skills'), ...userDirs].map(readSkillsAt);
  const given = [...new Set(paths.map((path) => resolve(path)))].map(readSkillsAt);
  const empty = given.find((found) => found.paths.length === 0);
  if (empty) throw new UsageError(`${empty.path} holds no skill. Name a SKILL.md, its folder, or the folder above.`);

  const known = new Map([...library, ...given].flatMap(({ skills }) => skills.map((one) => [one.fields.name, one])));
  const checked = given.length > 0 ? given : library;
  const toFindings = (check: SkillLintFinding['check'], errors: UsageError[]) =>
    errors.map(({ message }) => ({ check, message }));
  const findings = checked.flatMap(({ cores, skills, mistakes }) => [
    ...toFindings('front-matter', mistakes),
    ...cores.flatMap((path) => lintContract(path, readTextFile(path), 1, MAX_TOKENS.core)),
    ...skills.flatMap((skill) => [
      ...toFindings('front-matter', checkFrontMatter(skill)),
      ...toFindings('dead-link', findDeadLinks(skill, known)),
      ...lintContract(skill.path, skill.contract, skill.contractLine, MAX_TOKENS.skill),
    ]),
  ]);
  return { files: checked.flatMap((found) => found.paths).length, findings };
}
