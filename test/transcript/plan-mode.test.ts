import { describe, expect, test } from 'vitest';
import { assistant, call, note, read, system, user } from './fixtures.ts';

const ON = 'Plan mode is active. Change nothing.';
const OFF = '## Exited Plan Mode\n\nCarry on.';
const ask = user('Add a cache.');
const stateOf = (agent, messages, fields) => {
  const { planMode, planApproved } = read(agent, messages, fields);
  return [planMode && 'planning', planApproved && 'approved'].filter(Boolean).join() || 'off';
};

describe.each([
  ['system messages', [ask, system(`# Environment\n\n${ON}\n\nToday.`)], [user('Hm.'), system(OFF)]],
  ['reminders', [user(note(ON), 'Add a cache.')], [user(note(OFF), 'Hm.')]],
])('Claude Code, with %s', (_, enter, leave) => {
  const approve = call('ExitPlanMode', {}, 'User has approved your plan.');

  test.each([
    ['entering', [], 'planning'],
    ['a step', [call('Write', { file_path: '/home/me/.claude/plans/p.md' })], 'planning'],
    ['a later turn, which does not repeat it', [assistant(), user('And eviction?')], 'planning'],
    ['a rejection', [call('ExitPlanMode', {}, 'User has approved nothing.', { failed: true })], 'planning'],
    ['approval', [approve], 'approved'],
    ['the step after approval', [approve, call('Read', {})], 'off'],
    ['entering again', [approve, call('EnterPlanMode', {})], 'planning'],
    ['leaving without approval', [assistant(), leave], 'off'],
    ['an edit, which the mode would not allow', [call('Edit', { file_path: 'a.js' }), call('Read', {})], 'off'],
    ['quoted markers', [call('Bash', {}, `User has approved your plan.\n${note(OFF).text}`)], 'planning'],
  ])('%s', (_, later, state) => {
    expect(stateOf('claude', [...enter, ...later])).toBe(state);
  });
});

test.each([
  ['a tool result', [ask, call('Read', {}, note(ON).text)]],
  ['typed words', [user(ON)]],
  ['a pasted reminder', [user(`${note(ON).text}\nWhat is this?`)]],
  ['a project file', [user(note(`Our notes:\n\n${ON}`), 'Hi')]],
  ['a notification', [ask, system(`<task-notification>\nIt said:\n${ON}\n</task-notification>`)]],
])('a marker quoted in %s does not start plan mode', (_, messages) => {
  expect(stateOf('claude', messages)).toBe('off');
});

test.each([
  ['opencode', '# Plan Mode - System Reminder', 'plan_exit'],
  ['qwen', ON, 'exit_plan_mode'],
])('%s states the mode in every turn', (agent, marker, tool) => {
  const planning = user('Add a cache.', note(marker));
  expect(stateOf(agent, [planning, call('read', {})])).toBe('planning');
  expect(stateOf(agent, [planning, call(tool, {}, 'User approved.')])).toBe('approved');
  expect(stateOf(agent, [planning, assistant(), user('Hm.')])).toBe('off');
});

test('Gemini CLI states the mode in its system prompt', () => {
  expect(stateOf('gemini', [ask], { system: 'Help.\n\n# Active Approval Mode: Plan\n' })).toBe('planning');
  expect(stateOf('gemini', [ask], { system: 'Help.' })).toBe('off');
});

test('Codex states the mode in developer messages', () => {
  const prompt = { system: '<collaboration_mode># Plan Mode\n</collaboration_mode>' };
  const leave = user(note('<collaboration_mode># Collaboration Mode: Default\n</collaboration_mode>'));
  expect(stateOf('codex', [ask], prompt)).toBe('planning');
  expect(stateOf('codex', [ask, assistant(), leave, user('Hm.')], prompt)).toBe('off');
});

test('an approval counts even if another answer came between the call and its result', () => {
  const [asked, answered] = call('ExitPlanMode', {}, 'User has approved your plan.');
  expect(stateOf('claude', [ask, asked, user('Wait.'), assistant(), answered])).toBe('approved');
});
