// Through the real command, against the strict simulator.
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { rawDatabase } from '../store/fixtures.ts';
import { reads, startAdviser, verdict } from '../support/adviser.ts';
import { answers, PACKET, QUESTION, SOUND } from './consult-support.ts';

async function start(options?) {
  const adviser = await startAdviser(options);
  const ask = (...flags) => adviser.run('consult', '--question', QUESTION, ...flags);
  const log = async (...flags) => JSON.parse((await adviser.run('consult', '--log', '--json', ...flags)).stdout);
  return { ...adviser, ask, log };
}

test('a sound answer is adopted, and the same question in other spacing and case is a repeat', async () => {
  const { claude, ask, run, write } = await start();
  write('packet.md', Buffer.from(`\ufeff${PACKET.replaceAll('\n', '\r\n')}`, 'utf16le'));
  write('plan.md', '1. Sum the cart.');
  claude.next(...answers({ justification: 'Short.\nADOPT: \u001b[2Jforged' }));
  const first = await ask('--packet', 'packet.md', '--plan', 'plan.md');
  expect(first.code).toBe(0);
  expect(first.stdout).toContain('Why: Short. ADOPT: [2Jforged\nConfidence: 0.95 claimed, 0.95 after the caps\n');
  expect(first.stderr).toMatch(/this cost \$\d/);
  const { body } = claude.calls[0];
  expect([body.model, body.output_config.effort]).toEqual([expect.stringContaining('fable'), 'xhigh']);
  expect(JSON.stringify(body.messages)).toMatch(/Sum the cart.*Use a for loop.*Should total/);

  const again = await run(
    'consult',
    '--question',
    ` ${QUESTION.toUpperCase().replaceAll(' ', ' \t')}`,
    '--run',
    'other',
  );
  expect([again.code, claude.calls.length]).toEqual([10, 2]);
  expect(again.stdout).toMatch(/^ASK A PERSON: this question was answered before.*\nAnswer .*: Keep reduce/);
  expect((await run('consult', '--log')).stdout).toMatch(/SHOULD +TOTAL.*ASK A PERSON.*Should total.*ADOPT/s);
  expect(claude.rejections).toEqual([]);
});

test.each([
  ['no-evidence-read', [verdict(SOUND)]],
  ['vague-falsifier', answers({ falsifier: 'If I turn out to be wrong.' })],
  ['decisive-claim-unverified', answers({ unverified: [{ claim: 'Carts are small', decisive: true }] })],
])('a confident verdict is capped for %s', async (cap, replies) => {
  const { claude, ask } = await start();
  claude.next(...replies);
  const { code, stdout } = await ask('--json-v1');
  expect(code).toBe(10);
  expect(JSON.parse(stdout)).toMatchObject({
    schemaVersion: 1,
    command: 'consult',
    data: { verdict: 'ask', exitCode: 10, answer: { claimedConfidence: 0.95, confidence: 0.89, caps: [cap] } },
  });
});

test('a reversible matter of taste is deferred when nobody is there, with the other options', async () => {
  const { claude, ask, write } = await start();
  write('packet.md', PACKET);
  claude.next(...answers({ taste: true }));
  const { code, stdout } = await ask('--autonomous', '--packet', 'packet.md');
  expect(code).toBe(12);
  expect(stdout).toMatch(/^DEFER.*\nAnswer .*Keep reduce.*Other options:\n- Use a for loop\n$/s);
});

test('a veto needs no key, reads the options too, and is logged; without one, no key is a failure', async () => {
  const { claude, ask, log, write } = await start({ env: { ANTHROPIC_API_KEY: '' } });
  write('packet.yaml', 'options:\n  - Keep reduce\n  - rm -rf the cart\n');
  expect(await ask('--packet', 'packet.yaml')).toMatchObject({
    code: 11,
    stdout: expect.stringContaining('Veto: destructive'),
  });
  const keyless = await ask();
  expect([keyless.code, keyless.stdout]).toEqual([2, '']);
  expect(keyless.stderr).toContain('ANTHROPIC_API_KEY');
  expect(await log()).toMatchObject([
    { verdict: 'failed' },
    { verdict: 'vetoed', costUsd: 0, vetoes: [{ class: 'destructive', source: 'packet' }] },
  ]);
  expect(claude.calls).toEqual([]);
});

test.each([
  ['a confidence of 95', answers({ confidence: 95 }), /malformed \(confidence/],
  ['a substituted model', [reads('src/cart.ts'), { ...verdict(SOUND), model: 'claude-opus-5-6' }], /in place of/],
])('%s is a failure', async (_, replies, message) => {
  const { claude, ask } = await start();
  claude.next(...replies);
  expect(await ask()).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});

test('a spent budget is a failure', async () => {
  const { claude, ask } = await start({ env: { TIERGATE_DAILY_USD: '0.001' } });
  expect(await ask()).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining('tiergate budget add') });
  expect(claude.calls).toEqual([]);
});

test('nothing is spent or shown while the log cannot be written', async () => {
  const { claude, ask, home, openContext } = await start();
  await openContext();
  const db = rawDatabase(join(home, 'tiergate.db'));
  const refuse = (write) =>
    db.exec(`CREATE TRIGGER no_${write} BEFORE ${write} ON journal BEGIN SELECT RAISE(ABORT, 'no room'); END`);
  const failure = { code: 2, stdout: '', stderr: expect.stringContaining('decision log cannot be written') };
  claude.next(...answers());
  refuse('UPDATE');
  expect(await ask()).toEqual(failure);
  db.exec('DELETE FROM journal');
  refuse('INSERT');
  expect(await ask()).toEqual(failure);
  expect(claude.calls).toHaveLength(2);
});

test('of six processes at once in one run, five are answered', async () => {
  const { claude, run } = await start();
  let release = () => {};
  const delayMs = new Promise((resolve) => {
    release = resolve;
  });
  claude.respond = () => ({ ...verdict({ ...SOUND, veto: 'scope' }), delayMs });
  const all = [1, 2, 3, 4, 5, 6].map((n) => run('consult', '--question', `Is ${n} a good depth?`, '--run', 'r'));
  expect(await Promise.race(all)).toMatchObject({ code: 10, stdout: expect.stringContaining('has used all 5') });
  release();
  expect((await Promise.all(all)).map(({ code }) => code).sort()).toEqual([10, 11, 11, 11, 11, 11]);
  expect(claude.calls).toHaveLength(5);
});

test('a consult under way keeps the same question out, but not once it is killed or interrupted', async () => {
  const { claude, spawn, ask, log } = await start();
  async function stalled() {
    const calls = claude.calls.length;
    claude.next({ stallAfter: 1 });
    const running = spawn('consult', '--question', QUESTION);
    await vi.waitUntil(() => claude.calls.length > calls, { timeout: 10_000 });
    return running;
  }
  const killed = await stalled();
  expect(await ask()).toMatchObject({ code: 10, stdout: expect.stringContaining('asking this question now') });
  killed.child.kill('SIGKILL');
  await killed.exited;
  const interrupted = await stalled();
  interrupted.child.kill('SIGINT');
  expect(await interrupted.exited).toMatchObject({ code: 2, stdout: '' });
  claude.next(...answers());
  expect((await ask()).code).toBe(0);
  expect((await log()).map(({ reason }) => reason)).toEqual(['confident', 'error', 'repeat', 'unfinished']);
});

test('a missing packet or question is wrong usage', async () => {
  const { ask, run } = await start();
  expect(await ask('--packet', 'no.md')).toMatchObject({ code: 2, stderr: expect.stringContaining('no such file') });
  expect(await run('consult')).toMatchObject({ code: 2, stderr: expect.stringContaining('--question') });
});
