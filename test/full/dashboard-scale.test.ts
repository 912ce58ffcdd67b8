// The dashboard in real Chromium with a team's traffic, on each engine of the store.
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { addKey, caller, TOKEN, WITH_TOKEN } from '../client-keys/support.ts';
import { launchChromium, PATIENT, visitPage } from '../dashboard/browser.ts';
import { agentIn, planAndBuild, saveRecords, startProxyOn, withStore } from '../dashboard/traffic.ts';
import { attempt, DAY, record } from '../store/fixtures.ts';
import { ENGINES } from '../support/stores.ts';
import { EDIT, PASSES, work } from '../support/work.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

describe.each(ENGINES)('on %s', (engine) => {
  test('an old conversation is found by paging, words or day, and its total covers every request', async () => {
    const proxy = await startProxyOn(engine, { settings: { budgets: { timezone: 'UTC' } } });
    const old = Date.now() - 6 * DAY;
    const long = { conversation: 'long', workspace: '/srv/ledger', turn: 'step', attempts: [attempt(0.004)] };
    await saveRecords(proxy, [
      ...Array.from({ length: 369 }, (_, n) => record({ ...long, at: old - n })),
      ...Array.from({ length: 60 }, (_, n) =>
        record({
          conversation: `short-${n % 12}`,
          at: Date.now() - 1000 * (n + 1),
          attempts: [attempt([0.5, 0.0123, 2][n % 3])],
        }),
      ),
    ]);
    const { page, read, shows, barriers, faults } = await visitPage(browser, proxy.url);
    const listed = () => page.locator('#conversations tbody th').allInnerTexts();
    await shows('#conversations', 'short-7');
    expect(await listed()).toEqual([0, 1, 2, 3, 4, 5, 6, 7].map((n) => `short-${n}`));
    expect(await read('#conversations .cost')).toMatch(/^\$2\.50 \$0\.06 \$10\.00 /);
    expect(await read('#requests .cost')).toMatch(/^\$0\.5000 \$0\.0123 \$2\.0000 /);
    await page.getByRole('button', { name: 'Older' }).click();
    await shows('#conversations', 'ledger · long');
    expect(await listed()).toEqual(['short-8', 'short-9', 'short-10', 'short-11', 'ledger · long']);
    await page.getByRole('button', { name: 'Newer' }).click();
    await shows('#conversations', 'short-0');

    await page.getByLabel('Search conversations').fill('nowhere');
    await shows('#conversations', 'No conversation matches');
    // On a large store, a search first comes back empty and says where to go on.
    const unfinished = { conversations: [], next: new Date(old + DAY).toISOString() };
    await page.route(/search=LEDGER$/, (route) => route.fulfill({ json: unfinished }));
    await page.getByLabel('Search conversations').fill('LEDGER');
    await expect.poll(listed, PATIENT).toEqual(['ledger · long']);
    await page.getByLabel('Search conversations').fill('');
    await shows('#conversations', 'short-0');
    await page.getByLabel('Last active by').fill(new Date(old).toISOString().slice(0, 10));
    await expect.poll(listed, PATIENT).toEqual(['ledger · long']);

    await page.getByRole('link', { name: 'ledger · long' }).click();
    await shows('#conversation', 'Tool step × 300');
    await shows('#conversation > header', '369 requests $1.48');
    expect([await barriers(), faults]).toEqual([[], []]);
  });

  test('outcomes are shown by tier, rule and week, with a suggested rule, and a key sees only its own', async () => {
    const proxy = await startProxyOn(engine, { env: WITH_TOKEN });
    const [ann, bob] = [await addKey(proxy, 'ann'), await addKey(proxy, 'bob')];
    for (let n = 0; n < 20; n++) {
      const client = agentIn(proxy, '/srv/app', `fix-${n}`, ann);
      await work(proxy.claude, client, 'Fix the failing invoice test', [EDIT, PASSES]);
      if (n < 11) await client.say('tier:opus That is still wrong');
    }
    await agentIn(proxy, '/srv/app', 'plan', bob).say('Plan the migration');
    async function signIn(secret) {
      const tab = await visitPage(browser, proxy.url, { viewport: { width: 390, height: 800 } });
      await tab.page.locator('input[type=password]').fill(secret);
      await tab.page.keyboard.press('Enter');
      return tab;
    }

    const { page, read, shows, barriers, overflow, faults } = await signIn(TOKEN);
    await shows('#outcomes', 'fable 1 - - 0 of 1');
    expect(await read('#outcomes')).toMatch(/sonnet 20 100% \(83-100\) \$0\.\d+ \(.*?\) 0% \(0-17\) 55% \(34-75\) 55%/);
    await shows('#outcomes .suggestion', 'You chose opus for 11 of 20 debug turns.');
    expect(await read('#outcomes .command code')).toBe(
      '- { name: debug-on-opus, when: { intent: debug }, tier: opus }',
    );
    await page.getByRole('button', { name: 'By rule' }).click();
    await shows('#outcomes tbody th', 'default pinned decision All');
    await page.getByRole('button', { name: 'By week' }).click();
    await shows('#outcomes thead', 'Week');
    expect([await barriers(), await overflow(), faults]).toEqual([[], 0, []]);

    const own = await signIn(bob.secret);
    await own.shows('#outcomes', 'All 1 ');
    expect(await own.read('#outcomes')).not.toMatch(/sonnet|opus/);
  });

  test('it says why a request was turned away, and that a cap far from spent is stopping requests', async () => {
    const proxy = await startProxyOn(engine, { settings: { budgets: { dailyUsd: 0.01 } } });
    const body = { model: 'auto', max_tokens: 10, messages: [{ role: 'user', content: 'Hello' }] };
    const headers = { authorization: 'Bearer sk-ant-oat01-made-up', 'anthropic-beta': 'oauth-2025-04-20' };
    expect((await proxy.post('/v1/messages', body, { headers })).status).toBe(402);
    const { page, read, shows, barriers } = await visitPage(browser, proxy.url);
    await shows('.notice', 'subscription login');
    expect(await read('#connect')).toContain('No request has been served yet');

    const client = agentIn(proxy, '/srv/app', 'stopped');
    await client.say('tier:fable Plan the migration');
    await shows('.notice', 'The daily budget is stopping requests');
    await shows('#today', 'Daily cap stopped a request $0.00 of $0.01');
    expect(await read('#today')).toContain('tiergate budget add USD');
    expect([await page.locator('.bar.bad').count(), await barriers()]).toEqual([1, []]);
    expect(await read('#connect')).toMatch(/^Connect an agent Start an agent.*ANTHROPIC_BASE_URL/);

    await withStore(proxy, async (store) => {
      const { since, timezone } = await proxy.get('/tiergate/cost');
      await store.raise(`daily/${new Date(since).toLocaleDateString('sv', { timeZone: timezone })}`, 20e9);
    });
    await client.send();
    await shows('#conversation', 'Message resent');
    expect(await read('main')).not.toMatch(/is stopping requests|stopped a request/);
  });

  test("the operator sees each key's spend and state, and the chosen key survives a reload and Back", async () => {
    const proxy = await startProxyOn(engine, { env: WITH_TOKEN });
    const ann = await addKey(proxy, 'ann', { tiers: ['sonnet'] });
    const bob = await addKey(proxy, 'bob', { daily: 1e6 });
    await addKey(proxy, 'gone', { revokedAt: 1 });
    await addKey(proxy, 'zero', { monthly: 0 });
    await saveRecords(proxy, [
      record({ key: 'ann', attempts: [attempt(3)] }),
      record({ key: 'ann', at: Date.now() - 3 * DAY, attempts: [attempt(4)] }),
    ]);
    await agentIn(proxy, '/srv/app', 'denied', { headers: ann.headers }).say('tier:fable Plan this');
    await agentIn(proxy, '/srv/app', 'stopped', { headers: bob.headers }).say('Fix the bug');
    const { page, read, shows, barriers, faults } = await visitPage(browser, proxy.url);
    async function signIn(secret) {
      await page.fill('#token', secret);
      await page.keyboard.press('Enter');
    }
    await signIn(TOKEN);
    await shows('#keys', 'ann 1 $3.00 $7.00');
    expect(await read('#keys')).toMatch(/bob stopped by its cap .*gone revoked .*zero cap spent/);
    expect(await read('option')).toContain('Key gone (revoked)');
    await shows('.notice', 'This key may not use');
    expect(await barriers()).toEqual([]);

    const shown = () => page.getByLabel('Whose traffic').inputValue();
    await page.locator('#keys').getByRole('link', { name: 'ann' }).click();
    await shows('#connect', 'the secret of the key ann');
    expect(await read('#connect')).not.toMatch(/TIERGATE_PROXY_AUTH_TOKEN|tiergate run/);
    await page.locator('.requests a').first().click();
    await page.getByLabel('Whose traffic').selectOption('bob');
    await page.reload();
    await shows('#today', "This key's daily cap stopped a request");
    expect([await shown(), await read('.notice')]).toEqual(['bob', expect.not.stringContaining('may not use')]);
    await page.goBack();
    await shows('#today', 'Spent $3.00');
    expect(await shown()).toBe('ann');

    // The address still names ann, whom bob may not see.
    await page.getByRole('button', { name: 'Sign out' }).click();
    await withStore(proxy, (store) => store.changeKey('bob', (stored) => ({ ...stored, revokedAt: 1 })));
    await signIn(bob.secret);
    await shows('#sign-in', 'revoked');
    await withStore(proxy, (store) => store.changeKey('bob', (stored) => ({ ...stored, revokedAt: undefined })));
    await signIn(bob.secret);
    await shows('#conversations', 'app · stopped');
    expect([await read('body'), faults]).toEqual([expect.not.stringMatching(/\bann\b/), []]);
    expect((await caller(proxy, TOKEN).get('/tiergate/overview')).rejections).toMatchObject([{ key: 'ann' }]);
  });

  test('an open conversation follows new turns, and a tried route goes when its text is edited', async () => {
    const proxy = await startProxyOn(engine);
    const client = await planAndBuild(proxy);
    const { page, read, shows } = await visitPage(browser, proxy.url);
    await shows('#conversation', 'Turn 3');
    const hidden = () =>
      page.locator('#conversation > .scroller').evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
    for (const turn of [4, 5]) {
      await client.say(`Fix test ${turn}`);
      await shows('#conversation', `Turn ${turn}`);
      expect(await hidden()).toBeLessThan(2);
    }

    await page.getByRole('button', { name: 'Plan the move' }).click();
    await shows('#try', 'Goes to fable');
    await page.fill('#prompt', 'Fix the test');
    await expect.poll(() => read('#try'), PATIENT).not.toContain('Goes to');
  });
});
