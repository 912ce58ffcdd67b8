// A shell reports only its last command's status, so `npm test | tail` and `lint; test` would hide a failure. This
// rewrites a script that a person wrote as a check, so that it fails when any of its steps does.
import { forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';

/**
 * check    Every step must pass.
 * metric   Every step but the last must pass. The last prints a count, and tools that count often exit 1.
 * report   Only its output matters, so every step runs.
 */
export type ScriptKind = 'check' | 'metric' | 'report';

/** How a metric exits when it has not reached its last step, or a program of that step cannot start. */
export const METRIC_FAILED = 125;

/** A writer that is cut off by a reader which has seen enough, as by `grep -q` or `head`, has not failed. */
const FORGIVE_BROKEN_PIPE = "trap '[ $? != 141 ] || exit 0' EXIT";
const FORGIVE_ALL = "trap 'exit 0' EXIT";
const JUMPS = ['exit', 'return', 'continue', 'break'];

type Insertion = [at: number, text: string];

/** As `grep -q TODO notes && exit 1`, whose first part is a question and not a step. */
function isGuard(node: SyntaxNode): boolean {
  if (node.type !== 'AndOr' || node.operators.at(-1) !== '&&') return false;
  let last: SyntaxNode | undefined = node.commands.at(-1);
  if (last?.type === 'BraceGroup') last = last.body.commands.at(-1)?.command;
  return last?.type === 'Command' && JUMPS.includes(last.name?.value ?? '');
}

const isNegated = (node: SyntaxNode) => node.type === 'Pipeline' && node.prefixes.some(({ type }) => type !== 'Time');

/** `isQuestion` holds where a failure is an answer: in a condition, or after `!`. There a pipe means what it always has. */
function tighten(node: SyntaxNode, isQuestion: boolean, insertions: Insertion[]): void {
  if (node.type === 'Word') return;
  const asks = isQuestion || isNegated(node);
  const pipedFrom: readonly SyntaxNode[] = node.type === 'Pipeline' ? node.commands.slice(0, -1) : [];
  const questions: readonly SyntaxNode[] =
    node.type === 'AndOr' && isGuard(node) ? node.commands.slice(0, -1) : 'clause' in node ? [node.clause] : [];
  forEachChild(node, (child) => {
    if (pipedFrom.includes(child)) insertions.push([child.pos, `( ${asks ? FORGIVE_ALL : FORGIVE_BROKEN_PIPE}; `]);
    tighten(child, asks || questions.includes(child), insertions);
    if (pipedFrom.includes(child)) insertions.push([child.end, ' )']);
  });
  // `set -e` is off inside a group that `&&` or `||` follows, as in `(a; b) && c`, so there each step exits by itself.
  if (node.type === 'AndOr' && !asks && !isGuard(node)) {
    const isChain = node.operators.every((operator) => operator === '&&');
    for (const group of node.commands.slice(0, -1)) {
      const steps = group.type === 'Subshell' || (group.type === 'BraceGroup' && isChain) ? group.body.commands : [];
      for (const { command, background } of steps)
        if (!background && !isGuard(command)) insertions.push([command.end, '; case $? in 0) ;; *) exit;; esac']);
    }
  }
  // It also passes over a failure in `a && b` and in `! a`, but not over a subshell that repeats it.
  if (node.type !== 'Statement' || node.background || asks || isGuard(node.command)) return;
  if (node.command.type === 'AndOr' || isNegated(node.command)) insertions.push([node.command.end, '; (exit $?)']);
}

function tightenMetric(statements: readonly Statement[], insertions: Insertion[]): void {
  const last = statements.at(-1)?.command;
  if (!last) return;
  const isChain = last.type === 'AndOr' && last.operators.every((operator) => operator === '&&');
  const steps: readonly SyntaxNode[] = isChain ? last.commands : [last];
  for (const step of [...statements.slice(0, -1), ...steps.slice(0, -1)]) tighten(step, false, insertions);
  const { pos, end } = steps.at(-1) ?? last;
  const started = `case " \${PIPESTATUS[*]} " in *' 12'[67]' '*) exit ${METRIC_FAILED};; esac`;
  insertions.push([pos, '{ trap - EXIT; set +e +o pipefail; '], [end, `; ${started}; }`]);
}

function strictScript(script: string, kind: 'check' | 'metric'): string {
  const { commands, errors } = parse(script);
  const insertions: Insertion[] = [];
  // bash reports a script that does not parse, and fails.
  const statements = errors?.length ? [] : commands;
  if (kind === 'metric') tightenMetric(statements, insertions);
  else for (const statement of statements) tighten(statement, false, insertions);
  insertions.sort(([a], [b]) => a - b);
  const pieces = insertions.map(([at, text], index) => script.slice(insertions[index - 1]?.[0] ?? 0, at) + text);
  const opening = `set -e -o pipefail; ${kind === 'metric' ? `trap 'exit ${METRIC_FAILED}' EXIT; ` : ''}`;
  return opening + pieces.join('') + script.slice(insertions.at(-1)?.[0] ?? 0);
}

/** The program and arguments that run a script. Without --norc, bash reads .bashrc when its input is a socket. */
export function shellCommand(script: string, kind: ScriptKind = 'check'): string[] {
  return ['bash', '--norc', '-c', '--', kind === 'report' ? script : strictScript(script, kind)];
}

/** Says why a check could pass without having checked what its writer meant, if it could. */
export function flawInCheck(script: string): string | undefined {
  const { commands, errors } = parse(script);
  if (errors?.length) return undefined;
  if (commands.length === 0) return 'holds no command, so it would always pass.';
  const flaws: string[] = [];
  // A job that is stopped or waited for later is a server, or is checked then.
  const tendsJobs = /\b(wait|kill)\b/.test(script);
  function inspect(node: SyntaxNode): void {
    if (node.type === 'Statement' && node.background && !tendsJobs)
      flaws.push(
        'starts a job in the background, whose failure would be missed. End it with `wait $pid` or `kill $pid`.',
      );
    if (node.type === 'Command') {
      const words = [node.name, ...node.args].flatMap((word) => (word?.type === 'Word' ? word.text : []));
      if (words.join(' ') === 'wait')
        flaws.push('has a bare `wait`, which hides failures. Write `wait $pid` for each job.');
      if (
        !/^(echo|printf)$/.test(words[0] ?? '') &&
        words.slice(0, -1).some((word) => /[^\\],$/.test(word) || word === ',')
      )
        flaws.push('looks like several commands with commas between. Put each on its own line, or quote the comma.');
    }
    if (node.type !== 'Word') forEachChild(node, inspect);
  }
  commands.forEach(inspect);
  return flaws[0];
}
