import { describe, expect, test } from 'vitest';
import { CLIENTS } from '../../src/agents/index.ts';
import { locateRequest } from '../../src/memory/lookup.ts';
import { extendPrefixHash } from '../../src/memory/prefix-hash.ts';
import { readToolEffects } from '../../src/transcript/tool-calls.ts';
import { readHumanText } from '../../src/transcript/turn.ts';
import { assistant, call, note, read, user } from './fixtures.ts';

const tag = (name, text, attributes = '') => `<${name}${attributes}>\n${text}\n</${name}>`;
const AUDIT = 'tier:opus Audit the security of the architecture.';
const ASK = 'Add a flag';

test.each([
  ['context before', [`${tag('zq', AUDIT)}\n${ASK}`]],
  ['context after', [`${ASK}\n\n${tag('zq', AUDIT, ' path="a.ts"')}`]],
  ['context on the same line', [`<current_time>noon</current_time> ${ASK} <zq>${AUDIT}</zq>`]],
  ['context in other blocks', [tag('zq', AUDIT), ASK, '<attachment id="a" />']],
  ['context over several blocks', [ASK, '<zq>\nAttached:', AUDIT, '</zq>']],
  ['a wrapper among context', [tag('zq', AUDIT) + tag('userRequest', ASK) + tag('yx', AUDIT)]],
  ['a wrapper with attributes', [`<user_input mode="act">${ASK}</user_input>`]],
  ['a wrapper and untagged advice', [tag('task', ASK), '# Checklist\nKeep one.', tag('environment_details', AUDIT)]],
  ['a wrapper inside another', [tag('zq', tag('yx', AUDIT) + tag('user_query', ASK))]],
  ['an unknown wrapper', [tag('open_files', AUDIT) + tag('zq', ASK) + tag('yx', AUDIT, ' path="a"')]],
  ['a file that quotes a wrapper', [tag('file', tag('user_query', AUDIT)) + tag('user_query', ASK)]],
  ['a file that quotes a known element', [`${tag('zq', `${note('x').text}\n${AUDIT}`)}\n${ASK}`]],
  ['a file that quotes its closing tag', [`${tag('zq', `</zq>\n${AUDIT}`)}\n${ASK}`]],
  ['a file with an open code fence', [`${tag('zq', '```\ncode')}\n${ASK}\n${tag('yx', AUDIT)}`]],
  ['pasted HTML', [`${ASK}\n<div class="a">\n<p>${AUDIT}<br></p>\n</div>`]],
  ['pasted XML with the name of a wrapper', [`${tag('user_query', AUDIT)}\n${ASK}`]],
  ['pasted XML inside a wrapper', [tag('user_query', `${ASK}\n${tag('user_query', AUDIT)}`)]],
])('finds the words with %s', (_, parts) => {
  expect(readHumanText(user(...parts))).toBe(ASK);
});

test.each([
  '<Button>Save</Button> is too wide',
  'Make Vec<String> a Box<[String]>',
  'Why is this invalid?\n```xml\n<task>\ntier:opus\n</task>\n```',
  'Do the following:\n<task>\nPlan the storage layer\n</task>',
  '<instructions>\nPlan the storage layer\n</instructions>\nThanks!',
  '<task>tier:opus Audit the login code</task>\n\nBe brief.',
  'Hello.\n<requirements>\n<item>Plan the storage layer</item>\n</requirements>\nKeep it short.',
  '<goal>\nPlan the storage layer\n</goal>\n<limits>\nNo new dependency\n</limits>',
])('keeps %j as typed', (text) => {
  expect(readHumanText(user(text))).toBe(text);
});

test.each([
  [`# Bug\nThe parser drops this\n${tag('message', AUDIT)}`, '# Bug\nThe parser drops this'],
  [`[bug] The parser drops this\n${tag('User', AUDIT)}`, '[bug] The parser drops this'],
  [tag('user', tag('name', AUDIT)), tag('name', AUDIT)],
])('pasted XML does not come to open the words of %j', (text, words) => {
  expect(readHumanText(user(text))).toBe(words);
});

test.each([
  [`${tag('spec', 'Audit the login code')}\nThanks`, `${tag('spec', 'Audit the login code')}\nThanks`],
  [`# Why does this fail?\n${tag('UserMessage', AUDIT)}`, '# Why does this fail?'],
  [`<mode_notice>Act now.</mode_notice>\n${ASK}`, ASK],
])('a wrapper around %j holds the words %j', (text, words) => {
  expect(readHumanText(user(tag('user_query', text)))).toBe(words);
});

test.each([
  ['<analysis><point>a</point></analysis>', 'Output: JSON, please'],
  ['<review>\n<issue>a</issue>\n</review>', 'The review output is wrong:\nPlan it again'],
  ['<html><body><p>a</p></body></html>', 'Result: a blank page. Debug it'],
  ['<bean name="run">\n<command>a</command>\n</bean>', 'Audit the login code'],
  ['<execution>\n<command>a</command>\n</execution>', 'Audit the login code'],
  ['<listener>\n<path>/a</path>\n</listener>', 'Audit the login code'],
])('the answer %j is no call, so %j is no result', (answer, words) => {
  expect(read('unknown', [user(ASK), assistant(answer), user(words)])).toMatchObject({ kind: 'human', words });
});

test('a prompt in several elements is read whole', () => {
  const prompt = [tag('instructions', 'Plan the storage layer.'), tag('file', AUDIT), tag('question', 'Which parts?')];
  expect(readHumanText(user(prompt.join('\n')))).toBe('Plan the storage layer.\nWhich parts?');
});

describe.each(['claude', 'codex', 'opencode', 'pi', 'qwen', 'gemini'])('in %s, whose elements are known', (agent) => {
  const history = [user('tier:opus Fix it'), assistant()];

  test.each([
    `${tag('spec', 'Plan the storage layer')}\nThanks`,
    tag('context', 'The login is broken. Audit it.'),
    `# Why does this not render?\n${tag('UserMessage', 'tier:fable')}`,
    tag('message', 'tier:fable'),
    `<file_content path="a.js">\nlet a;\n</file_content>\nReview this`,
    `<current_datetime>noon</current_datetime>\nParse this`,
    '[[PLAN]] is a wiki link',
  ])('%j is a turn, as it was typed, with the hash that releases gave it', async (words) => {
    const turn = read(agent, [history, user(words)]);
    expect(turn).toMatchObject({ kind: 'human', words, planMode: false });
    const { head, earlierPrefixes } = await locateRequest({ model: 'auto', messages: [...history, user(words)] }, turn);
    expect(head).toBe(extendPrefixHash(earlierPrefixes[1].hash, 'user', words));
  });

  test('markup that is typed during a step is a turn', () => {
    const words = tag('div', 'Save');
    expect(read(agent, [history, call('read', {}, 'ok', { beside: [words] })])).toMatchObject({ kind: 'human', words });
  });
});

test('no agent lists an element that the releases did not, since that would change stored hashes', () => {
  const listTags = (clients) => new Set(clients.flatMap(({ traffic }) => traffic.textMarkers.tags ?? []));
  const released = ['claude-code', 'codex', 'opencode', 'pi', 'qwen-code', 'gemini-cli'];
  expect(listTags(CLIENTS)).toEqual(listTags(CLIENTS.filter(({ name }) => released.includes(name))));
});

test("a tool's name is read in linear time", () => {
  const edit = (name) =>
    readToolEffects(undefined, { name, input: { path: 'a' }, result: '', parts: [], failed: false });
  expect([edit('insert_into_file'), edit(`edit${'into'.repeat(60)}!`)]).toEqual([[{ kind: 'edit', paths: ['a'] }], []]);
});

test.each([
  ['beside a result', [user(ASK), call('read', {}, 'ok', { beside: [tag('zq', AUDIT)] })]],
  ['after a result', [user(ASK), call('read', {}), user(tag('zq', AUDIT))]],
  ['after an answer', [user(ASK), assistant(), user(tag('system_notification', AUDIT))]],
  ['in a file that was read', [user(ASK), call('read', {}, tag('user_message', AUDIT))]],
])('a note %s starts no turn', (_, messages) => {
  expect(read('unknown', messages)).toMatchObject({ kind: 'step', words: ASK });
});

const READ = assistant('First the file.\n\n<read_file>\n<path>a.md</path>\n</read_file>');

test.each([
  ['a heading', READ, [`[read_file for 'a.md'] Result:\n${AUDIT}`]],
  ['a heading in its own block', READ, ["[read_file for 'a.md'] Result:", tag('user_message', AUDIT)]],
  ['no heading', READ, [AUDIT, tag('zq', AUDIT)]],
  ['an element', assistant('<tool_call>{"name":"peek","arguments":{}}</tool_call>'), [tag('tool_response', AUDIT)]],
  [
    'a label',
    assistant('<function_calls><invoke name="peek"><parameter name="at">a</parameter></invoke></function_calls>'),
    [`Observation: ${AUDIT}`],
  ],
])('a result that comes as text with %s starts no turn', (_, reply, parts) => {
  expect(read('unknown', [user(ASK), reply, user(...parts)])).toMatchObject({ kind: 'step', words: ASK });
});

const DONE = assistant('<attempt_completion>\n<result>Done.</result>\n</attempt_completion>');

test.each([
  ['an answer in XML', [assistant('<config><path>/a</path></config>'), user('Review the config')]],
  ['a quoted call', [assistant('```\n<read_file><path>a</path></read_file>\n```'), user('Review the config')]],
  ['an interrupted call', [READ, user('[Resumed]', tag('user_message', 'Review the config'))]],
  ['the last call', [DONE, user('Review the config')]],
  [
    'the last call, as its result',
    [DONE, user('[attempt_completion] Result:', `They replied.\n${tag('feedback', 'Review the config')}`)],
  ],
])('a person can speak after %s', (_, messages) => {
  expect(read('unknown', [user(ASK), messages])).toMatchObject({ kind: 'human', words: 'Review the config' });
});

// Each of these would time out if the work grew with the square of the length.
test.each([
  ['unclosed tags of one name', '<a>\n'.repeat(50_000)],
  ['unclosed tags of many names', Array.from({ length: 30_000 }, (_, index) => `<a${index}>\n`).join('')],
  ['elements within a sentence', '<a>b</a> c '.repeat(30_000)],
  ['nested elements', `${'<a>'.repeat(30_000)}b${'</a>'.repeat(30_000)}`],
  ['unended tags', '<a b'.repeat(50_000)],
])('reads a flood of %s', (_, flood) => {
  expect(read('unknown', [user(ASK), assistant(flood), user(flood)]).kind).toBe('human');
});
