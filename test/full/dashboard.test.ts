// The dashboard in real Chromium, in front of the real proxy. A page's clock is moved by hand instead of waited for.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { formatUsd } from '../../src/dashboard/page/format.ts';
import { recordWork } from '../../src/evidence/journal.ts';
import { addKey, caller, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { launchChromium, PATIENT, visitPage } from '../dashboard/browser.ts';
import { agentIn, fillLoop, planAndBuild, startProxyOn, withStore } from '../dashboard/traffic.ts';
import { attempt, record } from '../store/fixtures.ts';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { OPUS, SONNET, startProxy } from '../support/proxy.ts';
import { ENGINES } from '../support/stores.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

const visit = (url, options?) => visitPage(browser, url, options);

test.for(ENGINES)(
  'it explains each turn, and shows the caps, the chart, the evidence, the loop and a tried route (%s)',
  async (engine) => {
    const proxy = await startProxyOn(engine, { settings: { budgets: { dailyUsd: 20, tierDailyUsd: { fable: 5 } } } });
    await planAndBuild(proxy);
    await fillLoop(proxy, '/srv/app', { item: 'Fix the flaky test', skill: 'fix', goal: 'green' });
    const { totalUsd, byTier } = await proxy.get('/tiergate/cost');
    const logged = proxy.logged.length;
    const { page, read, shows, barriers, asked, faults } = await visit(proxy.url);

    await shows('#conversation', 'Turn 3');
    expect(await read('.turn:nth-child(1)')).toMatch(
      /3 requests.*Your message fable.*decision Planning.*"plan" suggests plan.*plan Decide, and cut.*Tool step × 2 fable plan contract \d+% cached/,
    );
    expect(await read('.turn:nth-child(2)')).toMatch(
      /5 requests work verified.*handover.*plan was accepted.*Tool step × 4 sonnet/,
    );
    expect(await read('.turn:nth-child(3)')).toMatch(
      new RegExp(`fallback.*is the fallback for.*${OPUS}.*refused: cyber.*${SONNET}`),
    );
    await shows('#conversation > header .cost', formatUsd(totalUsd));
    await shows('#today', `Daily cap ${formatUsd(totalUsd)} of $20.00`);
    await shows('#today', `Daily cap on fable ${formatUsd(byTier.fable.usd)} of $5.00`);
    await page.getByRole('button', { name: '7 days' }).click();
    await shows('.legend', `fable ${formatUsd(byTier.fable.usd)}`);
    const hasFableBar = (canvas) =>
      new Uint32Array(canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer).includes(
        0xffe65782,
      );
    await expect.poll(() => page.locator('canvas').evaluate(hasFableBar), PATIENT).toBe(true);
    expect(await read('#workspaces')).toMatch(/app verified.*calc\.js.*npm test.*Next move/);
    expect(await read('#loops')).toMatch(/1 waiting.*Fix the flaky test.*11 of 12 runs.*green satisfied/);

    await page.fill('#prompt', 'Review this diff');
    await page.keyboard.press('Enter');
    await shows('#try', 'Goes to fable');
    expect(await barriers()).toEqual([]);
    await page.getByRole('button', { name: 'Dark theme' }).click();
    await page.reload();
    await shows('#conversation', 'Turn 3');
    expect([await page.getAttribute('html', 'data-theme'), await barriers()]).toEqual(['dark', []]);
    expect([faults, asked.filter((url) => !url.startsWith(proxy.url)), proxy.logged.slice(logged)]).toEqual([
      [],
      [],
      [],
    ]);
  },
);

test.for(ENGINES)('it keeps what a subscription covered apart from what was billed (%s)', async (engine) => {
  const proxy = await startProxyOn(engine);
  await withStore(proxy, async (store) => {
    await store.saveRequest(record({ turn: 'human', attempts: [attempt(2)] }));
    await store.saveRequest(record({ turn: 'human', subscription: true, pinnedBy: 'client', attempts: [attempt(30)] }));
  });
  const { read, shows, barriers, faults } = await visit(proxy.url);
  await shows('#today', 'Spent $2.00 Not billed $30.00');
  await shows('main', 'To have them routed, enter /model default in Claude Code.');
  await shows('.legend', 'fable $2.00 fable $30.00 not billed');
  await shows('#conversation > header', '$2.00 and $30.00 not billed');
  expect(await read('#requests')).toMatch(/\$30\.0000 not billed.*\$2\.0000(?! not billed)/);
  expect([await barriers(), faults]).toEqual([[], []]);
});

test('with no traffic it shows how to connect, and serve shows what tiergate run did', async () => {
  const home = scratchHome();
  const { url, output } = await serveCli({ home });
  const { read, shows, barriers, overflow } = await visit(url, { viewport: { width: 375, height: 700 } });
  await shows('main', `ANTHROPIC_BASE_URL=${url} ANTHROPIC_AUTH_TOKEN=unused claude --model auto`);
  expect(output.stdout).toMatch(new RegExp(`dashboard +${url}/\n`));
  expect(await read('.notice')).toMatch(/Preview mode.*ANTHROPIC_API_KEY/);
  expect([await barriers(), await overflow()]).toEqual([[], 0]);

  const script = `fetch(process.env.OPENAI_BASE_URL + '/chat/completions', {
    method: 'POST',
    headers: { authorization: 'Bearer ' + process.env.OPENAI_API_KEY },
    body: JSON.stringify({ model: 'auto', messages: [{ role: 'user', content: 'Plan the migration' }] }),
  })`;
  await runCli(['run', '--', process.execPath, '-e', script], { home });
  await shows('#conversation', 'Your message fable preview');
  expect(await read('main')).not.toContain('No request has come');
});

test("it points out a pin by model name, but not a person's own", async () => {
  const proxy = await startProxy();
  await agent(proxy).say('tier:opus Fix the bug');
  const { read, shows } = await visit(proxy.url);
  await shows('#conversation', 'pinned');
  expect(await read('.notice')).toBe('');
  await agent(proxy, { model: OPUS }).say('Fix the test');
  await shows('.notice', `1 of the latest 2 requests was not routed. The agent asked for ${OPUS} by name`);
});

test.for(ENGINES)(
  'it asks for the token, keeps it out of every address, and shows a key only its own (%s)',
  async (engine) => {
    const proxy = await startProxyOn(engine, { env: WITH_TOKEN });
    const key = await addKey(proxy, 'ci', { daily: 5e9 });
    await agentIn(proxy, '/srv/theirs', 'same', { headers: key.headers }).say('Fix the bug');
    await agentIn(proxy, '/srv/ours', 'same', { headers: caller(proxy, TOKEN).headers }).say('Plan the migration');
    const { page, read, shows, barriers, asked, faults } = await visit(proxy.url);
    async function signIn(secret) {
      await page.fill('#token', secret);
      await page.keyboard.press('Enter');
    }

    await signIn('wrong');
    await shows('#sign-in', 'wrong, or has been revoked');
    const count = asked.length;
    await page.clock.runFor(120_000);
    expect([await barriers(), asked.length]).toEqual([[], count]);

    await signIn(TOKEN);
    await shows('#conversation', 'decision');
    expect([await read('#requests'), await page.locator('.turn').count()]).toEqual([
      expect.stringMatching(/ours.*theirs/),
      1,
    ]);
    await page.getByLabel('Whose traffic').selectOption('ci');
    await shows('#today', "This key's daily cap");
    await page.getByRole('button', { name: 'Sign out' }).click();

    await signIn(key.secret);
    await shows('#requests', 'theirs');
    await page.reload();
    await shows('#conversation', 'Turn 1');
    expect(await read('body')).not.toMatch(/ours|decision|Queue/);
    await withStore(proxy, (store) => store.changeKey('ci', (stored) => ({ ...stored, revokedAt: 1 })));
    await shows('#sign-in', 'revoked');
    expect(await read('body')).not.toContain('theirs');
    expect([faults, asked.filter((url) => url.includes(TOKEN) || url.includes(key.secret))]).toEqual([[], []]);
  },
);

test.for(ENGINES)('hostile text stays text in every field, and breaks no layout (%s)', async (engine) => {
  const hostile = (field) => `${field}"'><img src=x onerror=alert(1)><style>*{color:red}<b>&amp;${'W'.repeat(60)}`;
  const skills = scratchHome();
  mkdirSync(join(skills, 'own'));
  const front = { name: 'constructor', description: hostile('description'), gates: [hostile('gate')] };
  writeFileSync(join(skills, 'own', 'SKILL.md'), `---\n${JSON.stringify(front)}\n---\nDo it well.\n`);
  const proxy = await startProxyOn(engine, { settings: { contracts: { dirs: [skills] } } });
  await agentIn(proxy, hostile('workspace'), hostile('conversation')).say(`skill:constructor ${hostile('prompt')}`);
  await withStore(proxy, async (store) => {
    const [record] = await store.requests({ limit: 1 });
    const texts = (...fields) => Object.fromEntries(fields.map((field) => [field, hostile(field)]));
    const attempt = { ...record.attempts[0], ...texts('model', 'error'), outcome: 'failed', notes: [hostile('note')] };
    const refused = { ...attempt, ...texts('refusalCategory'), outcome: 'refused' };
    const odd = { ...record, reasons: [hostile('reason')], attempts: [attempt, refused], pinnedBy: 'client' };
    await store.saveRequest({ ...odd, id: 'a', ...texts('agent', 'rule', 'skill') });
    await store.saveRequest({ ...odd, id: 'b', ...texts('agent', 'stage'), rule: '__proto__' });
    await recordWork(store, hostile('folder'), [
      { type: 'card', text: hostile('card'), at: Date.now() },
      { type: 'mutation', files: [hostile('file')], at: Date.now() },
      { type: 'evidence', ...texts('name', 'detail'), kind: 'test', result: 'fail', at: Date.now() },
    ]);
  });
  await fillLoop(proxy, hostile('loop'), { item: hostile('item'), skill: hostile('trusted'), goal: hostile('goal') });

  const { page, read, shows, overflow, faults } = await visit(proxy.url, { viewport: { width: 375, height: 700 } });
  await shows('#conversation', hostile('stage'));
  await page.fill('#prompt', hostile('tried'));
  await page.keyboard.press('Enter');
  await shows('#try', 'Goes to');
  const text = await read('body');
  const fields = `workspace conversation description gate model error note refusalCategory reason agent rule skill
    folder card file name detail loop item trusted goal`.split(/\s+/);
  expect(fields.filter((field) => !text.includes(hostile(field)))).toEqual([]);
  expect(text).not.toContain(hostile('prompt'));
  expect([await page.locator('main :is(img, style, b)').count(), await overflow()]).toEqual([0, 0]);
  await page.goto(`${proxy.url}/?${new URLSearchParams({ conversation: hostile('address') })}`);
  await shows('#conversation', `${hostile('address')} No request`);
  expect(faults).toEqual([]);
});

test('the keyboard reaches a request, and new traffic takes no focus, selection, scroll or typed text', async () => {
  const proxy = await startProxy();
  const client = await planAndBuild(proxy);
  const { page, read, shows } = await visit(proxy.url);
  await shows('#conversation', 'Turn 3');
  await page.fill('#prompt', 'half a thou');
  await page.getByRole('button', { name: 'Pause' }).focus();
  for (const key of ['Tab', 'End', 'ArrowUp', 'Enter']) await page.keyboard.press(key);
  await shows(':focus', 'Tool step × 2 fable');
  expect(await read('li.chosen')).toContain('The agent sent back the results of its tools');

  await page.locator('.requests a').last().focus();
  await page.evaluate(() => {
    getSelection().selectAllChildren(document.querySelector('.requests li:last-child .where'));
    document.querySelector('#conversation > .scroller').scrollTop = 120;
  });
  const state = () =>
    page.evaluate(() => [
      document.activeElement.href,
      Math.round(document.activeElement.getBoundingClientRect().top),
      String(getSelection()),
      document.querySelector('#conversation > .scroller').scrollTop,
      document.querySelectorAll('li.chosen details[open]').length,
      document.querySelector('#prompt').value,
    ]);
  await client.say('Fix the test');
  await withStore(proxy, async (store) => {
    const [record] = await store.requests({ limit: 1 });
    for (let n = 0; n < 20; n++) await store.saveRequest({ ...record, id: `first-${n}`, conversation: 'other' });
  });
  await shows('#conversation', 'Turn 4');
  await page.evaluate(() => document.activeElement.scrollIntoView({ block: 'nearest' }));
  const before = await state();
  expect(before).toEqual([
    expect.stringContaining('request='),
    expect.any(Number),
    'decision · app',
    120,
    1,
    'half a thou',
  ]);

  await withStore(proxy, async (store) => {
    const [record] = await store.requests({ limit: 1 });
    for (let n = 0; n < 30; n++) await store.saveRequest({ ...record, id: `more-${n}`, workspace: 'newcomer' });
  });
  await client.say('Fix the other test');
  await shows('#conversation', 'Turn 5');
  await shows('#requests', 'newcomer');
  expect(await state()).toEqual(before);
});

test('a long conversation loads in parts', async () => {
  const proxy = await startProxy();
  await agent(proxy).say('Fix the bug');
  await withStore(proxy, async (store) => {
    const [record] = await store.requests({ limit: 1 });
    for (let n = 0; n < 350; n++)
      await store.saveRequest({ ...record, id: `step-${n}`, turn: 'step', rule: 'tool-loop' });
  });
  const { page, shows } = await visit(proxy.url);
  await shows('#conversation', 'Tool step × 300');
  await page.getByRole('button', { name: 'Load earlier ones' }).click();
  await shows('#conversation', 'Turn 1');
  await shows('#conversation', 'Tool step × 350');
});

test('a conversation of many turns opens at its newest or at a linked one, with few stops for the Tab key', async () => {
  const proxy = await startProxy();
  await agentIn(proxy, '/srv/app', 'long').say('Fix the bug');
  await withStore(proxy, async (store) => {
    const [record] = await store.requests({ limit: 1 });
    for (let n = 2; n <= 400; n++) await store.saveRequest({ ...record, id: `turn-${n}`, reasons: [`number ${n}.`] });
  });
  const { page, read, shows, barriers } = await visit(proxy.url);
  const isInView = (selector) =>
    page.locator(selector).evaluate((element) => {
      const [{ top }, box] = [element, element.closest('.scroller')].map((each) => each.getBoundingClientRect());
      return top >= box.top - 1 && top < box.bottom;
    });
  await shows('.turn:last-child', 'Number 400.');
  expect([await isInView('.turn:last-child'), await page.locator('.turn').count()]).toEqual([true, 5]);
  await page.getByRole('button', { name: 'Show earlier ones' }).click();
  await shows('.turn:first-child', 'Number 386.');
  await page.getByRole('link', { name: 'Skip the turns' }).press('Enter');
  await page.keyboard.press('Tab');
  expect(await page.locator('#conversation :focus').count()).toBe(0);

  await page.goto(`${proxy.url}/?conversation=long&request=turn-20`);
  await shows('.runs > .chosen', 'turn-20');
  expect(await read('#conversation')).toMatch(/15 earlier turns folded.*Turn 16.*Turn 24.*376 later turns folded/);
  expect([await isInView('.runs > .chosen'), await barriers()]).toEqual([true, []]);
  await page.getByRole('button', { name: 'Show later ones' }).click();
  await shows('.turn:last-child', 'Turn 34');
  await page.locator('.requests a').first().click();
  await shows('.runs > .chosen', 'turn-400');

  await page.goto(`${proxy.url}/?conversation=long&request=gone`);
  await shows('#conversation', 'The linked request is not on record');
  expect(await isInView('.turn:last-child')).toBe(true);
});

test('it keeps retries in their turn, and says what failed, which cap stopped a request and what a reason chose', async () => {
  const proxy = await startProxy({ settings: { budgets: { dailyUsd: 1 } } });
  const client = agentIn(proxy, '/srv/app', 'troubled');
  const broke = { status: 400, error: 'Your credit balance is too low.' };
  proxy.claude.next(broke, broke, broke);
  await client.say('Fix the bug');
  for (let retry = 0; retry < 3; retry++) await client.send();
  // Another conversation spends the cap, since one this long would not move to Fable.
  proxy.claude.next({ usage: { input_tokens: 500_000, output_tokens: 10 } });
  await agentIn(proxy, '/srv/app', 'costly').say('Fix the test');
  await client.say('Plan the migration');
  const { read, shows } = await visit(proxy.url);
  await shows('#conversation', 'Turn 2');
  expect(await read('.turn:first-child')).toMatch(
    /4 requests.*suggests? debug This chose the contract, not the tier.*agent got the provider's full message.*out of credit.*Message resent × 2/,
  );
  const stopped = await read('.turn:last-child');
  expect(stopped).toMatch(/^Turn 2.*fable over budget.*Too little was left of the daily budget. No model was called/);
  expect(stopped).not.toMatch(/is the fallback for|the tier\./);
});

/** A reverse proxy that sends a Host of its own choice. */
async function frontOf({ url }, host) {
  const front = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, host } };
    const onward = request(url + incoming.url, options, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward).on('error', () => outgoing.destroy());
  }).listen(0, '127.0.0.1');
  await once(front, 'listening');
  onTestFinished(() => front.close().closeAllConnections());
  return `http://127.0.0.1:${front.address().port}`;
}

test('it works behind a reverse proxy that rewrites Host, and tries a prompt as the key that is viewed', async () => {
  const proxy = await startProxy({ env: { ...WITH_TOKEN, TIERGATE_TRUST_PROXY_TLS_TERMINATION: 'true' } });
  await addKey(proxy, 'ann', { tiers: ['sonnet'] });
  const { page, shows, faults } = await visit(await frontOf(proxy, 'tiergate:8080'));
  await page.fill('#token', TOKEN);
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Plan the move' }).click();
  await shows('#try', 'Goes to fable');
  await page.getByLabel('Whose traffic').selectOption('ann');
  await shows('#today', 'This key has no cap');
  await page.getByRole('button', { name: 'Plan the move' }).click();
  await shows('#try', 'Goes to sonnet');
  expect(faults).toEqual([]);
});

test('behind a reverse proxy that rewrites Host, with no token, it loads and says what to set', async () => {
  const { page, shows } = await visit(await frontOf(await startProxy(), '127.0.0.1:8080'));
  await page.getByRole('button', { name: 'Plan the move' }).click();
  await shows('#try', 'behind a reverse proxy, set TIERGATE_PROXY_AUTH_TOKEN');
});

test('it stops polling in a hidden tab, and keeps its figures while the server is away', async () => {
  const proxy = await startProxy();
  await agent(proxy).say('Fix the bug');
  const { page, read, shows, asked } = await visit(proxy.url);
  await shows('#conversation', 'Turn 1');
  await shows('.legend', 'sonnet');
  // Headless Chromium has no tab that is really hidden.
  const hide = (value) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, 'hidden', { value: hidden, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await hide(true);
  await agent(proxy).say('Plan the migration');
  const count = asked.length;
  await page.clock.runFor(300_000);
  expect([await read('#requests'), asked.length]).toEqual([expect.not.stringContaining('fable'), count]);
  await hide(false);
  await shows('#requests', 'fable');

  await page.route('**/tiergate/**', (route) => route.abort('connectionrefused'));
  await shows('[role=alert]', 'tiergate does not answer');
  expect(await read('#requests')).toContain('fable');
  await page.unrouteAll();
  await expect.poll(() => page.clock.runFor(5000).then(() => read('[role=alert]')), PATIENT).toBe('');
});
