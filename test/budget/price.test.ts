import fc from 'fast-check';
import { expect, test } from 'vitest';
import { priceBill, priceWorstCase } from '../../src/budget/price.ts';
import { NO_USAGE } from '../../src/core/record.ts';
import { model, prices } from './fixtures.ts';

const fable52 = model('claude-fable-5-2', prices(8, 40, 0.2), { fastPrices: prices(16, 80, 0.4) });
const fable5 = model('claude-fable-5', prices(10, 50, 1));
const haiku = model('claude-haiku-5-5', prices(0.1, 0.5, 0.01), {
  longPrompt: { aboveTokens: 100_000, prices: prices(0.5, 2.5, 0.05) },
});
const catalogue = { models: new Map([fable52, fable5, haiku].map((each) => [each.id, each])) };

const charge = (usage, fields = {}) => ({ usage: { ...NO_USAGE, ...usage }, ...fields });
const price = (asked, charges, fields = {}) => priceBill({ charges, estimated: false, ...fields }, asked, catalogue);
const usd = (...args) => price(...args).cost / 1e9;
const FIVE_CENTS = { input: 1000, cacheWrite5m: 2000, cacheRead: 10_000, output: 500 };

test.each([
  [fable52, FIVE_CENTS, 0.05],
  [fable52, { output: 128_000 }, 5.12],
  [fable5, { input: 100, cacheRead: 9000, cacheWrite5m: 900, output: 200 }, 0.03125],
  [fable5, { input: 10, output: 100, cacheWrite5m: 4000, cacheWrite1h: 6000 }, 0.1751],
  [haiku, { input: 100_000, output: 1000 }, 0.0105],
  [haiku, { input: 100_000, cacheRead: 1, output: 1000 }, 0.05250005],
])('check figure %#', (asked, usage, expected) => {
  expect(usd(asked, [charge(usage)])).toBe(expected);
});

test('fast mode and US inference stack, and searches come on top', () => {
  const charges = [charge(FIVE_CENTS)];
  expect(usd(fable52, charges, { inferenceGeo: 'us' })).toBe(0.055);
  expect(usd(fable52, charges, { inferenceGeo: 'constructor' })).toBe(0.05);
  expect(usd(fable52, charges, { fast: true, inferenceGeo: 'us', webSearches: 3 })).toBe(0.14);
});

test('each charge is priced by the model that served it, else by the one asked for', () => {
  const output = { output: 1000 };
  const priced = price(fable52, [charge(output, { model: fable5.id }), charge(output, { model: 'claude-fable-5-9' })]);
  expect(priced).toEqual({ cost: 90e6, estimated: false, usage: { ...NO_USAGE, output: 2000 } });
});

test.each([
  ['cyber', 0],
  ['cryptanalysis', 0],
  ['general_harms', 0],
  [null, 0],
  ['bio', 0.01],
  ['frontier_llm', 0.01],
  ['reasoning_extraction', 0.01],
  ['something_new', 0.01],
])('an early refusal for %s costs $%d, and other hosts always bill it', (category, expected) => {
  const charges = [charge({ input: 1000 }, { earlyRefusal: { category } })];
  expect(usd(fable5, charges)).toBe(expected);
  expect(usd({ ...fable5, provider: { api: 'openai-chat' } }, charges)).toBe(0.01);
});

test("a guess is marked as one, and the upstream's own figure wins", () => {
  const charges = [charge({ output: 1000 })];
  const standIn = { ...fable5, priceKnown: false };
  expect(price(standIn, charges)).toMatchObject({ cost: 50e6, estimated: true });
  expect(price(fable5, charges, { estimated: true }).estimated).toBe(true);
  expect(price(fable5, charges, { fast: true })).toMatchObject({ cost: 100e6, estimated: true });
  const resold = { ...standIn, provider: { api: 'openai-chat', like: 'openrouter' } };
  expect(price(resold, charges, { reportedUsd: 0.002 })).toMatchObject({ cost: 2e6, estimated: false });
  expect(usd({ ...resold, sentId: 'small:free' }, charges, { reportedUsd: 0 })).toBe(0);
  expect(usd(fable5, charges, { reportedUsd: -1 })).toBe(0.05);
});

test('odd counts neither throw nor refund, and a tiny cost is not zero', () => {
  expect(usd(fable5, [charge({ input: -500, cacheRead: Number.NaN, output: 999.5 })])).toBe(0.05);
  expect(price(model('tiny', prices(0.000001, 0, 0)), [charge({ input: 1 })]).cost).toBe(1);
});

test('no bill passes the worst case of its call', () => {
  const tokens = fc.nat(60_000);
  const usages = fc.record({
    input: tokens,
    output: tokens,
    cacheRead: tokens,
    cacheWrite5m: tokens,
    cacheWrite1h: fc.oneof(tokens, fc.constant(0)),
  });
  const extras = fc.record({
    fast: fc.boolean(),
    inferenceGeo: fc.constantFrom('us', 'global'),
    webSearches: fc.nat(3),
  });
  const property = fc.property(fc.constantFrom(fable52, fable5, haiku), usages, extras, (asked, usage, extra) => {
    const inputTokens = usage.input + usage.cacheRead + usage.cacheWrite5m + usage.cacheWrite1h;
    const call = { model: asked, inputTokens, longCache: usage.cacheWrite1h > 0, ...extra };
    return price(asked, [charge(usage)], extra).cost <= priceWorstCase(call, usage.output);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
