// What makes a whole run of tests end as a success, whatever they found.
import { needsReview, type PolicyFinding, violation } from '../findings.ts';
import { escapeControls } from '../paths.ts';
import type { TestStatement } from './outline.ts';
import { isKind, withAncestors } from './statements.ts';

const TEST_MAIN = /^func TestMain\((\w+)\*testing\.M\)/;

/**
 * Go's TestMain must run the tests, and may exit only with their result.
 * One that returns instead is sound, since Go then exits with the result of `m.Run()`.
 */
function dropsResult(main: TestStatement, body: TestStatement[]): boolean {
  const carriers = new Set([TEST_MAIN.exec(main.code)?.[1]]);
  const carries = ({ tokens }: Pick<TestStatement, 'tokens'>) => tokens.some((token) => carriers.has(token));
  if (!body.some(carries)) return true;
  for (const part of body) {
    const [, name, value] = /^(?:if |var )?(\w+):?=(?!=)(.*)/.exec(part.code) ?? [];
    if (name && value === '0' && part.parent === main) carriers.delete(name);
    else if (name && carries(part)) carriers.add(name);
    if (!/^(defer )?os\.Exit\(/.test(part.code)) continue;
    if (!isKind('exit', part) && withAncestors(part).slice(0, -2).some(carries)) return false;
    if (part.parent === main) return true;
  }
  return false;
}

/** For each such ending, whether it is certain. */
function endingsIn(parts: TestStatement[], moved: Set<string>): boolean[] {
  const main = parts.find(({ code }) => TEST_MAIN.test(code));
  const body = new Set(parts.filter((part) => main && part !== main && withAncestors(part).includes(main)));
  const exits = parts
    .filter((part) => isKind('exit', part) && !moved.has(part.text))
    .map((part) => part.obstacles === 0 && !body.has(part));
  return main && dropsResult(main, [...body]) ? [...exits, true] : exits;
}

/** An exit that `moved` has came from another file, and is not new. */
export function judgeEndings(
  path: string,
  old: TestStatement[],
  now: TestStatement[],
  moved: Set<string>,
): PolicyFinding | undefined {
  const [had, has] = [endingsIn(old, moved), endingsIn(now, moved)];
  const sentence = `it makes ${escapeControls(path)} end the test run as a success`;
  if (has.filter(Boolean).length > had.filter(Boolean).length) return violation(sentence);
  return has.length > had.length ? needsReview(sentence) : undefined;
}
