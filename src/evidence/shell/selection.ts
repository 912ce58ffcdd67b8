// Which tests a command selects, in the terms that coverage is judged in.
import type { TestSelection } from '../../core/work.ts';
import { scrubCommand } from '../../lib/secrets/commands.ts';
import { hasFlag, type ShellArgument } from './identify.ts';
import type { Runners } from './runners.ts';
import type { ShellStep } from './steps.ts';
import { isFlag, isKnown } from './words.ts';

const MAX_WORDS = 50;
const MAX_WORD = 200;
/** As a target, such a file stands for its folder. */
const DOTNET_PROJECT = /[^/]*\.(slnx?|[cf]sproj)$/;
/** Jest takes the value of this option as it takes an operand. */
const PATH_OPTION = /^--testPathPatterns?(=|$)/;
const PACKAGE_SCRIPT = /^(node|tsx|npm|pnpm|yarn|bun|deno|turbo|nx|lerna)\b/;

/** These are stored. One that may hold a secret is left blank, which as a filter selects nothing. */
function keepSafe(words: string[]): string[] {
  return words
    .slice(0, MAX_WORDS)
    .map((word) => (word.length > MAX_WORD || scrubCommand([word]).includes('***') ? '' : word));
}

function expandPathOption(argument: ShellArgument): ShellArgument[] {
  const paths = argument.value?.split('|') ?? [];
  const isPlain = paths.length > 0 && paths.every((path) => /^[a-z_][\w./-]*$/i.test(path));
  if (!isPlain || !PATH_OPTION.test(argument.words[0] ?? '')) return [argument];
  return paths.map((path) => ({ role: 'operand', words: [path] }));
}

/** `directory` is where it runs, `toRelative` makes a path relative to that, and `seen` are the formats of its output. */
export function selectTests(
  runners: Runners,
  step: ShellStep,
  directory: string,
  toRelative: (path: string) => string,
  seen: string[] = [],
): TestSelection {
  const { runner, suite = '', packages } = step;
  const args = step.args.flatMap(expandPathOption);
  const valuesOf = (role: string) =>
    [...args, ...packages].flatMap((each) => (each.role === role ? (each.value ?? each.words[0] ?? '') : []));
  // What a wildcard in the runner's command stood for, such as the script of `node *.test.js`, has no role.
  const operands = args.flatMap(({ role, words: [word = ''] }) =>
    (role === 'operand' || !(role || isFlag(word))) && !/^\d+$|^\w+=/.test(word)
      ? toRelative(word.replace(DOTNET_PROJECT, '') || '.')
      : [],
  );
  const isYarnMember = suite.startsWith('npm run ') && step.words[1] === 'workspace';
  // Gradle's `:app:test` names a member, and a task such as `integrationTest` runs only some of the tests.
  const gradleTasks = step.words[0] === 'gradle' ? step.words : [];
  const qualified = gradleTasks.flatMap((word) => /^:?(\w[\w:.-]*):\w+$/.exec(word)?.[1] ?? []);
  const isSideTask = gradleTasks.length > 0 && !/[ :](test|check|build|test\w*UnitTest)$/.test(suite);
  const listed = valuesOf('member').flatMap((list) => list.split(','));
  const members = [...operands.splice(0, isYarnMember ? 1 : 0), ...qualified, ...listed];
  // For Cargo, `::` parts modules. Elsewhere it names one test of a file.
  const isWholeFile = (word: string) => isKnown(word) && (step.words[0] === 'cargo' || !/::|:\d+$|#/.test(word));
  // An option that is not on the list may be a filter.
  const unlisted = args.filter(({ role, words: [word = ''] }) => !role && (isFlag(word) || word === 'with'));
  const targets = keepSafe(operands.filter(isWholeFile));
  // So may a variable that is given to a task, as in `make test TESTS=calc`.
  const setsVariable =
    runner?.tasks === 'all' && args.some(({ words: [word = ''] }) => /^\w+=(?!\d*$|true$|false$)/.test(word));
  const isNarrowed =
    isSideTask || setsVariable || unlisted.length > 0 || !operands.every(isWholeFile) || targets.includes('');
  const formats = runner?.formats ?? seen;
  const languages = formats.flatMap((format) => runner?.language ?? runners.formats[format]?.language ?? []);
  const isTask = runner?.tasks !== undefined && !runner.formats;
  const isScript = !runner?.formats && (languages.length === 0 || step.words[0]?.endsWith('.sh'));
  if (languages.length === 0 && PACKAGE_SCRIPT.test(step.words[0] ?? '')) languages.push('javascript');
  // A script of the project's own, or a runner that the user has listed, stands where `npm test` would.
  const task = isTask || isScript || runner?.isOwn;
  return {
    directory,
    task: task ? { program: step.words[0] ?? '', name: isTask ? (suite.split(' ').at(-1) ?? '') : 'test' } : undefined,
    targets: runner?.isOwn ? [] : targets.filter(Boolean),
    members: keepSafe(members),
    recursive: Boolean(runner?.several) || hasFlag(step, 'several'),
    filters: [...keepSafe(valuesOf('part')), ...(isNarrowed ? [''] : [])],
    formats,
    languages: [...new Set(languages)],
    updatesSnapshots: hasFlag(step, 'writes'),
  };
}
