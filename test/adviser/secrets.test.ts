import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { plan } from '../../src/adviser/plan/plan.ts';
import { review } from '../../src/adviser/review/review.ts';
import { startAdviser } from '../support/adviser.ts';
import { startAnthropic } from '../support/simulators.ts';
import { PLAN, SHIP } from './plan-answers.ts';

const settingsWith = (password) => `production:\n  username: app\n  password: ${password}\n  pool: 5\n`;
const CODE = 'interface Login {\n  password: string\n}\ntoken = next()\npassword = given\nask({ max_tokens: 100 })\n';

test('a plan, a review and the file tools send no password, and send code as it is', async () => {
  const files = { 'config/database.yml': settingsWith('hiddenbefore') };
  const { claude, openContext, write } = await startAdviser({ files });
  const at = await openContext();
  claude.next(PLAN);
  await plan(at, { tasks: ['Make `make test DB_PASS=hiddentask` pass'], files: ['config/database.yml'] });

  write('config/database.yml', settingsWith('hiddenafter'));
  write('new.ini', 'password = hiddennew\n');
  write('login.ts', CODE);
  const calls = [
    { name: 'read', input: { path: 'config/database.yml' } },
    { name: 'search', input: { text: 'password' } },
  ];
  claude.next({ calls }, SHIP);
  await review(at, {});

  const sent = JSON.stringify(claude.calls.map(({ body }) => body));
  expect(sent).not.toMatch(/hidden(before|after|new|task)/);
  expect(sent).toContain('-  password: [password removed]\\n+  password: [password removed]');
  expect(sent).toContain('3:   password: [password removed]');
  expect(sent).toContain('config/database.yml:3:');
  for (const line of CODE.split('\n')) expect(sent).toContain(`+${line}`);
});

test.each([{ apiKeyFile: '../REPO/mine' }, { apiKeyCommand: 'cat ../REPO/mine' }])(
  'a review sends no copy of a key from %j',
  async (source) => {
    const key = 'a-key-with-no-known-prefix';
    const { claude, openContext, write, home, repo } = await startAdviser();
    const host = await startAnthropic({ apiKey: key, respond: () => SHIP });
    onTestFinished(host.close);
    const settings = { providers: { anthropic: source } };
    writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify(settings).replace('REPO', basename(repo)));
    write('mine', key);
    write('notes.txt', `Try it with ${key}\n`);
    await review(await openContext({ env: { TIERGATE_ANTHROPIC_BASE_URL: host.url } }), {});
    expect(host.calls[0].text).toContain('Try it with [key removed]');
    expect([host.calls[0].text.includes(key), claude.calls]).toEqual([false, []]);
  },
);
