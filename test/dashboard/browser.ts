// Real Chromium, from CHROMIUM_PATH or the PATH.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
export const PATIENT = { timeout: 30_000 };
const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'chrome.exe'];

export function launchChromium(): Promise<Browser> {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  const executablePath = process.env.CHROMIUM_PATH ?? onPath;
  if (!executablePath) throw new Error('Chromium is not on the PATH. Install it, or name it in CHROMIUM_PATH.');
  const quiet = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];
  return chromium.launch({ executablePath, args: ['--disable-gpu', ...quiet] });
}

/** A tab of its own, with all that it asks for, and every script error and breach of the security policy. */
export async function newTab(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const asked: string[] = [];
  const faults: string[] = [];
  page.on('request', (request) => asked.push(request.url()));
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => {
    if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
      faults.push(message.text());
  });
  return { page, asked, faults };
}

/** The dashboard in a tab whose clock is moved by hand. */
export async function visitPage(browser: Browser, url, options?) {
  const tab = await newTab(browser, options);
  const { page } = tab;
  await page.clock.install();
  await page.goto(url);
  const read = async (selector) => (await page.locator(selector).allInnerTexts()).join(' ').replace(/\s+/g, ' ');
  /** Lets time pass until the text is there. */
  async function shows(selector, text) {
    const look = async () => {
      const seen = await read(selector);
      if (!seen.includes(text)) await page.clock.runFor(1000);
      return seen;
    };
    await expect.poll(look, PATIENT).toContain(text);
  }
  async function barriers() {
    await page.evaluate(AXE);
    const { violations } = await page.evaluate('axe.run()');
    return violations.flatMap(({ id, nodes }) => nodes.map(({ target }) => `${id}: ${target}`));
  }
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  return { ...tab, read, shows, barriers, overflow };
}
