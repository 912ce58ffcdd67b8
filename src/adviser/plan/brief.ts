// The brief for a plan: the task and the facts, with no draft approach, in a fixed number of tokens.
import { UsageError } from '../../lib/errors.ts';
import { countMaxTokens } from '../../lib/tokens/ceiling.ts';
import { advise } from '../advise.ts';
import { type WorkflowContext, WorkflowError } from '../context.ts';
import { openReadableFiles } from '../files.ts';
import { loadPrompt, wrapInTag } from '../prompts.ts';
import { CONDENSED_ANSWER } from './answers.ts';
import { fitExcerpt, fitLines, fitList, fitText } from './fit-tokens.ts';
import {
  expandNamedPaths,
  extractKeywords,
  findRelevantPaths,
  readInstructionFiles,
  readSource,
  type SourceFile,
} from './sources.ts';

const MAX_BRIEF_TOKENS = 3500;
/** The most for the task and `done`. The remainder is just enough for the other sections to list what they left out. */
const MAX_TASK_TOKENS = 3000;
const SHORTENED_LIST_TOKENS = 200;
const MAP_SHARE = 0.15;
const CONSTRAINTS_SHARE = 0.3;
const MAX_CODE_FILES = 20;
/** What the cheap tier is given to condense. */
const MAX_CONDENSER_TOKENS = { constraints: 8000, code: 32_000 };
const MIN_EXCERPT_TOKENS = 120;
const UNSTATED_DONE = 'Not stated. Say in the checkpoints what will show that the task is done.';

/** A file that belongs in the brief, but did not fit in full. */
export interface ShortenedFile {
  path: string;
  how: 'condensed' | 'excerpt' | 'left out';
}

export interface PlanBrief {
  text: string;
  tokens: number;
  shortened: ShortenedFile[];
  notes: string[];
  condensingUsd: number;
}

interface BriefSubject {
  tasks: string[];
  files?: string[];
  done?: string;
  /** The words to find code by, if not the tasks'. */
  about?: string;
}

/** The files of one section: those that go in whole, and the room that is left for the rest. */
interface BriefSection {
  whole: SourceFile[];
  rest: SourceFile[];
  maxTokens: number;
}

const SECTION_NAMES = ['constraints', 'code'] as const;
type BriefSectionName = (typeof SECTION_NAMES)[number];

interface CondenseResult {
  condensed?: Record<BriefSectionName, string>;
  costUsd?: number;
  notes: string[];
}

/** `wrapInTag` escapes these too, but that lengthens the text, so it must happen before tokens are counted. */
function withoutClosingTags(text: string): string {
  return text.replace(/<(?=\/(constraints|source-code)\s*>)/gi, '&lt;');
}

function escapeSource({ path, text }: SourceFile): SourceFile {
  return { path, text: withoutClosingTags(text) };
}

function formatSource({ path, text }: SourceFile): string {
  return `## ${path}\n${text}`;
}

function countSourceTokens(sources: SourceFile[]): number {
  return sources.reduce((sum, source) => sum + countMaxTokens(formatSource(source)) + 1, 0);
}

function divideSources(sources: SourceFile[], maxTokens: number): BriefSection {
  if (countSourceTokens(sources) <= maxTokens) return { whole: sources, rest: [], maxTokens: 0 };
  const whole: SourceFile[] = [];
  for (const source of sources) if (countSourceTokens([...whole, source]) <= maxTokens / 2) whole.push(source);
  return {
    whole,
    rest: sources.filter((source) => !whole.includes(source)),
    maxTokens: maxTokens - countSourceTokens(whole),
  };
}

/** The first of `sources`, as many as can have a useful share of the room, each whole or as an excerpt. */
function takeExcerpts(sources: SourceFile[], words: string[], maxTokens: number): SourceFile[] {
  const chosen = sources.slice(0, Math.max(0, Math.floor(maxTokens / MIN_EXCERPT_TOKENS)));
  let tokensLeft = maxTokens;
  return chosen.flatMap((source, index) => {
    const share = Math.floor(tokensLeft / (chosen.length - index));
    const { path, text } = source;
    const fitted =
      countSourceTokens([source]) <= share
        ? source
        : { path, text: fitExcerpt(text, words, share - countSourceTokens([{ path, text: '' }])) };
    if (!fitted.text) return [];
    tokensLeft -= countSourceTokens([fitted]);
    return [fitted];
  });
}

/** Every path if there is room, and else the chosen files and the largest folders. */
function buildFileMap(paths: string[], chosen: string[], maxTokens: number): string {
  if (fitLines(paths, maxTokens).length === paths.length) return paths.join('\n');
  const counts = new Map<string, number>();
  for (const path of paths) {
    const folder = path.split('/').slice(0, -1).slice(0, 2).join('/') || '.';
    counts.set(folder, (counts.get(folder) ?? 0) + 1);
  }
  const folders = [...counts].sort((a, b) => b[1] - a[1]).map(([folder, count]) => `${folder}/ (${count})`);
  return fitList([...fitLines(chosen, maxTokens / 2), ...folders], maxTokens);
}

/** Asks the cheap tier to summarise `given`. If it cannot, `notes` say why. */
async function condense(
  context: WorkflowContext,
  task: string,
  given: Record<BriefSectionName, SourceFile[]>,
  tokenBudgets: Record<BriefSectionName, number>,
): Promise<CondenseResult> {
  // Code comes to about two characters for each token as they are counted here.
  const maxTokens = SECTION_NAMES.map((part) => `${part}: ${tokenBudgets[part] * 2} characters`).join('\n');
  const material = SECTION_NAMES.map((part) => wrapInTag(part, given[part].map(formatSource).join('\n')));
  try {
    const { verdict, costUsd } = await advise(context, {
      stage: 'condense',
      tier: 'cheap',
      effort: 'low',
      system: loadPrompt('condense'),
      prompt: [task, ...material, wrapInTag('room', maxTokens)].join('\n'),
      verdict: CONDENSED_ANSWER,
      canRead: false,
    });
    return { condensed: verdict, costUsd, notes: [] };
  } catch (error) {
    if (!(error instanceof WorkflowError) || error.failure === 'interrupted') throw error;
    return { notes: [`The cheap tier could not condense the brief, so it holds excerpts instead. ${error.message}`] };
  }
}

/** A section's text, with what became of each file that is not in it whole. */
function fillSection({ whole, rest, maxTokens }: BriefSection, words: string[], given: SourceFile[], condensed = '') {
  const isCondensed = given.length > 0 && condensed.trim() !== '';
  const kept = isCondensed ? given : takeExcerpts(rest, words, maxTokens);
  const others = isCondensed
    ? [fitText(`## Condensed\n${withoutClosingTags(condensed)}`, maxTokens)]
    : kept.map(formatSource);
  const shortened = rest.flatMap((source): ShortenedFile[] => {
    const { path } = source;
    if (!kept.some((one) => one.path === path)) return [{ path, how: 'left out' }];
    if (isCondensed) return [{ path, how: 'condensed' }];
    return kept.includes(source) ? [] : [{ path, how: 'excerpt' }];
  });
  return { text: [...whole.map(formatSource), ...others].join('\n'), shortened };
}

function formatTask({ tasks, done }: BriefSubject): string {
  const parts = tasks.map((task) => wrapInTag('task', task));
  const text = [...parts, ...(tasks.length > 0 ? [wrapInTag('done', done?.trim() ? done : UNSTATED_DONE)] : [])].join(
    '\n',
  );
  const tokens = countMaxTokens(text);
  if (tokens > MAX_TASK_TOKENS) {
    throw new UsageError(
      `The task is too long: with what done means it counts as ${tokens} tokens, and a brief has room for ${MAX_TASK_TOKENS}. It is never cut. Shorten it, or put the detail in a file and name that with --files.`,
    );
  }
  return text;
}

export async function buildBrief(context: WorkflowContext, subject: BriefSubject): Promise<PlanBrief> {
  const task = formatTask(subject);
  context.progress('Gathering the brief');
  const files = await openReadableFiles(context);
  const about = subject.about ?? subject.tasks.join('\n');
  const words = extractKeywords(about);
  const paths = subject.files?.length
    ? await expandNamedPaths(context, files, subject.files)
    : await findRelevantPaths(context, files, about);
  const read = await Promise.all(paths.slice(0, MAX_CODE_FILES).map((path) => readSource(files, path)));
  const sources = read.filter((source) => source !== undefined).map(escapeSource);
  const unread = paths.filter((_, index) => !read[index]).map((path): ShortenedFile => ({ path, how: 'left out' }));
  const rules = (await readInstructionFiles(files, paths)).map(escapeSource);

  const formatBrief = (bodies: Record<string, string>) =>
    [task, ...Object.entries(bodies).map(([tag, body]) => wrapInTag(tag, body))].join('\n');
  const frame = formatBrief({ constraints: '', 'file-map': '', 'source-code': '', 'not-whole': '' });
  const maxTokens = MAX_BRIEF_TOKENS - countMaxTokens(frame) - SHORTENED_LIST_TOKENS;
  const map = buildFileMap(files.paths, paths, Math.floor(maxTokens * MAP_SHARE));
  const shared = maxTokens - countMaxTokens(map);
  const constraintTokens = Math.max(Math.floor(maxTokens * CONSTRAINTS_SHARE), shared - countSourceTokens(sources));
  const sections = {
    constraints: divideSources(rules, constraintTokens),
    code: divideSources(sources, shared - Math.min(constraintTokens, countSourceTokens(rules))),
  };

  const given = {
    constraints: takeExcerpts(sections.constraints.rest, words, MAX_CONDENSER_TOKENS.constraints),
    code: takeExcerpts(sections.code.rest, words, MAX_CONDENSER_TOKENS.code),
  };
  const tokenBudgets = { constraints: sections.constraints.maxTokens, code: sections.code.maxTokens };
  const {
    condensed,
    costUsd = 0,
    notes,
  }: CondenseResult = SECTION_NAMES.some((part) => given[part].length > 0)
    ? await condense(context, task || wrapInTag('task', fitText(about, MAX_TASK_TOKENS)), given, tokenBudgets)
    : { notes: [] };
  const constraints = fillSection(sections.constraints, words, given.constraints, condensed?.constraints);
  const code = fillSection(sections.code, words, given.code, condensed?.code);

  const shortened = [...constraints.shortened, ...code.shortened, ...unread];
  const list = fitList(
    shortened.map(({ path, how }) => `${path}: ${how}`),
    SHORTENED_LIST_TOKENS,
  );
  const text = formatBrief({
    constraints: constraints.text,
    'file-map': map,
    'source-code': code.text,
    'not-whole': list,
  });
  return { text, tokens: countMaxTokens(text), shortened, notes, condensingUsd: costUsd };
}

/** The project's instructions for these files, for a review that has no plan and so no brief. */
export async function buildConstraints(context: WorkflowContext, paths: string[]): Promise<string> {
  const rules = await readInstructionFiles(await openReadableFiles(context), paths);
  return wrapInTag('constraints', fitText(rules.map(formatSource).join('\n'), MAX_BRIEF_TOKENS));
}
