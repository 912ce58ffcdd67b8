import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, it, onTestFinished } from 'vitest';
import { shipped } from '../../src/config/shipped.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { SONNET } from '../support/proxy.ts';

async function run(words, settings, env = {}) {
  const { code, stdout, stderr } = await runCli(words.split(' '), { home: scratchHome(JSON.stringify(settings)), env });
  expect(stderr).toBe('');
  return { code, stdout, ...(words.includes('--json') && JSON.parse(stdout)) };
}

describe('models', () => {
  it('gives the prices, where each came from, and their age, with no key', async () => {
    const settings = {
      models: {
        [SONNET]: { prices: { cacheRead: 0.123 } },
        'claude-opus-5-6': { context: 200_000 },
        mine: { provider: 'llamacpp', context: 4096 },
      },
      tiers: { cheap: 'mine' },
    };
    const { models, asOf, ageDays } = await run('models --json', settings);
    const byId = Object.fromEntries(models.map((model) => [model.id, model]));
    expect([asOf, ageDays]).toEqual([shipped.asOf, Math.max(0, Math.floor((Date.now() - Date.parse(asOf)) / 864e5))]);
    expect(byId).toMatchObject({
      'claude-opus-5-6': { priceSource: 'catalogue', usable: false, prices: shipped.models['claude-opus-5-6'].prices },
      [SONNET]: { priceSource: 'settings', tiers: ['sonnet'], prices: { cacheRead: 0.123 } },
      mine: { priceSource: 'assumed', usable: true, tiers: ['cheap'], context: 4096 },
    });
    const { stdout } = await run('models', settings);
    expect(stdout).toMatch(/^mine +llamacpp +yes +cheap +4,096 +3 +15 .* assumed prices$/m);
    expect(stdout).toContain(`dated ${asOf}`);
  });
});

describe('models check', () => {
  const OURS = {
    provider: 'host',
    context: 1000,
    maxOutput: 100,
    prices: { input: 0.3, output: 1.2, cacheRead: 0.06 },
  };

  /** Every tier is the model `one`, on a provider that answers with `body`. */
  async function check(body, { status = 200, api = 'openai-chat', models = {}, flags = ' --json' } = {}) {
    const server = createServer((_, response) => response.writeHead(status).end(JSON.stringify(body)));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const settings = {
      providers: { host: { api, baseUrl: `http://127.0.0.1:${server.address().port}`, apiKeyEnv: 'HOST_KEY' } },
      models: { one: OURS, ...models },
      tiers: { fable: 'one', opus: 'one', sonnet: 'one', cheap: 'one' },
    };
    const result = await run(`models check${flags}`, settings, { HOST_KEY: 'sk-made-up' });
    expect(result.stdout).not.toContain('sk-made-up');
    return { code: result.code, stdout: result.stdout, ok: result.ok, ...result.providers?.[0] };
  }

  it('passes, and says what the list let it compare', async () => {
    const pricing = { prompt: '0.0000003', completion: '1.2e-6', input_cache_read: '-1' };
    expect(await check({ data: [{ id: 'one', context_length: 1000, pricing }] })).toMatchObject({
      code: 0,
      status: 'pass',
      compared: ['listed', 'context', 'prices.input', 'prices.output'],
      detail: expect.stringContaining('not compared: maxOutput.'),
    });
  });

  it.each([
    [{ pricing: { prompt: '0.0000004' } }, 'prices.input', 0.3, 0.4, 'fail'],
    [{ pricing: { input_cache_read: '0' } }, 'prices.cacheRead', 0.06, 0, 'fail'],
    [{ max_input_tokens: 900 }, 'context', 1000, 900, 'fail'],
    [{ meta: { n_ctx: 2000 } }, 'context', 1000, 2000, 'warn'],
    [{ max_model_len: 500 }, 'context', 1000, 500, 'fail'],
    [{ top_provider: { max_completion_tokens: 50 } }, 'maxOutput', 100, 50, 'fail'],
    [{ retires_at: '2999-01-01T00:00:00Z' }, 'retires', null, '2999-01-01', 'warn'],
    [{ expiration_date: '2020-01-01' }, 'retires', null, '2020-01-01', 'fail'],
    [{ id: 'two' }, 'listed', true, false, 'fail'],
  ])('reports %j', async (entry, field, catalogue, provider, status) => {
    expect(await check({ data: [{ id: 'one', ...entry }] })).toMatchObject({
      code: Number(status === 'fail'),
      status,
      differences: [{ model: 'one', field, catalogue, provider, status }],
    });
  });

  it("reads Gemini's list", async () => {
    const models = [{ name: 'models/one', inputTokenLimit: 1000, outputTokenLimit: 64 }];
    expect(await check({ models }, { api: 'gemini' })).toMatchObject({
      compared: ['listed', 'context', 'maxOutput'],
      differences: [{ field: 'maxOutput', provider: 64 }],
    });
  });

  it('looks a model up as its provider names it, and only warns of one that serves no tier', async () => {
    const models = { one: { ...OURS, sentId: 'theirs' }, spare: OURS };
    const data = [
      { id: 'theirs-20260101', max_tokens: 50 },
      { id: 'theirs', max_tokens: 200 },
    ];
    const { code, stdout } = await check({ data }, { api: 'anthropic', models, flags: '' });
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /^host: warn\n.*\n +warn +one +maxOutput is 100 here, and 200 in its list\n +warn +spare +is not/,
    );
  });

  it.each([
    [200, {}, 'not-checked'],
    [200, { data: [] }, 'not-checked'],
    [200, 'A page', 'not-checked'],
    [404, { data: [{ id: 'one' }] }, 'not-checked'],
    [401, { error: { message: 'Wrong key sk-made-up' } }, 'fail'],
    [403, {}, 'fail'],
    [503, {}, 'fail'],
  ])('is not content with %i %j', async (code, body, status) => {
    expect(await check(body, { status: code })).toMatchObject({ code: 1, ok: false, status, compared: [] });
  });

  it('is not content with no key, or no answer', async () => {
    const env = { TIERGATE_ANTHROPIC_BASE_URL: 'http://127.0.0.1:9' };
    expect(await run('models check --json', {}, env)).toMatchObject({
      code: 1,
      providers: [{ status: 'not-checked' }],
    });
    expect(await run('models check --json', {}, { ...env, ANTHROPIC_API_KEY: 'sk-made-up' })).toMatchObject({
      code: 1,
      providers: [{ provider: 'anthropic', status: 'fail' }],
    });
  });
});
