import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { shipped } from '../../src/config/shipped.ts';
import { checkPrices } from '../../src/doctor/prices.ts';
import { scratchHome, serveCli } from '../support/cli.ts';
import { FABLE, HAIKU, OPUS, SONNET } from '../support/proxy.ts';
import { askPostgres, ENGINES, scratchStore } from '../support/stores.ts';
import { KEY, serve, serveInFront, startRig } from './rig.ts';

test('a correct set-up passes, with no paid call and nothing written', async () => {
  const { claude, home, cli, doctor } = await startRig();
  const { code, is } = await doctor();
  expect(is).toEqual({
    'keep-warm': 'pass',
    ...{ settings: 'pass', 'key:anthropic': 'pass', 'upstream:anthropic': 'pass', 'models:anthropic': 'pass' },
    ...{ prices: expect.stringMatching(/pass|warn/), store: 'pass', port: 'pass', traces: 'pass' },
    ...{ tiers: 'pass', wiring: 'not-checked', live: 'not-checked' },
  });
  expect(code).toBe(0);
  expect(new Set(claude.calls.map(({ path }) => path))).toEqual(
    new Set(['/v1/models?limit=1000', '/v1/messages/count_tokens']),
  );
  expect(readdirSync(home)).toEqual([]);
  expect(JSON.parse((await cli(['doctor', '--json-v1'])).stdout)).toMatchObject({
    command: 'doctor',
    data: { ok: true },
  });
});

test('with no key the provider is not called, and the line gives the fix', async () => {
  const { claude, cli } = await startRig();
  const { code, stdout } = await cli(['doctor', '--live'], { env: { ANTHROPIC_API_KEY: '' } });
  expect(stdout).toMatch(
    /^fail +key:anthropic +ANTHROPIC_API_KEY is not set.*\n +→ Set ANTHROPIC_API_KEY.*install claude --route/m,
  );
  expect(stdout).toMatch(/^not checked +live:cache/m);
  expect([code, claude.calls]).toEqual([1, []]);
});

test.each([
  ['budgets: { dailyUsdd: 3 }', 'dailyUsd'],
  ['store: { url: "postgres://me:hunter2@127.0.0.1:1/db\n', 'tiergate.yaml'],
  ['providers: { anthropic: { apiKey: sk-hunter2 } }', 'apiKey'],
  ['routing: { rules: gone.yaml }', 'gone.yaml'],
])('the settings %j are a failing line, and the rest is not checked', async (settings, named) => {
  const { code, report, says, stdout, stderr } = await (await startRig(settings)).doctor({ live: true });
  const [first, ...rest] = report.checks;
  expect([code, first.check, first.status]).toEqual([1, 'settings', 'fail']);
  expect(says.settings).toContain(named);
  expect(new Set(rest.map(({ status }) => status))).toEqual(new Set(['not-checked']));
  expect(stdout + stderr).not.toContain('hunter2');
});

describe('the upstream', () => {
  test.each([
    [401, 'fail', 'ANTHROPIC_API_KEY'],
    [302, 'fail', 'final address'],
    [503, 'warn', '503'],
    [404, 'warn', 'no list of models'],
  ])('that answers %i is a %s, in none of its own words', async (status, verdict, words) => {
    const { url } = await serve((_, response) => response.writeHead(status).end(`{"error":{"message":"${KEY}"}}`));
    const { is, says, stdout } = await (await startRig()).doctor({ env: { TIERGATE_ANTHROPIC_BASE_URL: url } });
    expect(is).toMatchObject({ 'upstream:anthropic': verdict, 'models:anthropic': 'not-checked' });
    expect(says['upstream:anthropic']).toContain(words);
    expect(stdout).not.toContain(KEY);
  });

  test('that drops the connection fails', async () => {
    const { url } = await serve((incoming) => incoming.socket.destroy());
    const { is, code } = await (await startRig()).doctor({ live: true, env: { TIERGATE_ANTHROPIC_BASE_URL: url } });
    expect([code, is['upstream:anthropic'], is['live:streaming']]).toEqual([1, 'fail', 'not-checked']);
  });

  test('is asked about a model that its list lacks', async () => {
    const { claude, doctor } = await startRig('tiers: { opus: claude-opus-9 }');
    const { url } = await serveInFront(claude.url, { models: [FABLE, `${HAIKU}-20261001`, OPUS] });
    const { is, says } = await doctor({ env: { TIERGATE_ANTHROPIC_BASE_URL: url } });
    expect(claude.calls.map(({ body }) => body.model).sort()).toEqual(['claude-opus-9', SONNET]);
    expect(is).toMatchObject({ 'models:anthropic': 'fail', prices: 'warn' });
    expect(says['models:anthropic']).toContain('does not know claude-opus-9.');
    expect(says.prices).toContain('claude-opus-9');
  });

  test.each([
    [['small:latest'], 'pass'],
    [['smaller'], 'fail'],
  ])('of a Chat provider that lists %j is a %s', async (models, verdict) => {
    const { url } = await serveInFront('', { models });
    const providers = { local: { api: 'openai-chat', baseUrl: `${url}/v1/chat/completions` } };
    const settings = { providers, models: { small: { provider: 'local' } }, tiers: { cheap: 'small' } };
    const { is } = await (await startRig(JSON.stringify(settings))).doctor();
    expect(is).toMatchObject({ 'key:local': 'pass', 'upstream:local': 'pass', 'models:local': verdict });
  });
});

test('prices warn once the catalogue is over 90 days old', () => {
  const config = loadConfig({ env: { TIERGATE_HOME: scratchHome() } });
  const after = (days) => checkPrices(config, Date.parse(shipped.asOf) + days * 86_400_000);
  expect([after(90).status, after(91).status]).toEqual(['pass', 'warn']);
  expect(after(91).detail).toContain('91 days old');
});

describe('the store', () => {
  test.each(ENGINES)('on %s passes before and after its first use', async (engine) => {
    const { cli, doctor } = await startRig();
    const env = { TIERGATE_STORE_URL: await scratchStore(engine) };
    const [before, again] = [await doctor({ env }), await doctor({ env })];
    expect(again.says.store).toContain('at first use');
    await cli(['cost'], { env });
    const after = await doctor({ env });
    expect([before.is.store, after.is.store]).toEqual(['pass', 'pass']);
    expect(after.says.store).toContain('can be written');
    expect(before.stdout + after.stdout).not.toContain('test-password');
  });

  test.runIf(ENGINES.includes('postgres'))('fails with a wrong password, and when read-only', async () => {
    const { cli, doctor } = await startRig();
    const url = await scratchStore('postgres');
    const wrong = await doctor({ env: { TIERGATE_STORE_URL: url.replace('test-password', 'hunter2') } });
    expect(wrong.is.store).toBe('fail');
    expect(wrong.stdout + wrong.stderr).not.toContain('hunter2');
    await cli(['cost'], { env: { TIERGATE_STORE_URL: url } });
    for (const store of [url, await scratchStore('postgres')]) {
      await askPostgres(store, `ALTER DATABASE ${store.split('/').at(-1)} SET default_transaction_read_only = on`);
      expect((await doctor({ env: { TIERGATE_STORE_URL: store } })).is.store).toBe('fail');
    }
  });

  test('fails when damaged, or with a file for a folder, and is left as it is', async () => {
    const { home, cli, doctor } = await startRig();
    const file = join(home, 'tiergate.db');
    await cli(['cost']);
    const damaged = readFileSync(file).fill(7, 2 * 4096, 3 * 4096);
    writeFileSync(file, damaged);
    expect((await doctor()).says.store).toMatch(/is damaged.*Restore it/);
    expect(readFileSync(file).equals(damaged)).toBe(true);
    expect((await doctor({ env: { TIERGATE_STORE_URL: join(file, 'a', 'b.db') } })).is.store).toBe('fail');
  });
});

test('the port tells tiergate from another program', async () => {
  const { home, usual, doctor } = await startRig();
  const other = await serve((_, response) => response.end('{"status":"ok","version":"1"}'));
  expect((await doctor({ env: { TIERGATE_PORT: other.port } })).says.port).toContain('Another program');

  const { url } = await serveCli({ home, env: { ...usual, ANTHROPIC_API_KEY: '' } });
  const env = { TIERGATE_PORT: new URL(url).port };
  expect((await doctor({ env: { ...env, ANTHROPIC_API_KEY: '' } })).is).toMatchObject({ port: 'pass', store: 'pass' });
  const { is, says } = await doctor({ env: { ...env, TIERGATE_ANTHROPIC_BASE_URL: url } });
  expect([is.port, is['upstream:anthropic']]).toEqual(['warn', 'fail']);
  expect(says['upstream:anthropic']).toContain('is tiergate itself');
  expect((await doctor({ env: { TIERGATE_HOST: '0.0.0.0' } })).says.port).toContain('TIERGATE_PROXY_AUTH_TOKEN');
});

test('a tiergate whose cap is spent is a warning, and a folder is no store', async () => {
  const { home, usual, doctor } = await startRig();
  const { url } = await serveCli({ env: { ...usual, TIERGATE_DAILY_USD: '0' } });
  const { is, says } = await doctor({ env: { TIERGATE_PORT: new URL(url).port, TIERGATE_STORE_URL: home } });
  expect([is.port, is.store]).toEqual(['warn', 'fail']);
  expect([says.port, says.store]).toEqual([
    expect.stringContaining('budget add'),
    expect.stringContaining('is a folder'),
  ]);
});

describe('the installation', () => {
  const AGENTS = ['claude', 'codex', 'opencode', 'pi', 'qwen', 'gemini'];
  const statusesOf = (is, part) => new Set(AGENTS.map((agent) => is[`${part}:${agent}`]));
  const change = (path, edit) => writeFileSync(path, edit(readFileSync(path, 'utf8')));

  test('of every agent passes, until its proxy and then its settings file are gone', async () => {
    const { home, usual, cli, doctor } = await startRig();
    const server = await serveCli({ env: usual });
    const file = join(home, 'other.yaml');
    writeFileSync(file, '');
    await cli(['--config', file, 'install', ...AGENTS, '--guards', '--url', server.url]);
    const well = await doctor();
    for (const part of ['hooks', 'mcp', 'skills', 'proxy'])
      expect(statusesOf(well.is, part)).toEqual(new Set(['pass']));

    // The port stays ours, and now answers as another program.
    server.child.kill();
    await server.exited;
    await serve((_, response) => response.end('{}'), Number(new URL(server.url).port));
    rmSync(file);
    const ill = await doctor();
    for (const part of ['hooks', 'mcp', 'proxy']) expect(statusesOf(ill.is, part)).toEqual(new Set(['fail']));
    expect(ill.says['mcp:pi']).toContain('other.yaml, which is gone');
  });

  test('names what was removed, and installing again fixes it', async () => {
    const { home, usual, cli, doctor } = await startRig();
    const { url } = await serveCli({ env: usual });
    const install = () => cli(['install', 'claude', 'opencode', '--url', url]);
    await install();
    mkdirSync(join(home, '.codex'));
    change(join(home, '.claude/settings.json'), (text) => text.replace('"SessionStart"', '"Other"').replace(url, ''));
    writeFileSync(join(home, '.claude.json'), '{}');
    rmSync(join(home, '.claude/commands/fable.md'));
    rmSync(join(home, '.config/opencode/plugins/tiergate.js'));
    change(join(home, '.config/opencode/opencode.json'), (text) => text.replace('"tiergate/auto"', '"mine"'));

    const { is, says } = await doctor();
    expect(is).toMatchObject({
      ...{ 'hooks:claude': 'fail', 'mcp:claude': 'fail', 'skills:claude': 'warn', 'proxy:claude': 'fail' },
      ...{ 'hooks:opencode': 'fail', 'mcp:opencode': 'pass', 'proxy:opencode': 'warn', 'wiring:codex': 'not-checked' },
    });
    expect(says['hooks:claude']).toMatch(/hooks.SessionStart.*tiergate install claude/);
    await install();
    expect((await doctor()).code).toBe(0);

    writeFileSync(join(home, '.claude.json'), '{"key": hunter2');
    const broken = await doctor();
    expect(broken.is).toMatchObject({ 'mcp:claude': 'fail', 'hooks:claude': 'pass' });
    expect(broken.stdout).not.toContain('hunter2');
    writeFileSync(join(home, 'installed.json'), '{');
    expect((await doctor()).is.wiring).toBe('fail');
  });
});

test.each([
  ['worker: claude', 'fail', 'claude is not installed'],
  [`worker: ${JSON.stringify([process.execPath, 'worker.js'])}`, 'pass', 'is installed'],
  ['wroker: claude', 'fail', 'worker'],
])('a loop with %j is a %s', async (text, verdict, words) => {
  const { home, doctor } = await startRig();
  mkdirSync(join(home, '.tiergate'));
  writeFileSync(join(home, '.tiergate/loop.yaml'), text);
  const { is, says } = await doctor();
  expect(is.loop).toBe(verdict);
  expect(says.loop).toContain(words);
});
