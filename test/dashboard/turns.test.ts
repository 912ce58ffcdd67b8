import { expect, test } from 'vitest';
import { groupIntoTurns, groupSimilarRequests, wasRetried } from '../../src/dashboard/page/turns.ts';

const KINDS = {
  H: { turn: 'human' },
  F: { turn: 'human', outcome: 'failed' },
  r: { turn: 'human', resent: true, outcome: 'failed' },
  R: { turn: 'human', resent: true },
  s: { turn: 'step' },
  t: { turn: 'side' },
  c: { turn: 'compaction' },
  j: { rule: 'judge' },
  a: { turn: 'human', subagent: true },
  w: { turn: 'human', stage: 'review' },
  // Records from before they had a kind.
  O: {},
  o: { rule: 'tool-loop' },
};

test.each([
  ['HssHs', 'H ss | H s'],
  ['tHsscs', 't H ss c s'],
  ['HsjHs', 'H s | j H s'],
  ['HsaswsH', 'H s a s w s | H'],
  ['ssH', 'ss | H'],
  ['OooO', 'O oo | O'],
  ['FrrRsH', 'F rr R s | H'],
  ['FtjrF', 'F t j r | F'],
  ['HR', 'H | R'],
  ['rRs', 'r R s'],
  ['Hj', 'H j'],
  ['t', 't'],
])('%s is arranged as %s', (letters, arranged) => {
  const records = [...letters].map((id) => ({
    id,
    rule: 'default',
    outcome: 'ok',
    reasons: [],
    attempts: [],
    ...KINDS[id],
  }));
  const turns = groupIntoTurns(records).map(({ requests }) =>
    groupSimilarRequests(requests).map((run) => run.map(({ id }) => id).join('')),
  );
  expect(turns.map((runs) => runs.join(' ')).join(' | ')).toBe(arranged);
});

test.each([
  [['failed', 'ok'], true],
  [['ok', 'ok'], false],
  [['failed'], false],
])('attempts that ended as %j count as a retry: %s', (outcomes, expected) => {
  expect(wasRetried({ attempts: outcomes.map((outcome) => ({ outcome })) })).toBe(expected);
});
