import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readHumanText } from '../../src/transcript/turn.ts';
import { note, user } from './fixtures.ts';

const command = (name, args = '') =>
  `<command-name>${name}</command-name>\n    <command-message>x</command-message>\n    <command-args>${args}</command-args>`;
const result = (content) => ({ type: 'tool_result', tool_use_id: 'a', content });

test.each([
  ['reminders', [note('Audit security first.'), 'Rename it.\n', note('Later.')], 'Rename it.'],
  ['a reminder on the same line', ['<system-reminder>Audit.</system-reminder> Rename it.'], 'Rename it.'],
  ['a reminder that quotes its closing tag', [note('Ends at\n</system-reminder>\nand so on.'), 'Hi'], 'Hi'],
  ['a reminder that quotes its opening tag', [note('Mind <system-reminder> tags.'), 'Hi'], 'Hi'],
  [
    'project files',
    ['# AGENTS.md instructions for /a\n\nRules.', '<environment_context>\nx</environment_context>'],
    '',
  ],
  ['a session context', ['<session_context>\nToday.\n</session_context>', 'Rename it.'], 'Rename it.'],
  ['a notification', ['<task-notification>\n<status>failed</status>\n</task-notification>'], ''],
  ['an interruption', ['[Request interrupted by user]\nUse a map.'], 'Use a map.'],
  ['the expansion of a command', [command('/review', 'pr 12'), 'A long stored prompt.'], '/review pr 12'],
  ['an earlier local command', [command('/cost'), '<local-command-stdout>$1</local-command-stdout>', 'yes'], 'yes'],
  ['a loaded skill', [result('Launching skill: tidy'), 'Tidy everything.'], ''],
  ['a tool result', [result('Plan this'), 'Stop.'], 'Stop.'],
  ['outer quotes', ['"Print \\"hi\\" twice"'], 'Print "hi" twice'],
  ['an attached file', ['Read @a', '\n--- Content from referenced files ---', 'secret = 1'], 'Read @a'],
  ['a summary', ['This session is being continued from a previous conversation. So far…', 'Next.'], 'Next.'],
  ['an invented turn', ['What did we do so far?'], ''],
])('leaves out %s', (_, parts, words) => {
  expect(readHumanText(user(...parts))).toBe(words);
});

test.each([
  '"a" or "b"',
  'Why does <system-reminder> show up before </system-reminder> here?',
  '<system-reminder>\nnever closed',
  '<div>\nhello\n</div>',
  'It printed: This session is being continued from a previous conversation',
])('keeps %j as typed', (text) => {
  expect(readHumanText(user(text))).toBe(text);
});

test('only a user message has words', () => {
  expect(readHumanText({ role: 'system', content: 'Plan this' })).toBe('');
  expect(readHumanText({ role: 'assistant', content: 'Plan this' })).toBe('');
});

test('a message reads the same however it is rendered again', () => {
  const text = fc.array(fc.constantFrom('fix', ' ', '\n', '"', '<b>', '雪', '`', '.')).map((parts) => parts.join(''));
  const notes = fc.array(text.map(note), { maxLength: 3 });
  const property = fc.property(text, notes, notes, fc.constantFrom('', '\n', '\n\n'), (words, before, after, gap) => {
    const expected = readHumanText({ role: 'user', content: words });
    const blocks = user(...before, `${words}\n`, ...after);
    expect(readHumanText(blocks)).toBe(expected);
    expect(readHumanText({ role: 'user', content: blocks.content.map((block) => block.text).join(gap) })).toBe(
      expected,
    );
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test('a flood of unclosed tags is kept as typed', () => {
  const flood = '<system-reminder>\n'.repeat(100_000).trim();
  expect(readHumanText(user(flood)) === flood).toBe(true);
});
