// Times every feature at a usual size and at ten times that: npm run bench:features. bench/README.md gives the method.
import { mkdirSync, realpathSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { formatTable } from '../../src/cli/table.ts';
import { getErrorMessage, UsageError } from '../../src/lib/errors.ts';
import { wholeNumber } from '../flags.ts';
import { runProgram, scratchFolder } from '../overhead/scratch.ts';
import { adviser, mcp } from './adviser.ts';
import { scan, skills } from './commands.ts';
import { type Feature, type Group, measure, type Setup } from './feature.ts';
import { helper } from './helper.ts';
import { proxy } from './proxy.ts';
import { replay } from './replay.ts';
import { store } from './store.ts';
import { hooks, status } from './work.ts';

const GROUPS: Record<string, Group> = { proxy, helper, hooks, status, replay, store, mcp, adviser, skills, scan };
const LARGE_SCALE = 10;
const MAX_RATIO = 12;

type Options = Omit<Setup, 'scale' | 'defer'>;

function readFlags(): { groups: [string, Group][]; options: Options } {
  const text = { type: 'string' } as const;
  const { values } = parseArgs({ options: { only: text, keep: text, requests: text, postgres: text } });
  const { keep, requests = '20000', postgres } = values;
  const groups = (values.only?.split(',') ?? Object.keys(GROUPS)).map((name): [string, Group] => {
    if (Object.hasOwn(GROUPS, name)) return [name, GROUPS[name] as Group];
    throw new UsageError(`--only takes some of ${Object.keys(GROUPS).join(', ')}.`);
  });
  if (keep) mkdirSync(keep, { recursive: true });
  const inputs = keep ? realpathSync(keep) : scratchFolder();
  return { groups, options: { inputs, requests: wholeNumber('requests', requests, 1_000_000), postgres } };
}

const formatMs = (ms: number) => ms.toFixed(ms < 10 ? 1 : 0);

/** A row for each feature. Its last cell is empty unless something is wrong. */
async function measureGroup(name: string, group: Group, options: Options): Promise<string[][]> {
  const deferred: (() => unknown)[] = [];
  const open = (scale: number) => group({ ...options, scale, defer: (close) => deferred.unshift(close) });
  try {
    const [usual, large] = [await open(1), await open(LARGE_SCALE)];
    const rows: string[][] = [];
    for (const [index, feature] of usual.entries()) {
      const label = [name, feature.name, feature.input];
      try {
        const [usualMs = 0, largeMs = 0] = await measure([feature, large[index] as Feature]);
        const ratio = largeMs / usualMs;
        const remark = ratio > MAX_RATIO ? `over ${MAX_RATIO}` : '';
        rows.push([...label, formatMs(usualMs), formatMs(largeMs), ratio.toFixed(1), remark]);
      } catch (error) {
        console.error(`${name}, ${feature.name}: ${getErrorMessage(error).slice(0, 600)}`);
        rows.push([...label, '-', '-', '-', 'failed']);
      }
    }
    return rows;
  } finally {
    for (const close of deferred) await close();
  }
}

await runProgram(async () => {
  const { groups, options } = readFlags();
  const rows: string[][] = [];
  for (const [name, group] of groups) {
    const started = performance.now();
    rows.push(...(await measureGroup(name, group, options)));
    console.error(`Measured ${name} in ${Math.round((performance.now() - started) / 1000)} s.`);
  }
  const head = ['group', 'feature', 'usual size', 'ms', `ms at ${LARGE_SCALE}x`, 'ratio', ''];
  console.log(formatTable([head, ...rows], [3, 4, 5]).join('\n'));
  return rows.every((row) => row.at(-1) === '');
});
