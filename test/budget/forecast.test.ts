import { deflateSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { admit } from '../../src/budget/admission.ts';
import { forecastCall } from '../../src/budget/forecast.ts';
import { priceWorstCase } from '../../src/budget/price.ts';
import { loadConfig } from '../../src/config/load.ts';
import { toPlainPrompt } from '../../src/core/prompt.ts';
import { countMaxTokens } from '../../src/lib/tokens/ceiling.ts';
import { scratchHome } from '../support/cli.ts';
import { agent, chatWire, promptSize } from '../support/clients.ts';
import { OPUS, startProxy } from '../support/proxy.ts';

function callFor(content, fields = {}) {
  const { catalogue } = loadConfig({ env: { TIERGATE_HOME: scratchHome() } });
  const hub = { model: OPUS, messages: [{ role: 'user', content }], ...fields };
  const prompt = toPlainPrompt({ hub, stream: true, dropped: [] });
  return forecastCall(prompt, catalogue.models.get(OPUS), { catalogue, longCache: false });
}

describe('text', () => {
  test.each(['雪龘鬱', '🧪🫠', '8402719', '{[(;', 'aQ3', '\u0001\ud800'])('%j counts a token a byte', (text) => {
    expect(countMaxTokens(text.repeat(100))).toBe(Buffer.byteLength(text.repeat(100)));
  });

  test('prose counts for less, so that most of a cap can be used', () => {
    const prose = 'Before each call to a model, the most that it could cost is set aside. '.repeat(100);
    expect(countMaxTokens(prose) / prose.length).toSatisfy((rate) => rate > 0.45 && rate < 0.6);
  });
});

describe('documents', () => {
  const pages = (count) => '<< /Type /Page /Parent 2 0 R >>\n'.repeat(count);
  const packed = (objects) => `<< /Type /ObjStm >>\nstream\r\n${deflateSync(objects).toString('latin1')}\nendstream\n`;
  const pdf = (body, type = 'document') => {
    const data = Buffer.from(`%PDF-1.7\n<< /Type /Pages >>\n${body}`, 'latin1').toString('base64');
    return [{ type, source: { type: 'base64', media_type: 'application/pdf', data } }];
  };

  test.each([
    ['plain', pdf(pages(3)), 3],
    ['compressed', pdf(pages(1) + packed(pages(100)) + packed(pages(20))), 121],
    ['labelled as an image', pdf(pages(9), 'image'), 9],
    ['longer than the context', pdf(packed(pages(600))), 166],
  ])('a PDF that is %s counts by its pages', (_, content, count) => {
    expect(Math.floor(callFor(content).inputTokens / 6000)).toBe(count);
  });

  test.each([
    ['is behind a URL', [{ type: 'document', source: { type: 'url', url: 'https://example.com/a.pdf' } }]],
    ['cannot be unpacked', pdf(`${pages(1)}<< /Type /ObjStm >>\nstream\nnoise\nendstream`)],
    ['unpacks to too much', pdf(packed(Buffer.alloc(33 * 2 ** 20)))],
  ])('one that %s is held at the whole context', (_, content) => {
    expect(admit(callFor(content), 0, []).amount).toBe(5.5e9);
  });
});

describe("the provider's own additions", () => {
  const fetching = {
    tools: [{ type: 'web_fetch_20250910', name: 'web_fetch', max_uses: 2, max_content_tokens: 50_000 }],
  };

  test.each([
    ['nothing', {}, 0],
    ['two fetches that fill the context, and three rounds', fetching, 6.14],
    ['a named fallback', { fallbacks: [{ model: 'claude-opus-5', max_tokens: 100_000 }] }, 2.75],
    ['a fallback of its choice', { fallbacks: 'default' }, 0.55],
    ['a compaction', { context_management: { edits: [{ type: 'compact_20260112' }] } }, 0.22],
  ])('%s', (_, fields, usd) => {
    expect(callFor('Go', fields).allowance(10_000) / 1e9).toBeCloseTo(usd, 2);
  });

  test('an allowance is held in full, and can delay or stop a call', () => {
    const call = callFor('Go', fetching);
    const within = (limit, held = 0) => admit(call, 10_000, [{ cap: { account: 'a' }, limit, spent: 0, held }]);
    expect(within(10e9)).toEqual({
      kind: 'go',
      amount: priceWorstCase(call, 10_000) + call.allowance(10_000),
      maxOutput: 10_000,
    });
    expect(within(10e9, 5e9).kind).toBe('wait');
    expect(within(5e9).kind).toBe('stop');
  });

  test('with no cap, a hold is still a number that adds up exactly', () => {
    const tools = Array(9000).fill({ type: 'web_search_20250305', name: 'web_search', max_uses: 1e6 });
    expect(admit(callFor('Go', { tools }), 10_000, []).amount).toBe(1e12);
  });
});

test('time is not charged as output while Claude has not begun to answer', async () => {
  const proxy = await startProxy({ settings: { server: { upstreamTimeoutMs: 100 } } });
  proxy.claude.next({ delayMs: new Promise(() => {}) });
  await agent(proxy, { model: 'claude-opus-5-6' }).say('Go');
  expect((await proxy.last()).attempts).toMatchObject([{ estimated: true, usage: { output: 100 } }]);
});

test('the hold covers the contract that was added to a short prompt', async () => {
  const proxy = await startProxy();
  let held = 0;
  proxy.claude.respond = async () => {
    held = (await proxy.get('/health')).budgets[0].heldUsd;
    return { text: 'word '.repeat(99) };
  };
  await agent(proxy, { wire: chatWire, system: 'x', tools: [], body: { max_tokens: 1 } }).say('Fix the bug');
  expect(promptSize(proxy.claude.calls[0])).toBeGreaterThan(100);
  expect(held).toBeGreaterThan(proxy.claude.billedUsd());
});
