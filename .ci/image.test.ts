// The Dockerfile's result, started as `docker run` and as compose.yaml would start it.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { shippedPath } from '../src/lib/package.ts';
import { readJudged, verdict, withJudge } from '../test/support/judge.ts';
import { startPostgres } from '../test/support/postgres.ts';
import { startAnthropic } from '../test/support/simulators.ts';
import { buildImage } from './image.build.ts';

const scratch = mkdtempSync(join(tmpdir(), 'tiergate-image-'));
const service = parse(readFileSync(shippedPath('compose.yaml'), 'utf8')).services.tiergate;
const secrets = { ANTHROPIC_API_KEY: 'sk-test-anthropic', TIERGATE_PROXY_AUTH_TOKEN: randomUUID() };
let image: ReturnType<typeof buildImage>;

beforeAll(() => {
  chmodSync(scratch, 0o755);
  image = buildImage(shippedPath(), scratch);
}, 600_000);
afterAll(() => rmSync(scratch, { recursive: true, force: true }), 600_000);

function start([program, ...args]: string[], env = {}) {
  const child = spawn(program, args, { cwd: image.at('.'), env: { ...image.env, ...env }, ...image.user });
  onTestFinished(() => void child.kill('SIGKILL'));
  const ended = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
  return { child, ended: ended.then(([[code], stdout, stderr]) => ({ code, stdout, stderr })) };
}

const startContainer = (env = {}) => start([...image.commands.ENTRYPOINT, ...image.commands.CMD], env);

async function freePort(): Promise<string> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return String(port);
}

async function servesOneRequest(variables) {
  const claude = await startAnthropic({ respond: withJudge(() => verdict('plan')) });
  onTestFinished(() => claude.close());
  const env = { ...variables, TIERGATE_PORT: await freePort(), TIERGATE_ANTHROPIC_BASE_URL: claude.url };
  const health = async () => (await start(image.commands.HEALTHCHECK, env).ended).code;
  expect(await health()).toBe(1);

  const container = startContainer(env);
  await Promise.race([
    expect.poll(health, { timeout: 20_000 }).toBe(0),
    container.ended.then(({ stderr }) => Promise.reject(new Error(`It ended early: ${stderr}`))),
  ]);
  const reply = await fetch(`http://127.0.0.1:${env.TIERGATE_PORT}/v1/messages`, {
    method: 'POST',
    headers: {
      'content-type': 'application/json',
      'anthropic-version': '2023-06-01',
      'x-api-key': secrets.TIERGATE_PROXY_AUTH_TOKEN,
    },
    body: JSON.stringify({
      model: 'auto',
      max_tokens: 4000,
      messages: [{ role: 'user', content: 'plan the migration' }],
    }),
  });
  expect(await reply.json()).toMatchObject({ type: 'message', stop_reason: 'end_turn' });
  expect(claude.calls.map(({ body }) => readJudged(body))).toEqual(['plan the migration', undefined]);

  container.child.kill('SIGTERM');
  expect(await container.ended).toMatchObject({ code: 0 });
  const spend = JSON.parse(
    (await start([image.at('/usr/local/bin/tiergate'), 'cost', '--since', '1h', '--json'], env).ended).stdout,
  );
  expect(spend.requests).toBe(1);
  expect(spend.totalUsd).toBeGreaterThan(0);
}

test('the image does not start without a token', async () => {
  const { code, stderr } = await startContainer().ended;
  expect([code, stderr]).toEqual([2, expect.stringContaining('TIERGATE_PROXY_AUTH_TOKEN')]);
});

test('it serves from its volume', { retry: 0 }, async () => {
  await servesOneRequest({ ...secrets, TIERGATE_TRUST_PROXY_TLS_TERMINATION: 'true' });
  expect(existsSync(image.at('/data/tiergate.db'))).toBe(true);
});

test("it serves from PostgreSQL with compose.yaml's variables", async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.remove);
  const { host, pathname, password } = new URL(postgres.url);
  const given = { ...secrets, POSTGRES_PASSWORD: password };
  const filled = (value) => value.replace(/\$\{(\w+):(?:-(.*)|\?.*)\}/, (_, name, fallback) => given[name] ?? fallback);
  const env = Object.fromEntries(Object.entries(service.environment).map(([name, value]) => [name, filled(value)]));
  await servesOneRequest({
    ...env,
    TIERGATE_STORE_URL: Object.assign(new URL(env.TIERGATE_STORE_URL), { host, pathname }).href,
  });
});

test("compose.yaml publishes the image's port on loopback, and waits out a shutdown", () => {
  expect(image.ports).toEqual([image.env.TIERGATE_PORT]);
  expect(service.ports).toEqual([`127.0.0.1:8080:${image.env.TIERGATE_PORT}`]);
  const graceMs = Number.parseInt(service.stop_grace_period, 10) * 1000;
  expect(graceMs).toBeGreaterThan(Number(service.environment.TIERGATE_SHUTDOWN_MS));
});
