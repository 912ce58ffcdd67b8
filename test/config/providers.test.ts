import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { getHighestRate } from '../../src/budget/rates.ts';
import { loadConfig } from '../../src/config/load.ts';
import { decideVisibility } from '../../src/loop/sandbox/visibility.ts';
import { scratchHome } from '../support/cli.ts';

const load = (yaml, env = {}) => loadConfig({ env: { TIERGATE_HOME: scratchHome(yaml), ...env } });
const providerOf = (name, yaml, env?) => load(yaml, env).providers.find((provider) => provider.name === name);

it.each([
  ['deepseek', '{ baseUrl: "https://gateway.example" }', 'deepseek'],
  ['mine', '{ like: DeepSeek, baseUrl: "https://gateway.example" }', 'deepseek'],
  ['mine', '{ api: openai-chat, baseUrl: "https://api.moonshot.cn/v1" }', 'moonshot'],
  ['mine', '{ api: openai-chat, baseUrl: "http://gpu.lan:11434" }', 'ollama'],
  ['mine', '{ api: openai-chat, baseUrl: "http://localhost:8000/v1" }', undefined],
  ['mine', '{ api: anthropic, baseUrl: "https://api.deepseek.com/anthropic" }', undefined],
  ['deepseek', '{ like: null }', undefined],
])('%s: %s is like %s', (name, entry, like) => {
  const echoReasoning = like === 'deepseek' || like === 'moonshot';
  const provider = providerOf(name, `providers: { ${name}: ${entry} }`);
  expect([provider.like, provider.quirks?.echoReasoning ?? false]).toEqual([like, echoReasoning]);
});

it("takes a profile's quirks and model defaults, but never its key", () => {
  const yaml = `providers: { mine: { like: moonshot, baseUrl: "https://gateway.example", jsonMode: schema } }
models: { next: { provider: mine } }`;
  expect(load(yaml, { MOONSHOT_API_KEY: 'made-up' }).catalogue.models.get('next')).toMatchObject({
    sampling: false,
    provider: { api: 'openai-chat', apiKey: undefined, quirks: { blankText: ' ', jsonMode: 'schema' } },
  });
});

it('uses a local server only when the file names it', () => {
  expect(providerOf('ollama', '').usable).toBe(false);
  expect(load('models: { m: { provider: ollama, context: 8192 } }\ntiers: { cheap: m }').mode).toBe('live');
});

it.each([
  ['models:\n  m: { provider: ollama }', 'line 2: models.m: needs context'],
  ['models: { kimi-k2.6: { provider: vllm } }', 'needs context'],
  ['providers: { a: { like: olama, baseUrl: "https://a" } }', 'Did you mean "ollama"?'],
  ['providers: { a: { like: openai } }', 'needs baseUrl'],
  ['providers: { anthropic: { jsonMode: none } }', 'applies only to api: openai-chat'],
  ['providers: { openai: { extraBody: { max_tokens: 9 } } }', 'tiergate sets itself'],
  ['providers: { openai: { dropFields: [max_completion_tokens] } }', 'tiergate sets itself'],
  ['providers: { openai: { headers: { Api-Key: SECRET } } }', 'must not hold a key'],
  ['providers: { openai: { headers: { Content-Length: "1" } } }', 'tiergate sets itself'],
  ['providers: { openai: { headers: { X-A: "SECRET\\r\\nX-B: 1" } } }', 'cannot carry'],
])('refuses %j', (yaml, message) => {
  expect(() => load(yaml)).toThrow(message);
  expect(() => load(yaml)).not.toThrow('SECRET');
});

it('reads the proxy variables from the environment that it is given', () => {
  const env = { https_proxy: 'lower:1', HTTPS_PROXY: 'http://upper:1', http_proxy: '', NO_PROXY: '.lan' };
  expect(load('', env).corporateProxy).toEqual({ httpProxy: '', httpsProxy: 'http://lower:1', noProxy: '.lan' });
  expect(() => load('', { HTTP_PROXY: 'ftp://me:SECRET@a' })).toThrow(/^HTTP_PROXY: must be the URL of a proxy[^@]*$/);
});

it.each([
  ['tiers: { cheap: gpt-6-luna }', 'openai-responses'],
  ['providers: { openai: { apiKeyEnv: WORK_KEY, headers: { openai-project: p } } }', 'openai-responses'],
  ['providers: { openai: { baseUrl: "https://eu.api.openai.com/v1" } }', 'openai-responses'],
  ['{ use: openai, providers: { openai: { baseUrl: "https://gateway.example" } } }', 'openai-responses'],
  ['providers: { openai: { api: openai-responses, baseUrl: "https://gateway.example" } }', 'openai-responses'],
  ['providers: { OpenAI: { baseUrl: "https://gateway.example" } }', 'openai-chat'],
  ['providers: { openai: { maxTools: 64 } }', 'openai-chat'],
  ['providers: { openai: { extraBody: { seed: 1 } } }', 'openai-chat'],
  ['providers: { openai: { like: openai } }', 'openai-chat'],
  ['providers: { openai: { api: openai-chat } }', 'openai-chat'],
  ['models: { gpt-6-luna: { extraBody: { verbosity: low } } }', 'openai-chat'],
])('with %s, openai speaks %s', (yaml, api) => {
  const { models } = load(yaml).catalogue;
  const isChat = api === 'openai-chat';
  const { provider, efforts, tools } = models.get('gpt-6-luna');
  expect([provider.api, provider.apiKeyHeader, tools]).toEqual([api, 'authorization', true]);
  expect(provider.quirks?.thinkingForbids).toEqual(isChat ? ['tools'] : undefined);
  expect([efforts.includes('max'), models.get('gpt-6.2-sol').tools]).toEqual([!isChat, !isChat]);
});

const SHELL_KEYS = { GEMINI_API_KEY: 'g', AWS_BEARER_TOKEN_BEDROCK: 'b', ANTHROPIC_FOUNDRY_API_KEY: 'f' };

it.each([
  ['google', 'api: openai-chat'],
  ['google', 'like: openai'],
  ['bedrock', 'api: openai-chat'],
  ['foundry', 'api: anthropic'],
])('a gateway that is named %s and has %s gets no key of that provider', (name, api) => {
  const provider = providerOf(name, `providers: { ${name}: { ${api}, baseUrl: "http://gateway:4000" } }`, SHELL_KEYS);
  expect(provider).toMatchObject({ usable: true, apiKey: undefined, apiKeyEnv: undefined });
});

it('reads GOOGLE_API_KEY only for use: google, and after GEMINI_API_KEY', () => {
  const env = { GOOGLE_API_KEY: 'other' };
  expect(providerOf('google', '', env)).toMatchObject({ usable: false, apiKey: undefined });
  expect(providerOf('google', 'use: google', env)).toMatchObject({ usable: true, apiKey: 'other' });
  expect(providerOf('google', 'use: google', { ...env, ...SHELL_KEYS }).apiKey).toBe('g');
});

it.each([
  ['', { GOOGLE_API_KEY: 'k' }, [['google', 'GOOGLE_API_KEY']]],
  ['', { CLAUDE_CODE_USE_BEDROCK: '1' }, [['bedrock', 'CLAUDE_CODE_USE_BEDROCK']]],
  ['', { CLAUDE_CODE_USE_VERTEX: 'true' }, [['vertex', 'CLAUDE_CODE_USE_VERTEX']]],
  ['', { CLAUDE_CODE_USE_FOUNDRY: '1' }, [['foundry', 'CLAUDE_CODE_USE_FOUNDRY']]],
  ['', { CLAUDE_CODE_USE_BEDROCK: '0', AWS_PROFILE: 'work' }, []],
  ['providers: { openai: { apiKeyFile: key } }', {}, [['openai', 'providers.openai.apiKeyFile']]],
])('with %j and %j, the line to add is for %j', (yaml, env, expected) => {
  expect(load(yaml, env).otherUses.map(({ use, sign }) => [use, sign])).toEqual(expected);
});

it('with use: openrouter, no Claude model is billed to an Anthropic key in the shell', () => {
  const env = { OPENROUTER_API_KEY: 'o', ANTHROPIC_API_KEY: 'a' };
  const { providers, catalogue } = load('use: openrouter\ntiers: { opus: claude-opus-4-8 }', env);
  expect(providers.filter(({ usable }) => usable).map(({ name }) => name)).toEqual(['openrouter']);
  expect(catalogue.tiers.opus.sentId).toBe('anthropic/claude-opus-4.8');
  const hosts = [...catalogue.models.values()].map(({ provider }) => provider.name);
  expect(hosts).not.toContain('anthropic');
});

it("Claude keeps OpenRouter's extraBody, by staying on Chat", () => {
  const yaml = 'use: openrouter\nproviders: { openrouter: { extraBody: { provider: { zdr: true } } } }';
  expect(load(yaml).catalogue.tiers.opus).toMatchObject({
    sentId: 'anthropic/claude-opus-5.6',
    provider: { api: 'openai-chat', quirks: { extraBody: { provider: { zdr: true } } } },
  });
});

it.each([
  ['https://api.openai.com/v1', 200],
  ['https://eu.api.openai.com/v1', 200],
  ['https://llm.example.com/v1', 100],
])('a second key at %s is held at %i percent, for the tier that its project may choose', (baseUrl, percent) => {
  const providers = { second: { api: 'openai-responses', baseUrl } };
  const { tiers } = load(JSON.stringify({ providers, tiers: { opus: 'gpt-6.2-sol@second' } })).catalogue;
  expect(getHighestRate(tiers.opus, undefined)).toBe(percent);
});

it("a key file is hidden from the loop's commands, even in a folder that they may read", () => {
  const folder = realpathSync(scratchHome());
  const file = join(folder, 'mine');
  writeFileSync(file, 'made-up');
  const config = load(JSON.stringify({ providers: { anthropic: { apiKeyFile: file } }, loop: { read: [folder] } }));
  expect(decideVisibility(config, {}, [], [])).toMatchObject({
    readable: expect.arrayContaining([folder]),
    hidden: expect.arrayContaining([file]),
  });
});
