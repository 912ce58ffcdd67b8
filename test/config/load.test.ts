import { symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkExposure, isLoopback } from '../../src/config/listen-address.ts';
import { loadConfig } from '../../src/config/load.ts';
import { UsageError } from '../../src/lib/errors.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { scratchHome } from '../support/cli.ts';

const load = (yaml?, env = {}, flags = {}) =>
  loadConfig({ env: { TIERGATE_HOME: scratchHome(yaml), ...env }, ...flags });

describe('loadConfig', () => {
  it('needs only an Anthropic key', () => {
    const config = load(undefined, { ANTHROPIC_API_KEY: ' sk-a\n', ANTHROPIC_BASE_URL: 'http://127.0.0.1:8080' });
    expect(config).toMatchObject({
      mode: 'live',
      file: undefined,
      server: { host: '127.0.0.1', port: 8080, maxBodyBytes: 33554432, upstreamTimeoutMs: 600000 },
      budgets: { daily: 50e9, monthly: undefined, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone },
      routing: { maxEffort: 'high', fableColdTokens: 200_000, rules: shippedPath('policies', 'dispatch.yaml') },
      store: { path: join(config.home, 'tiergate.db'), retentionDays: 90 },
    });
    expect(config.providers[0]).toMatchObject({ baseUrl: 'https://api.anthropic.com', apiKey: 'sk-a', usable: true });
    expect(load(undefined, { ANTHROPIC_API_KEY: ' ' }).mode).toBe('preview');
  });

  it('ranks flags over variables over their aliases over the file', () => {
    const yaml = 'server: { host: file, port: 1, maxBodyBytes: 10 }\nbudgets: { dailyUsd: 7 }';
    const env = { TIERGATE_HOST: 'variable', FABLE_HOST: 'alias', TIERGATE_PORT: '2', FABLE_MAX_BODY_BYTES: '20' };
    expect(load(yaml).server).toMatchObject({ host: 'file', port: 1, maxBodyBytes: 10 });
    expect(load(yaml, env).server).toMatchObject({ host: 'variable', port: 2, maxBodyBytes: 20 });
    expect(load(yaml, env, { host: '[::1]', port: 0 }).server).toMatchObject({ host: '::1', port: 0 });
    expect(load(yaml, { TIERGATE_DAILY_USD: '0' }).budgets.daily).toBe(0);
    expect(load(yaml, { TIERGATE_DAILY_USD: 'null' }).budgets.daily).toBeUndefined();
    expect(load(yaml, { TIERGATE_DAILY_USD: '' }).budgets.daily).toBe(7e9);
  });

  it.each(['TIERGATE', 'FABLE'])('reads the server variables with the prefix %s', (prefix) => {
    const config = load(undefined, {
      [`${prefix}_CORS_ORIGIN`]: 'https://App.example.com/',
      [`${prefix}_UPSTREAM_TIMEOUT_MS`]: '5',
      [`${prefix}_PROXY_AUTH_TOKEN`]: 'door',
      [`${prefix}_TRUST_PROXY_TLS_TERMINATION`]: '1',
      [`${prefix}_UPSTREAM_AUTH_TOKEN`]: 'up',
      UPSTREAM_OPENAI_URL: 'https://llm.example.com/v1/?api-version=1',
    });
    expect(config.server).toMatchObject({
      corsOrigin: 'https://app.example.com',
      upstreamTimeoutMs: 5,
      authToken: 'door',
      trustProxyTlsTermination: true,
    });
    expect(config.providers).toMatchObject([
      { name: 'upstream', baseUrl: 'https://llm.example.com/v1?api-version=1', apiKey: 'up' },
    ]);
  });

  it('resolves paths against the file', () => {
    const folder = scratchHome(
      'routing: { rules: r.yaml }\ncontracts: { dirs: [./s, ~/t] }\nstore: { url: "sqlite:d.db" }',
    );
    const config = load('server: { port: 1 }', { TIERGATE_CONFIG: join(folder, 'tiergate.yaml'), HOME: '/me' });
    expect(config.server.port).toBe(8080);
    expect(config.routing.rules).toBe(join(folder, 'r.yaml'));
    expect(config.contracts.dirs).toEqual([join(folder, 's'), resolve('/me/t')]);
    expect(config.store.path).toBe(join(folder, 'd.db'));
  });

  it.each(['/d/a b.db', 'sqlite:/d/a b.db', 'sqlite:///d/a b.db', 'file:///d/a%20b.db'])(
    'opens the store %s',
    (url) => {
      expect(load(undefined, { TIERGATE_STORE_URL: url }).store.path).toBe('/d/a b.db');
    },
  );

  it('replaces a fallback map whole, and lifts a cap only for null', () => {
    const config = load(
      'fallback: { refusal: {} }\nbudgets: { dailyUsd: null, tierDailyUsd: { fable: 0.5, opus: null } }',
    );
    expect(config.fallback).toEqual({
      refusal: {},
      error: { fable: 'opus', opus: 'sonnet', sonnet: 'opus', cheap: 'sonnet' },
    });
    expect(config.budgets.daily).toBeUndefined();
    expect(config.budgets.tierDaily).toEqual({ fable: 5e8 });
    expect(load('budgets:\n  dailyUsd:\n').budgets.daily).toBe(50e9);
  });

  it.each([
    ['claude-*', 'Claude-Opus-5', true],
    ['claude-*', 'my-claude-x', false],
    ['gpt-6.?', 'gpt-6.2', true],
    ['gpt-6.?', 'gpt-6x2', false],
    ['*-5*6*-x', 'a-5-5-6-x-x', true],
    ['*a*a*a*b', 'a'.repeat(20_000), false],
  ])('matches the pattern %s (%#)', (glob, name, matches) => {
    expect(load(`routing: { routeModels: ["${glob}"] }`).routing.routeModels[0].test(name)).toBe(matches);
  });

  it.each([
    ['\nbudget: {}', {}, 'tiergate.yaml, line 2: budget: unknown key. Did you mean "budgets"?'],
    ['budgets: { timezone: Paris }', {}, 'budgets.timezone: not a known time zone'],
    ['routing: { judge: sometimes }', {}, 'routing.judge'],
    ['store:\n  url: postgres://me:SECRET/1@db/x', {}, 'line 2: store.url: must look like postgres://user:password@'],
    ['store: { url: ":memory:" }', {}, 'must be a file'],
    ['server: { corsOrigin: "*" }', {}, 'any web page'],
    ['providers:\n  antropic: { baseUrl: "https://a" }', {}, 'Did you mean "anthropic"?'],
    ['providers: { openai: { apiKeyEnv: sk-SECRET } }', {}, 'never the key'],
    ['providers: { openai: { apiKeyEnv: gsk_SECRET0123456789abcdefghij } }', {}, 'never the key'],
    ['providers: { openai: { apiKey: SECRET } }', {}, 'Did you mean "apiKeyEnv"?'],
    [
      'providers:\n  openai:\n    baseUrl: http://llm.lan',
      { OPENAI_API_KEY: 'SECRET' },
      'line 3: providers.openai.baseUrl: a key',
    ],
    ['', { TIERGATE_ANTHROPIC_BASE_URL: 'https://me:SECRET@a' }, 'TIERGATE_ANTHROPIC_BASE_URL: must not hold a user'],
    ['', { UPSTREAM_OPENAI_URL: 'localhost:11434' }, 'UPSTREAM_OPENAI_URL: must be a URL'],
    ['', { UPSTREAM_OPENAI_URL: 'https://a/v1?key=SECRET' }, 'must not hold a user name, password or key'],
    ['', { UPSTREAM_OPENAI_URL: 'http://llm.lan', FABLE_UPSTREAM_AUTH_TOKEN: 'SECRET' }, 'unencrypted'],
    ['', { ANTHROPIC_API_KEY: 'SECRET\nSECRET' }, 'ANTHROPIC_API_KEY: holds a space, a line break'],
    ['', { TIERGATE_PORT: '70000' }, 'TIERGATE_PORT: must be at most 65535'],
    ['', { TIERGATE_DAILY_USD: '1,5' }, 'TIERGATE_DAILY_USD: must be a plain number'],
    ['', { FABLE_HOST: 'http://a' }, 'FABLE_HOST: must be an address'],
    ['', { TIERGATE_LOG_LEVEL: 'warning' }, 'TIERGATE_LOG_LEVEL: not a known value'],
    ['', { TIERGATE_CONFIG: '/absent/t.yaml' }, 'there is no such file'],
  ])('refuses %j with %j', (yaml, env, message) => {
    const attempt = () => load(yaml, env);
    expect(attempt).toThrow(UsageError);
    expect(attempt).toThrow(message);
    expect(attempt).not.toThrow('SECRET');
  });

  it.each([
    'tiergate.yml',
    'tiergate.yaml.txt',
    'tiergate.yml.txt',
    'tiergate.yaml.yaml',
    'tiergate.txt',
    'tiergate.json',
    '.tiergate.yaml',
    'Tiergate.YML',
    'tiergate (1).yaml',
  ])('does not pass over settings in a file named %s', (name) => {
    const home = scratchHome();
    writeFileSync(join(home, name), 'budgets: { dailyUsd: 1 }');
    expect(() => loadConfig({ env: { TIERGATE_HOME: home } })).toThrow(
      `${name} is not read. Rename it to tiergate.yaml`,
    );
  });

  it.each(['tiergate.yaml.bak', 'tiergate.yaml~', 'tiergate.db', 'tiergate-work.yaml'])('passes over %s', (name) => {
    const home = scratchHome();
    writeFileSync(join(home, name), 'budgets: { dailyUsd: 1 }');
    expect(loadConfig({ env: { TIERGATE_HOME: home } }).file).toBeUndefined();
  });

  it('does not pass over a link to settings that are gone', () => {
    const home = scratchHome();
    symlinkSync(join(home, 'dotfiles', 'moved.yaml'), join(home, 'tiergate.yaml'));
    expect(() => loadConfig({ env: { TIERGATE_HOME: home } })).toThrow(/Cannot read .*tiergate.yaml/);
  });
});

describe('exposure', () => {
  it('knows the loopback addresses', () => {
    const local = [
      'localhost',
      'LOCALHOST',
      '127.0.0.1',
      '127.8.9.1',
      '::1',
      '[::1]',
      '0:0:0:0:0:0:0:1',
      '::ffff:127.0.0.1',
    ];
    const other = [
      '',
      '0.0.0.0',
      '::',
      '127.0.0.1.example.com',
      'localhost.example.com',
      '::ffff:192.0.2.1',
      'fe80::1%lo',
    ];
    expect([...local, ...other].filter(isLoopback)).toEqual(local);
  });

  it('needs both a token and TLS off loopback', () => {
    const check = (env) => () => checkExposure(load(undefined, { TIERGATE_HOST: '0.0.0.0', ...env }).server);
    const token = { TIERGATE_PROXY_AUTH_TOKEN: 't' };
    const tls = { TIERGATE_TRUST_PROXY_TLS_TERMINATION: 'true' };
    expect(check(token)).toThrow('TIERGATE_TRUST_PROXY_TLS_TERMINATION');
    expect(check(tls)).toThrow('TIERGATE_PROXY_AUTH_TOKEN');
    expect(check({ ...token, ...tls })).not.toThrow();
    expect(check({ TIERGATE_HOST: 'localhost' })).not.toThrow();
  });
});
