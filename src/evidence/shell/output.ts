// Tidies a command's output, and finds the share of it that belongs to each check.
import { stripVTControlCharacters } from 'node:util';
import { hasFlag } from './identify.ts';
import type { ShellStep } from './steps.ts';

const KEPT_AT_EACH_END = 200_000;
const MAX_LINE = 400;
/** `> demo@1.0.0 test`, which npm and pnpm print above a script's own command. */
const BANNER = /^> (?:(\S*@\S*) )?([\w:.-]+)(?: \/.*)?\n> (.*)$/gm;
/** Yarn and Bun print the command alone. */
const BARE_BANNER = /^\$ (.*)$/gm;
/** `web:test: ` and `packages/web test: `, which monorepo tools put before each line. */
const PACKAGE_PREFIX = /^[\w@/.-]+[: ](?:test|build|lint|typecheck)[\w:-]{0,30}: /;

export interface CommandOutput {
  /** With no colours and no blank lines. */
  text: string;
  /** How many lines there were. */
  lines: number;
  /** Its middle was too long to read. */
  shortened: boolean;
  /** Several packages wrote to it. */
  mixed: boolean;
}

export interface OutputSection {
  text: string;
  /** The checks that wrote to it. The first is the one whose banner opens it, if any does. */
  checks: ShellStep[];
  opened: boolean;
}

export function tidy(raw: string): CommandOutput {
  const shortened = raw.length > 2 * KEPT_AT_EACH_END;
  const kept = shortened ? `${raw.slice(0, KEPT_AT_EACH_END)}\n${raw.slice(-KEPT_AT_EACH_END)}` : raw;
  const lines = kept.split(/\r\n?|\n/).map((line) => stripVTControlCharacters(line.slice(0, MAX_LINE)).trimEnd());
  const bare = lines.map((line) => line.replace(PACKAGE_PREFIX, ''));
  const mixed = bare.some((line, index) => line !== lines[index]);
  return { text: bare.filter(Boolean).join('\n'), lines: lines.length, shortened, mixed };
}

export function findBanners(text: string): { at: number; owner?: string; script?: string; body: string }[] {
  const named = [...text.matchAll(BANNER)].map(({ index, 1: owner, 2: script, 3: body = '' }) => ({
    at: index,
    owner,
    script,
    body,
  }));
  if (named.length > 0) return named;
  return [...text.matchAll(BARE_BANNER)].map(({ index, 1: body = '' }) => ({ at: index, body }));
}

/** Splits the output where a package script announces itself. Checks that do not announce themselves share. */
export function splitIntoSections(text: string, checks: ShellStep[]): OutputSection[] {
  const banners = findBanners(text);
  const sections = [{ start: 0, checks: [] as ShellStep[], opened: false }];
  // Where output has been diverted or cut, a banner may be a later run's.
  const isAmbiguous = (check: ShellStep) => {
    const alike = checks.filter(({ suite }) => suite === check.suite);
    return alike.length > 1 && alike.some((other) => other.stdout.to !== 'screen' || hasFlag(other, 'mute'));
  };
  const unreached: OutputSection[] = [];
  let cursor = 0;
  for (const check of checks) {
    const task = check.runner?.tasks === 'first' && !isAmbiguous(check) ? check.suite?.split(' ').at(-1) : undefined;
    const index = task ? banners.findIndex(({ at, script }) => at >= cursor && script === task) : -1;
    const banner = banners[index];
    if (banner) {
      const before = banners[index - 1];
      const start = check === checks[0] ? 0 : before?.script === `pre${task}` ? before.at : banner.at;
      sections.push({ start, checks: [], opened: true });
      cursor = banner.at + 1;
    }
    // A script that would have announced itself, as the one before it did, was never reached.
    const isLoud = task && check.stdout.to === 'screen' && !hasFlag(check, 'mute') && check.status !== 'passed';
    const section = sections.at(-1);
    const follows = section?.opened && section.checks[0]?.words[0] === check.words[0];
    if (!banner && isLoud && follows) unreached.push({ text: '', checks: [check], opened: false });
    else section?.checks.push(check);
  }
  const reached = sections.map(({ start, ...section }, index) => ({
    ...section,
    text: text.slice(start, sections[index + 1]?.start),
  }));
  return [...reached, ...unreached];
}
