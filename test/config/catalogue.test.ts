import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { settingsSchema } from '../../src/config/schema.ts';
import { shipped } from '../../src/config/shipped.ts';
import { scratchHome } from '../support/cli.ts';

const KEYS = { ANTHROPIC_API_KEY: 'a', OPENAI_API_KEY: 'o', DEEPSEEK_API_KEY: 'd' };
const LOCAL = 'providers: { local: { api: openai-chat, baseUrl: "http://llm.lan/v1" } }\n';
const load = (yaml?, env: object = KEYS) => loadConfig({ env: { TIERGATE_HOME: scratchHome(yaml), ...env } });
const modelOf = (id, yaml?) => load(yaml).catalogue.models.get(id);

describe('the shipped catalogue', () => {
  it("is valid by the rules for a user's file", () => {
    const { providers, uses, serves } = shipped;
    const listed = Object.entries(shipped.models).map(([id, { aliases, ...entry }]) => [id, entry]);
    const models = { ...Object.fromEntries(listed), ...shipped.defaults };
    expect(settingsSchema.safeParse({ providers, models }).error).toBeUndefined();
    for (const tiers of Object.values(uses)) expect(settingsSchema.safeParse({ tiers }).error).toBeUndefined();
    for (const served of Object.values(serves)) {
      expect(settingsSchema.safeParse({ models: served }).error).toBeUndefined();
      expect(Object.keys(shipped.models)).toEqual(expect.arrayContaining(Object.keys(served)));
    }
    for (const host of [{ quirks: shipped.quirks, models: {} }, ...Object.values(shipped.hosts)]) {
      const asSettings = { providers: { host: host.quirks }, models: { model: host.models } };
      expect(settingsSchema.safeParse(asSettings).error).toBeUndefined();
    }
  });

  it('gives exact prices, bands and aliases', () => {
    const { tiers, models } = load().catalogue;
    expect(tiers.fable).toMatchObject({
      id: 'claude-fable-5-2',
      prices: { input: 8e6, output: 40e6, cacheRead: 2e5, cacheWrite5m: 10e6, cacheWrite1h: 16e6 },
      fastPrices: { input: 16e6, output: 80e6, cacheRead: 4e5, cacheWrite5m: 20e6, cacheWrite1h: 32e6 },
      forcedToolChoice: false,
    });
    expect(tiers.cheap.longPrompt).toMatchObject({ aboveTokens: 100_000, prices: { cacheWrite5m: 625_000 } });
    expect(models.get('claude-haiku-4-5-20251001')).toMatchObject({ tier: 'cheap', efforts: [], priceKnown: true });
    expect([...models.values()].filter(({ priceKnown }) => !priceKnown)).toEqual([]);
  });

  it.each(Object.keys(shipped.uses))('gives every tier to the provider that `use: %s` names', (use) => {
    const tiers = Object.values(load(`use: ${use}`, {}).catalogue.tiers);
    expect(tiers.map(({ provider, priceKnown }) => [provider.name, priceKnown])).toEqual(Array(4).fill([use, true]));
  });

  it('reads MODEL@PROVIDER as the same model on another provider', () => {
    const { tiers, models } = load(`
providers: { second: { api: anthropic, baseUrl: "https://llm.example.com" } }
models:
  claude-opus-5-6: { prices: { input: 1 } }
  claude-sonnet-5-6@second: { sentId: team-sonnet }
tiers: { fable: claude-fable-5-2@anthropic, opus: claude-opus-5-6@Second, sonnet: claude-sonnet-5-6@second }
`).catalogue;
    expect(tiers.fable.id).toBe('claude-fable-5-2');
    expect(tiers.opus).toMatchObject({
      id: 'claude-opus-5-6@second',
      baseId: 'claude-opus-5-6',
      sentId: 'claude-opus-5-6',
      provider: { name: 'second' },
      prices: { input: 4e6 },
    });
    expect(tiers.sonnet.sentId).toBe('team-sonnet');
    expect(models.get('claude-opus-5-6')).toMatchObject({ provider: { name: 'anthropic' }, prices: { input: 1e6 } });
  });

  it('does not use a stray key', () => {
    expect(modelOf('gpt-6.2-sol').provider).toMatchObject({ usable: false, apiKey: undefined });
    expect(load(undefined, { OPENAI_API_KEY: 'not a key' }).mode).toBe('preview');
  });

  it.each([
    'providers:\n  OpenAI:',
    'tiers: { cheap: gpt-6-luna }',
    'models: { gpt-6-luna: { context: 9 } }',
    'models: { gpt-7: { provider: openai } }',
  ])('uses the key of a provider that is named by %j', (yaml) => {
    expect(modelOf('gpt-6.2-sol', yaml).provider).toMatchObject({
      usable: true,
      api: 'openai-responses',
    });
    expect(modelOf('deepseek-flash', yaml).provider.usable).toBe(false);
  });
});

describe("the user's models", () => {
  it('overrides single fields and prices', () => {
    const yaml = 'models: { Claude-Haiku-4-5: { prices: { output: 4 }, images: false } }';
    expect(modelOf('claude-haiku-4-5-20251001', yaml)).toMatchObject({
      prices: { input: 1e6, output: 4e6, cacheRead: 1e5 },
      images: false,
      context: 200_000,
    });
  });

  it('fills in what a new model leaves out', () => {
    const { mode, catalogue } = load(
      `${LOCAL}tiers: { cheap: free }\nmodels:
  paid: { provider: local, prices: { input: 1, output: 2 } }
  free: { provider: local, prices: { input: 0, output: 0 } }
  unpriced: { provider: local }
  claude-haiku-6: { provider: anthropic, prices: { input: 2, output: 4 } }`,
      {},
    );
    expect(mode).toBe('live');
    expect(catalogue.models.get('paid')).toMatchObject({
      prices: { cacheRead: 1e6, cacheWrite5m: 1e6, cacheWrite1h: 1e6 },
      sampling: true,
      documents: false,
      efforts: [],
    });
    expect(catalogue.models.get('free')).toMatchObject({
      tier: 'cheap',
      priceKnown: true,
      prices: { input: 0, cacheRead: 0 },
    });
    expect(catalogue.models.get('unpriced')).toMatchObject({ priceKnown: false, prices: { input: 3e6, output: 15e6 } });
    const haiku = catalogue.models.get('claude-haiku-6');
    expect(haiku).toMatchObject({
      priceKnown: true,
      prices: { cacheRead: 2e5, cacheWrite5m: 25e5, cacheWrite1h: 4e6 },
    });
    expect(haiku.longPrompt).toBeUndefined();
  });

  it('lets one model serve several tiers', () => {
    const { tiers, models } = load('tiers: { fable: claude-opus-5-6, cheap: claude-opus-5-6 }').catalogue;
    expect([tiers.fable.tier, tiers.cheap.tier, models.get('claude-opus-5-6').tier]).toEqual([
      'fable',
      'cheap',
      'opus',
    ]);
  });

  it.each([
    ['\ntiers: { opus: claude-opus-5.6 }', /line 2: tiers.opus: not a model .* Did you mean "claude-opus-5-6"/],
    ['models: { deepsek-flash: { images: false } }', /needs a provider. Did you mean "deepseek-flash"/],
    ['models: { m: { provider: opnai } }', /models.m.provider: no such provider.* Did you mean "openai"/],
    ['models: { m: { provider: openai, prices: { input: 1 } } }', /both input and output/],
    ['models: { gpt-6-luna: { prices: { input: 3e-7 } } }', /per million tokens/],
  ])('refuses %j', (yaml, message) => {
    expect(() => load(yaml)).toThrow(message);
  });
});

describe('unlisted models', () => {
  it('shapes a Claude model as the newest of its family, and marks its price as unknown', () => {
    const { unlisted, tiers } = load().catalogue;
    expect(unlisted('claude-opus-6')).toEqual({
      ...tiers.opus,
      id: 'claude-opus-6',
      baseId: 'claude-opus-6',
      sentId: 'claude-opus-6',
      priceKnown: false,
    });
    expect(unlisted('claude-opus-4-8-20260101').prices.input).toBe(5e6);
    expect(unlisted('claude-epic-1').prices).toEqual(tiers.fable.prices);
    expect(['claude-auto', 'auto', 'gpt-9'].map(unlisted)).toEqual([undefined, undefined, undefined]);
    expect(load(undefined, {}).catalogue.unlisted('claude-opus-6')).toBeUndefined();
    expect(load('tiers: { opus: claude-opus-6 }').catalogue.tiers.opus.priceKnown).toBe(false);
  });

  it('sends every name to the one upstream in forwarding mode', () => {
    const env = { ...KEYS, UPSTREAM_OPENAI_URL: 'http://127.0.0.1:1/v1' };
    const { mode, providers, catalogue } = load(undefined, env);
    expect([mode, catalogue.tiers]).toEqual(['forwarding', {}]);
    expect(providers).toMatchObject([{ name: 'upstream', api: 'openai-chat', usable: true, apiKey: undefined }]);
    expect(catalogue.models.get('claude-opus-5-6')).toMatchObject({ provider: providers[0], prices: { input: 4e6 } });
    expect(catalogue.unlisted('llama')).toMatchObject({ id: 'llama', provider: providers[0], priceKnown: false });
    expect(load('tiers: { cheap: llama }', env).catalogue.tiers).toEqual({
      cheap: expect.objectContaining({ id: 'llama' }),
    });
  });
});
