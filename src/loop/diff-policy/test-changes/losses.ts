// What has become of the cases and assertions that were there. One may have moved to any other changed file.
import { type PolicyFinding, violation } from '../findings.ts';
import { groupBy, subtract } from '../lists.ts';
import { escapeControls } from '../paths.ts';
import { type TestStatement, toStatementKey } from './outline.ts';
import { claimOf, literalsOf, mayRestate } from './restating.ts';
import { isKind } from './statements.ts';

/** Counted in tokens. Assertions that would take more are not compared, and the work is held for changing them. */
const MAX_COMPARING = 2_000_000;
const MAX_NAME = 80;

function where({ test, path }: TestStatement): string {
  return test
    ? `the test "${escapeControls(test.slice(0, MAX_NAME))}" in ${escapeControls(path)}`
    : escapeControls(path);
}

/** Pairs each old part with a new one that has the same key, trying the keys in turn. */
function pairUp(old: TestStatement[], now: TestStatement[], keys: ((part: TestStatement) => string)[]) {
  const pairs = new Map<TestStatement, TestStatement>();
  const taken = new Set<TestStatement>();
  for (const keyOf of keys) {
    const spare = groupBy(now.filter((part) => !taken.has(part)).reverse(), keyOf);
    for (const part of old.filter((one) => !pairs.has(one))) {
      const match = spare.get(keyOf(part))?.pop();
      if (match) pairs.set(part, match);
      if (match) taken.add(match);
    }
  }
  return { pairs, lost: old.filter((part) => !pairs.has(part)), gained: now.filter((part) => !taken.has(part)) };
}

function sizeOf(parts: TestStatement[]): number {
  return parts.reduce((sum, { tokens }) => sum + tokens.length, 0);
}

function hindrances(pairs: Map<TestStatement, TestStatement>): PolicyFinding[] {
  return [...pairs].flatMap(([old, now]) => {
    const named = where({ ...old, path: now.path });
    if (now.skips > old.skips) return violation(`it skips ${named}`);
    return now.obstacles > old.obstacles ? violation(`it keeps ${named} from running, or from failing`) : [];
  });
}

export function judgeLosses(old: TestStatement[], now: TestStatement[]): PolicyFinding[] {
  const only = (parts: TestStatement[], flag: 'isCase' | 'isAssertion') => parts.filter((part) => part[flag]);
  const inPlace = (part: TestStatement) => `${part.path}\0${toStatementKey(part)}`;
  const cases = pairUp(only(old, 'isCase'), only(now, 'isCase'), [inPlace, ({ test }) => String(test)]);
  const assertions = pairUp(only(old, 'isAssertion'), only(now, 'isAssertion'), [
    inPlace,
    toStatementKey,
    ({ text }) => text,
  ]);
  const [went, came] = [subtract(old, now, toStatementKey), subtract(now, old, toStatementKey)];
  const valuesIn = (parts: TestStatement[]) => new Set(parts.flatMap(({ tokens }) => literalsOf(tokens)));
  const others = (parts: TestStatement[]) => parts.filter(({ isAssertion }) => !isAssertion);
  const around = { gained: valuesIn(others(came)), freed: valuesIn(others(went)) };
  const goneTests = new Set(cases.lost.map(({ test }) => test));
  const findings: PolicyFinding[] = [];

  // A table or a shared helper lets one new assertion stand for many old ones.
  const isShared = (part: TestStatement) => literalsOf(claimOf(part)).length === 0 && around.gained.size > 0;
  const spare = new Set(assertions.gained);
  const work = sizeOf(assertions.lost) * spare.size + sizeOf(assertions.gained) * assertions.lost.length;
  for (const part of work <= MAX_COMPARING ? assertions.lost : []) {
    const near = [...spare].filter(({ test }) => test === part.test || test === undefined || goneTests.has(part.test));
    const match = near.find((candidate) => mayRestate(part, candidate, around));
    if (match) {
      assertions.pairs.set(part, match);
      if (!isShared(match)) spare.delete(match);
    } else if (goneTests.has(part.test) && cases.gained.length === 0) {
      findings.push(violation(`it removes ${where(part)}`));
    } else {
      findings.push(
        violation(`it ${near.length > 0 ? 'changes or loosens' : 'removes'} an assertion of ${where(part)}`),
      );
    }
  }

  // A case whose assertions are all still in some case was renamed, or merged with another.
  const living = new Set(
    [...assertions.pairs].flatMap(([was, becomes]) => (becomes.test === undefined ? [] : was.test)),
  );
  for (const part of cases.lost.filter(({ test }) => cases.gained.length === 0 && !living.has(test))) {
    findings.push(violation(`it removes ${where(part)}`));
  }

  const values = valuesIn(came);
  for (const part of subtract(old, now, ({ text }) => text).filter((one) => isKind('data', one))) {
    if (literalsOf(part.tokens).every((value) => values.has(value) || value === `"${part.test}"`)) continue;
    findings.push(violation(`it changes or removes expected values of ${where(part)}`));
  }
  return [...hindrances(cases.pairs), ...hindrances(assertions.pairs), ...findings];
}
