// How much of a check's output reached the agent, and what else may have printed beside it.
import { sourceLanguage } from '../file-kinds.ts';
import { tidy } from './output.ts';
import { matches, type Runners } from './runners.ts';
import { resolveShellPath, type ShellStep } from './steps.ts';
import { isFlag, isKnown, listOperands, UNKNOWN } from './words.ts';

/** `tail` keeps the end and `some` keeps whole lines. After `all`, nothing that is shown can be relied on. */
export type OutputCut = 'tail' | 'some' | 'all';

/** Blank lines that an agent may have trimmed from the ends of the output. */
const TRIMMED_LINES = 3;
const VALUED = ['-n', '-c', '-A', '-B', '-C', '-m'];
const SEARCHES = ['grep', 'egrep', 'rg'];
const QUIET_GIT =
  /^git (add|commit|status|stash(?! show)|checkout|switch|restore|reset|apply|diff .*--(stat|check|name))/;
/** Commands that prepare for a check or list files, and run no test. */
const HOUSEKEEPING =
  /^(npm|pnpm|yarn|bundle|uv|poetry|composer) (install|ci|i|sync)\b|^(make|npm run|pnpm|yarn|cargo|go|mvn|gradle|dotnet) clean( -\S+)*$|^go mod |^(gofmt|goimports|gofumpt) (-s )?-l |^cmake (-[SBDG]|\.)/;

interface OutputFilter {
  files: string[];
  cut?: OutputCut;
  /** It cuts nothing from output that is shorter than this. */
  limit?: number;
}

function identifyFilter({ words: [name = '', ...args], cwd }: ShellStep): OutputFilter | undefined {
  const operands = listOperands(args, SEARCHES.includes(name) ? VALUED.slice(2) : VALUED);
  const files = operands.map((file) => resolveShellPath(cwd, file));
  if (name === 'tee') return { files: [] };
  if (name === 'cat') return { files };
  if (name === 'head' || name === 'tail') {
    const count = /^(?:-n ?|--lines[= ]|-)(\d+)\b/.exec(args.join(' '))?.[1];
    const limit = args.some(isFlag) ? Number(count ?? 0) : 10;
    // Cutting by bytes can turn "1 failed, 2 passed" into "2 passed".
    if (args.some((word) => /^(-c|--bytes)/.test(word))) return { files, cut: 'all' };
    return { files, cut: name === 'tail' ? 'tail' : 'some', limit };
  }
  if (!SEARCHES.includes(name)) return undefined;
  const hides = args.some((word) => /^-[a-zA-Z]{0,8}[vocmr]|^--(invert|only|count|max|replace)/.test(word));
  return { files: files.slice(Math.max(1, args.filter((word) => word === '-e').length)), cut: hides ? 'all' : 'some' };
}

export interface OutputPath {
  cuts: OutputCut[];
  /** The steps that pass its output on. */
  carriers: ShellStep[];
  logs: string[];
}

export function traceOutput(check: ShellStep, steps: ShellStep[], shownLines: number): OutputPath {
  const view: OutputPath = { cuts: [], carriers: [], logs: [...check.writes] };
  const filters: OutputFilter[] = [];
  let { stdout } = check;
  while (stdout.to !== 'screen') {
    let reader = stdout.to === 'pipe' ? stdout.reader : undefined;
    if (stdout.to === 'file') {
      const { path, appends } = stdout;
      view.logs.push(path);
      const later = steps.slice(steps.indexOf(view.carriers.at(-1) ?? check) + 1);
      reader = later.find((step) => identifyFilter(step)?.files.join() === path);
      const isRewritten = later.some((step) => step.writes.includes(path));
      // The file may hold an earlier run.
      if (appends || isRewritten || !(check.sure || reader?.given.includes(check))) reader = undefined;
    }
    const filter = reader && identifyFilter(reader);
    if (!reader || !filter || (stdout.to === 'pipe' && filter.files.length > 0)) return { ...view, cuts: ['all'] };
    if (reader.words[0] === 'tee') {
      const { cwd, words } = reader;
      view.logs.push(...listOperands(words.slice(1)).map((file) => resolveShellPath(cwd, file)));
    }
    view.carriers.push(reader);
    filters.push(filter);
    ({ stdout } = reader);
  }
  const cutting = filters.filter(({ cut }) => cut);
  const isUncut = cutting.every(({ limit = 0 }) => shownLines + TRIMMED_LINES < limit);
  if (!isUncut) view.cuts.push(...cutting.flatMap(({ cut }) => cut ?? []));
  if (check.stderr.to !== 'screen' && check.stderr !== check.stdout) view.cuts.push('some');
  return view;
}

function echoesSummary(runners: Runners, [name, ...args]: string[]): boolean {
  const text = listOperands(args)
    .join(' ')
    .replaceAll(`${UNKNOWN}$?`, '0')
    .replace(/\0\$\{PIPESTATUS\[\d\]\}/g, '0');
  if (!isKnown(text) || args[0] === '-n' || (name === 'printf' && text.includes('%'))) return true;
  const lines = tidy(text.replaceAll('\\n', '\n').replaceAll('\\t', '\t')).text;
  // A summary of several lines may be echoed one line at a time.
  const looksLikeOne = /\d passed|\bpass \d|\d pass\b|^Ran \d/m.test(lines);
  return (
    looksLikeOne || Object.values(runners.formats).some(({ pass, end }) => matches(pass, lines) || matches(end, lines))
  );
}

/** Whether a step that is no check could have printed what looks like a check's summary. */
export function mayPrintSummary(runners: Runners, step: ShellStep, isEdit: boolean): boolean {
  const [name, ...args] = step.words;
  if (step.stdout.to === 'file' || step.stdout.to === 'nowhere') return false;
  if (name === undefined || runners.quiet.includes(name) || step.job === 'edit') return false;
  if (name === 'echo' || name === 'printf') return echoesSummary(runners, step.words);
  if (HOUSEKEEPING.test(step.words.slice(0, 8).join(' '))) return false;
  if (name === 'git') return !QUIET_GIT.test(step.words.slice(0, 8).join(' '));
  if (name === 'sed' || name === 'perl') return !isEdit;
  const filter = identifyFilter(step);
  // A log may hold an earlier run's summary. A look at the code does not.
  if (filter) return !filter.files.every(sourceLanguage) || step.input !== undefined;
  const script = `${args.join(' ')}\n${step.input ?? ''}`;
  return !isEdit || (/print|console\.|stdout|puts/.test(script) && /pass|\bok\b|success/i.test(script));
}
