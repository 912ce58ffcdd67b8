import { z } from 'zod';
import { loadConfig } from '../../../config/load.ts';
import { INTENTS } from '../../../core/turn.ts';
import { UsageError } from '../../../lib/errors.ts';
import { readTextFile } from '../../../lib/text-file.ts';
import { type Evaluation, evaluate, type LabelledPrompt } from '../../../routing/evaluate.ts';
import { loadRouter } from '../../../routing/router.ts';
import { printReport, type ReportOptions } from '../../output.ts';
import { formatTable } from '../../table.ts';

const MAX_SHOWN = 10;

const lowerCaseText = z.string().normalize('NFKC').trim().toLowerCase();
const intent = lowerCaseText.pipe(z.enum(INTENTS));
const lineSchema = z.object({
  text: z.string().trim().min(1),
  intent,
  also: z.preprocess((value) => [value || []].flat(), z.array(intent)),
  pick: lowerCaseText.nullish().transform((pick) => pick || undefined),
});
const FIXES: Record<string, string> = {
  text: '"text" must be the prompt, as a string that is not empty.',
  intent: `"intent" must be one of ${INTENTS.join(', ')}.`,
  also: `"also" must be a list of intents, from ${INTENTS.join(', ')}.`,
  pick: '"pick" must be a string.',
};
const NOT_AN_OBJECT = 'not a JSON object. Write one a line, as {"text": "Fix the crash", "intent": "debug"}.';

/** The prompt on a line, or what is wrong with the line. */
function parseLine(line: string): LabelledPrompt | string {
  let fields: [string, unknown][];
  try {
    const value: unknown = JSON.parse(line);
    if (!line.startsWith('{')) return NOT_AN_OBJECT;
    fields = Object.entries(value as object);
  } catch {
    return NOT_AN_OBJECT;
  }
  const { data, error } = lineSchema.safeParse(
    Object.fromEntries(fields.map(([key, value]) => [key.trim().toLowerCase(), value])),
  );
  return data ?? FIXES[String(error.issues[0]?.path[0])] ?? NOT_AN_OBJECT;
}

function readPrompts(file: string): LabelledPrompt[] {
  const prompts: LabelledPrompt[] = [];
  const mistakes: string[] = [];
  for (const [index, line] of readTextFile(file)
    .split(/\r\n?|\n/)
    .entries()) {
    if (line.trim() === '') continue;
    const parsed = parseLine(line.trim());
    if (typeof parsed === 'string') mistakes.push(`${file}, line ${index + 1}: ${parsed}`);
    else prompts.push(parsed);
  }
  const more = mistakes.length > MAX_SHOWN ? [`${mistakes.length - MAX_SHOWN} more lines have mistakes.`] : [];
  if (mistakes.length > 0) throw new UsageError([...mistakes.slice(0, MAX_SHOWN), ...more].join('\n'));
  if (prompts.length === 0) throw new UsageError(`${file} has no prompts. Write one JSON object a line.`);
  return prompts;
}

const formatPercent = (share: number) => (100 * share).toFixed(1);

function formatEvaluation(result: Evaluation): string[] {
  const parts = [{ ...result, pick: 'all' }, ...result.picks];
  const headline = (['intent', 'tier'] as const).flatMap((level) =>
    (['accuracy', 'macroF1'] as const).flatMap((figure) =>
      (['strict', 'lenient'] as const).map((way) => [
        `${level} ${figure === 'macroF1' ? 'macro-F1' : figure}, ${way}`,
        ...parts.map((part) => formatPercent(part[level][way][figure])),
      ]),
    ),
  );
  const classes = (level: 'intent' | 'tier') => [
    [`${level}, lenient`, 'prompts', 'recall', 'precision'],
    ...result[level].lenient.classes.map((one) => [
      one.name,
      `${one.rows}`,
      formatPercent(one.recall),
      formatPercent(one.precision),
    ]),
  ];
  const confusions = (level: 'intent' | 'tier') => [
    [`${level} confused`, 'prompts'],
    ...result[level].lenient.confusions
      .slice(0, MAX_SHOWN)
      .map((one) => [`${one.wanted} as ${one.got}`, `${one.count}`]),
  ];
  const tables = [
    [
      ['percent', ...parts.map(({ pick }) => pick)],
      ...headline,
      ['wrongly sent to cheap', ...parts.map(({ wronglyCheap }) => formatPercent(wronglyCheap.share))],
      ['prompts', ...parts.map(({ rows }) => `${rows}`)],
    ],
    classes('tier'),
    classes('intent'),
    [
      ['confidence', 'prompts', 'mean', 'right'],
      ...result.reliability
        .filter(({ rows }) => rows > 0)
        .map((bin) => [
          `${bin.from} to ${bin.to}`,
          `${bin.rows}`,
          formatPercent(bin.confidence),
          formatPercent(bin.accuracy),
        ]),
    ],
    confusions('tier'),
    confusions('intent'),
  ];
  const figures = (heading: string[] = []) => [...heading.keys()].slice(1);
  return tables.flatMap((rows) => (rows.length > 1 ? ['', ...formatTable(rows, figures(rows[0]))] : [])).slice(1);
}

export function runEval(file: string, options: ReportOptions & { profile?: string }): void {
  const router = loadRouter(loadConfig({ env: process.env, file: options.config, profile: options.profile }));
  const result = evaluate(router, readPrompts(file));
  printReport('eval', result, options, () => formatEvaluation(result));
}
