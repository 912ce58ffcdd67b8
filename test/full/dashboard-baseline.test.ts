// The baseline and the caches on the dashboard, in real Chromium and on each engine of the store.
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { launchChromium, visitPage } from '../dashboard/browser.ts';
import { agentIn, saveRecords, startProxyOn } from '../dashboard/traffic.ts';
import { attempt, DAY, record } from '../store/fixtures.ts';
import { OPUS } from '../support/proxy.ts';
import { ENGINES } from '../support/stores.ts';

let browser: Browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

describe.each(ENGINES)('on %s', (engine) => {
  test('it compares the chosen period with any tier, says when tiergate cost more, and lists the misses', async () => {
    const proxy = await startProxyOn(engine, { settings: { budgets: { timezone: 'UTC' } } });
    // Each comes after its cache has expired, and writes 100,000 tokens: $0.50 on Opus, where a read is $0.02.
    const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite5m: 100_000, cacheWrite1h: 0 };
    const attempts = [attempt(0.5, { tier: 'opus', model: OPUS, usage })];
    const start = Date.now() - 3 * DAY;
    await saveRecords(
      proxy,
      Array.from({ length: 8 }, (_, n) => record({ at: start + n * 600_000, conversation: 'slow', attempts })),
    );
    const { page, read, shows, barriers, overflow, faults } = await visitPage(browser, proxy.url);
    await shows('#caches', 'No cache was missed');
    await page.getByRole('button', { name: '7 days' }).click();
    await shows('#baseline', 'Through tiergate $4.00 On opus alone $4.00 tiergate cost the same.');
    await page.getByLabel('Against').selectOption('fable');
    await shows('#baseline', 'On fable alone $8.00 tiergate saved $4.00 (50%).');
    await page.getByLabel('Against').selectOption('sonnet');
    await shows('#baseline', 'On sonnet alone $2.00 tiergate cost $2.00 more (100%).');

    expect(await read('#caches')).toContain('Misses cost $3.36 expired: 7 for $3.36');
    expect(await page.locator('#caches tbody tr').count()).toBe(5);
    await page.getByRole('button', { name: 'Show earlier misses' }).click();
    await expect.poll(() => page.locator('#caches tbody tr').count()).toBe(7);
    expect(await read('#caches tbody tr:first-child')).toMatch(/^slow expired claude-opus-5-6 .* 100,000 \$0\.4800$/);
    await page.locator('#caches tbody a').last().click();
    expect(page.url()).toContain('conversation=slow&request=');
    expect([await barriers(), faults]).toEqual([[], []]);
    await page.setViewportSize({ width: 360, height: 700 });
    await expect.poll(overflow).toBeLessThanOrEqual(0);
  });

  test('a stop is still shown after more requests than the page lists', async () => {
    const proxy = await startProxyOn(engine, { settings: { budgets: { dailyUsd: 0.01 } } });
    await agentIn(proxy, '/srv/app', 'stopped').say('tier:fable Plan the migration');
    await saveRecords(
      proxy,
      Array.from({ length: 60 }, () => record({ conversation: 'busy', turn: 'step' })),
    );
    const { shows } = await visitPage(browser, proxy.url);
    await shows('.notice', 'The daily budget is stopping requests');
    await shows('#today', 'stopped a request');
  });
});
