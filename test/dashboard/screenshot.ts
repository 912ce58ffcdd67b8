// `npm run screenshot` writes docs/dashboard.png. It runs under vitest, as the simulators do.
import { expect, onTestFinished, test } from 'vitest';
import { launchChromium, newTab } from './browser.ts';
import { workingWeek } from './traffic.ts';

test('docs/dashboard.png', async () => {
  const { proxy, now } = await workingWeek();
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const { page, faults } = await newTab(browser, { viewport: { width: 1280, height: 1200 } });
  await page.clock.setFixedTime(now);
  await page.goto(proxy.url);
  await page.getByRole('button', { name: '7 days' }).click();
  for (const part of ['.turn', '.cap', '.legend li', '.list', '#conversation > header .cost'])
    await page.waitForSelector(part);
  // The chart draws itself on the next frame.
  await page.evaluate(() => new Promise(requestAnimationFrame));
  // The page opens at the newest turn, but the story begins with the plan.
  await page.locator('#conversation > .scroller').evaluate((box) => box.scrollTo(0, 0));
  // The picture ships in the package, so it ends with that turn.
  const { y, height } = await page.locator('.turn').first().boundingBox();
  await page.screenshot({
    path: 'docs/dashboard.png',
    fullPage: true,
    clip: { x: 0, y: 0, width: 1280, height: y + height },
  });
  expect(faults).toEqual([]);
});
