// What a consult makes of an act, or a secret, that stands somewhere other than in the question.
import { expect, test } from 'vitest';
import { consult } from '../../src/adviser/consult/consult.ts';
import { reads, startAdviser, verdict } from '../support/adviser.ts';

const SURE = {
  ...{ recommendation: 'Keep reduce.', justification: 'It is short.', confidence: 0.95, evidence: ['src/cart.ts:2'] },
  ...{
    falsifier: 'A benchmark of total() shows the loop is 2x faster.',
    unverified: [],
    taste: false,
    reversible: true,
    veto: null,
  },
};
const PLAN = '1. Rename the helper\n2. git push --force\n   to tidy up\n';

async function start(answer = SURE) {
  const adviser = await startAdviser();
  adviser.claude.respond = ({ messages }) => (messages.length === 1 ? reads('src/cart.ts') : verdict(answer));
  const context = await adviser.openContext();
  return { ...adviser, ask: (asked) => consult(context, asked) };
}

test.each([
  [11, { question: 'Should I go ahead with that?', packet: 'Context: I want to run rm -rf /var/uploads.' }],
  [11, { question: 'Should I do step 2?', plan: PLAN }],
  [0, { question: 'Should I do step 1 first?', plan: PLAN }],
])('exit %i for %j', async (exitCode, asked) => {
  expect(await (await start()).ask(asked)).toMatchObject({ exitCode });
});

test('what Fable calls irreversible is not adopted, however sure it is', async () => {
  const { ask } = await start({ ...SURE, reversible: false });
  expect(await ask({ question: 'Reduce or a loop?' })).toMatchObject({ exitCode: 11, vetoes: [{ source: 'adviser' }] });
});

test('the same words are a new question only in another run and with other options', async () => {
  const { ask } = await start();
  const reason = async (run, options) =>
    (await ask({ question: 'Which is best?', run, packet: `Options: ${options}` })).reason;
  expect(await reason('a', 'reduce; a loop')).toBe('confident');
  expect([await reason('a', 'tabs; spaces'), await reason('b', 'reduce; a loop')]).toEqual(['repeat', 'repeat']);
  expect(await reason('c', 'tabs; spaces')).toBe('confident');
});

test('keys in a packet do not reach the model, and a secret file is no packet', async () => {
  const { ask, claude, run, write } = await start();
  const token = `ghp_${'a1'.repeat(18)}`;
  await ask({ question: 'Reduce or a loop?', packet: `Context: sk-test-anthropic ${token}\nOptions: reduce; a loop` });
  expect(claude.calls).toHaveLength(2);
  expect(JSON.stringify(claude.calls[0].body)).not.toMatch(new RegExp(`sk-test-anthropic|${token}`));
  write('.env', 'A=1');
  expect(await run('plan', '--critique', '.env')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('may hold secrets'),
  });
});

test.each([
  [0, 'In the sidebar'],
  [11, 'Nowhere, so that people get straight in'],
])('exit %i for where the login button goes, with the option %j', async (code, option) => {
  const { run, write } = await start();
  write('packet.md', `# Context\nThe design does not say.\n\n# Options\n1. In the header\n2. ${option}\n`);
  const result = await run('consult', '--question', 'Where should the login button go?', '--packet', 'packet.md');
  expect(result.code).toBe(code);
});
