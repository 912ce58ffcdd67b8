import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';
import { startGoogle } from '../support/gemini/proxy.ts';
import { startAnthropic } from '../support/simulators.ts';

const KEY = 'sk-test-anthropic';

async function setUp(provider, key = `${KEY}\n`) {
  const claude = await startAnthropic();
  onTestFinished(() => claude.close());
  const settings = { providers: { anthropic: { baseUrl: claude.url, ...provider } }, routing: { judge: false } };
  const home = scratchHome(JSON.stringify(settings));
  const writeKey = (text) => writeFileSync(join(home, 'key'), text);
  writeKey(key);
  return { claude, home, writeKey };
}

const ask = ({ url }) =>
  fetch(`${url}/v1/messages`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'sonnet', max_tokens: 100, messages: [{ role: 'user', content: 'hello' }] }),
  });

describe('a key from a file or a command', () => {
  it.each([
    ['with a line end', `${KEY}\n`],
    ['as Notepad saves it', `\ufeff${KEY}\r\n`],
    ['as PowerShell writes it', Buffer.from(`\ufeff${KEY}\r\n`, 'utf16le')],
  ])('is read from a file %s, and replaces the variable', async (_, key) => {
    const { home } = await setUp({ apiKeyFile: 'key' }, key);
    expect((await ask(await serveCli({ home, env: { ANTHROPIC_API_KEY: 'another' } }))).status).toBe(200);
  });

  it('runs the command once, and once more when the key is rejected', async () => {
    const { home, writeKey } = await setUp({ apiKeyCommand: 'echo ran >> runs; cat key' }, 'sk-expired');
    const server = await serveCli({ home });
    writeKey(KEY);
    const replies = await Promise.all([ask(server), ask(server), ask(server)]);
    expect([...replies, await ask(server)].map(({ status }) => status)).toEqual([200, 200, 200, 200]);
    expect(readFileSync(join(home, 'runs'), 'utf8')).toBe('ran\nran\n');
  });

  it('gives up on a command whose every key is rejected', async () => {
    const { claude, home } = await setUp({
      apiKeyCommand: 'echo ran >> runs; echo "sk-wrong-$(wc -l < runs | tr -d " ")"',
    });
    expect((await ask(await serveCli({ home }))).status).toBe(401);
    expect(claude.calls.filter(({ body }) => body.model === 'claude-sonnet-5-6')).toHaveLength(2);
  });

  it.each([
    [{ apiKeyFile: 'absent' }, KEY, /providers.anthropic.apiKeyFile: Cannot read .*absent: there is no such file/],
    [{ apiKeyFile: 'key' }, '\n', /It gave no key/],
    [{ apiKeyFile: 'key' }, `ANTHROPIC_API_KEY=${KEY}`, /the key alone/],
    [{ apiKeyCommand: 'cat key; echo login: me' }, `${KEY}\n`, /the key alone, on one line/],
    [{ apiKeyCommand: `echo ${KEY} >&2; exit 3` }, KEY, /apiKeyCommand: The command failed \(3\)/],
    [{ apiKeyFile: 'key', apiKeyEnv: 'MY_KEY' }, KEY, /cannot be set together with apiKeyEnv/],
    [{ apiKeyFile: 'key', baseUrl: 'http://llm.example.com' }, KEY, /would travel unencrypted/],
  ])('stops the start with the cause, and without the key: %j', async (provider, key, cause) => {
    const { home } = await setUp(provider, key);
    const { code, stderr } = await runCli(['serve', '0'], { home });
    expect([code, stderr]).toEqual([2, expect.stringMatching(cause)]);
    expect(stderr).not.toContain(KEY);
  });

  it.each([[['claude-sonnet-5-6', 'claude-sonnet-5-6@spare']], [['claude-sonnet-5-6@spare', 'claude-sonnet-5-6']]])(
    'may fail for one host of %j, and the other answers',
    async (sonnet) => {
      const { claude, home } = await setUp({});
      const providers = {
        anthropic: { baseUrl: claude.url, apiKeyFile: 'key' },
        spare: { api: 'anthropic', baseUrl: claude.url, apiKeyCommand: 'exit 3' },
      };
      writeFileSync(join(home, 'tiergate.yaml'), JSON.stringify({ providers, tiers: { sonnet } }));
      const reply = await ask(await serveCli({ home }));
      expect([reply.status, reply.headers.get('x-tiergate-model')]).toEqual([200, 'claude-sonnet-5-6']);
      const { code, stderr } = await runCli(['run', '--', process.execPath, '-e', ''], { home });
      expect([code, stderr]).toEqual([0, expect.stringContaining('providers.spare.apiKeyCommand: The command failed')]);
    },
  );

  it('reaches no agent in the variable that the command read it from', async () => {
    const { home } = await setUp({ apiKeyCommand: 'echo $MINE' });
    const print = [process.execPath, '-p', 'process.env.MINE + " " + process.env.OTHER'];
    const { stdout } = await runCli(['run', '--', ...print], { home, env: { MINE: KEY, OTHER: 'kept' } });
    expect(stdout).toBe('undefined kept\n');
  });

  it('is read again when Gemini rejects it, which it does with a 400', async () => {
    const { gemini, env } = await startGoogle();
    const settings = { use: 'google', providers: { google: { baseUrl: gemini.url, apiKeyFile: 'key' } } };
    const home = scratchHome(JSON.stringify(settings));
    writeFileSync(join(home, 'key'), 'revoked-key');
    const server = await serveCli({ home });
    writeFileSync(join(home, 'key'), env.GEMINI_API_KEY);
    expect((await ask(server)).status).toBe(200);
  });

  it('is checked by doctor', async () => {
    const findKeyCheck = async (provider) => {
      const { stdout } = await runCli(['doctor', '--json'], await setUp(provider));
      return JSON.parse(stdout).checks.find(({ check }) => check === 'key:anthropic');
    };
    expect(await findKeyCheck({ apiKeyFile: 'key' })).toMatchObject({ status: 'pass' });
    expect(await findKeyCheck({ apiKeyCommand: 'exit 1' })).toMatchObject({ status: 'fail' });
  });
});

it('sends a bearer key and further headers to a Messages provider', async () => {
  const provider = { apiKeyFile: 'key', apiKeyHeader: 'Authorization', headers: { 'x-team': 'blue' } };
  const { claude, home } = await setUp(provider);
  expect((await ask(await serveCli({ home }))).status).toBe(200);
  expect(claude.calls[0].headers).toMatchObject({ authorization: `Bearer ${KEY}`, 'x-team': 'blue' });
  expect(claude.calls[0].headers['x-api-key']).toBeUndefined();
});

describe("another provider's key in the shell", () => {
  const env = { OPENROUTER_API_KEY: 'sk-or-test' };
  const LINE = 'OPENROUTER_API_KEY is set. To use it, add `use: openrouter` to tiergate.yaml';

  it.each([[['run', '--', 'true']], [['doctor']]])('is named by %j, and is not billed', async (args) => {
    const { stdout, stderr } = await runCli(args, { env });
    expect(stdout + stderr).toContain(LINE);
    expect(stdout + stderr).toContain('preview mode');
  });

  it('is named by serve', async () => {
    const server = await serveCli({ env });
    await expect.poll(() => server.output.stdout).toContain(LINE);
  });

  it('is not mentioned when a key is in use', async () => {
    const { stderr } = await runCli(['run', '--use', 'openrouter', '--', 'true'], {
      env: { ...env, OPENAI_API_KEY: 'o' },
    });
    expect(stderr).toContain('this run is billed to your OPENROUTER_API_KEY');
    expect(stderr).not.toContain('OPENAI_API_KEY');
  });
});
