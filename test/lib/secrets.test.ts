import { describe, expect, test } from 'vitest';
import { scrubCommand, scrubCommandLine } from '../../src/lib/secrets/commands.ts';
import { createKeyRemover, createScrubber, listEnvironmentSecrets } from '../../src/lib/secrets/scrub.ts';
import { ORDINARY, WITH_PASSWORD } from './secret-cases.ts';

const scrub = createScrubber();
const PASSWORDS = [`hunter${2}x`, `sword${'fish'}`, `Zq8!v#Lm-${'4w@Tk'}`];

function asDiff(path, text, sign) {
  return `Review this.\n--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n${sign}${text.replaceAll('\n', `\n${sign}`)}\n`;
}

describe.each([
  ['a file', (path, text) => [text, path]],
  ['added lines', (path, text) => [asDiff(path, text, '+')]],
  ['removed lines', (path, text) => [asDiff(path, text, '-')]],
  ['unchanged lines', (path, text) => [asDiff(path, text, ' ')]],
])('in %s', (_, present) => {
  test('every password is removed whole, and no line moves', () => {
    for (const [path, template] of WITH_PASSWORD) {
      for (const password of PASSWORDS) {
        const [text, name] = present(path, template.replace('§', password));
        const clean = scrub(text, name);
        expect(clean).not.toContain(password.slice(0, 6));
        expect(clean).not.toContain(password.slice(-3));
        expect(clean.split('\n')).toHaveLength(text.split('\n').length);
        expect(scrub(clean, name)).toBe(clean);
      }
    }
  });

  test('ordinary code is unchanged', () => {
    for (const [path, code] of ORDINARY) {
      const [text, name] = present(path, code);
      expect(scrub(text, name)).toBe(text);
    }
  });
});

test('in text of no known kind, code is unchanged and a password with a digit is removed', () => {
  for (const [, code] of ORDINARY) expect(scrub(code)).toBe(code);
  // Only a YAML file's name shows that the lines after these belong to the value.
  const templates = WITH_PASSWORD.map(([, template]) => template).filter((text) => !/("|- )first\n/.test(text));
  for (const template of templates) expect(scrub(template.replace('§', PASSWORDS[0]))).not.toContain('hunter');
});

test.each(['ghp_', 'sk-ant-api03-', 'sk-proj-', 'sk_live_', 'glpat-', 'xoxb-', 'hf_', 'npm_', 'tiergate-key-'])(
  'a token that starts with %s is removed wherever it stands',
  (prefix) => expect(scrub(`use(${prefix}${'a1B2'.repeat(10)})`, 'a.ts')).toBe('use([key removed])'),
);

test('a command line loses all that a shell script does', () => {
  for (const [, template] of WITH_PASSWORD) {
    const line = template.replace('§', PASSWORDS[1]);
    expect(scrubCommandLine(line)).toBe(createScrubber([], '***')(line, 'run.sh'));
  }
});

test('a value with spaces, or one that goes on in the next line, is removed to its end', () => {
  const clean = 'a.password=[password removed]\nb.password=[password removed]\n [password removed]\nc=1';
  expect(scrub('a.password=two words\nb.password=one\\\n more\nc=1', 'app.properties')).toBe(clean);
});

test('the body of a private key is removed', () => {
  const [begin, end] = ['BEGIN', 'END'].map((word) => `-----${word} PRIVATE ${'KEY'}-----`);
  const line = 'Ab1/'.repeat(16);
  expect(scrub([begin, line, line, end].join('\n'))).toBe([begin, '[key removed]', '[key removed]', end].join('\n'));
});

test('known keys are removed in each spelling, the longest first', () => {
  const remove = createKeyRemover(['abc/def', 'abc/def+ghi', undefined, 'no']);
  expect(remove('no abc/def+ghi abc%2Fdef abc\\/def')).toBe('no [key removed] [key removed] [key removed]');
});

test("variables with a secret's name give their values", () => {
  const env = { DB_PASS: 'long-enough', PWD: '/home/dev/app', GITHUB_TOKEN: 'short', PATH: '/usr/local/bin' };
  expect(listEnvironmentSecrets(env)).toEqual(['long-enough']);
});

test.each([
  ['make test DB_PASS=§', 'make test DB_PASS=***'],
  ['make test DB_PW=a&§', 'make test DB_PW=***'],
  ['make test PGPASSWORD=§ V=1', 'make test PGPASSWORD=*** V=1'],
  ['npm test -- --db-pass=§', 'npm test -- --db-pass=***'],
  ['./smoke --password -§', './smoke --password ***'],
  ['ssh db mysql -p§', 'ssh db mysql -p***'],
  ['curl -sume:§ localhost', 'curl -sume:*** localhost'],
  ['curl --user=me:§ localhost', 'curl --user=me:*** localhost'],
  ['./smoke -uroot -p§', './smoke -uroot -p***'],
  ['make test -p§1', 'make test -p***'],
  ['make test APPPASS=§', 'make test APPPASS=***'],
  ['go test -parallel 4', 'go test -parallel 4'],
  ['cargo test -pcore', 'cargo test -pcore'],
])('the command %s is stored as %s', (command, stored) => {
  expect(scrubCommand(command.replace('§', PASSWORDS[1]).split(' '))).toBe(stored);
});
