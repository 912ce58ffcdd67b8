import { once } from 'node:events';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { scratchHome } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { AWS_KEY, BEDROCK_KEY } from '../support/clouds/bedrock.ts';
import { ENTRA_TOKEN } from '../support/clouds/foundry.ts';
import { writeGoogleCredentials } from '../support/clouds/vertex.ts';
import { NO_AWS_KEY, startOnCloud } from './rig.ts';

const ask = (proxy) => agent(proxy).say('Hi');
const rejected = (text) => ({ status: 401, error: expect.stringContaining(text) });

function writeAwsFile(folder, name, text) {
  mkdirSync(join(folder, '.aws'), { recursive: true });
  writeFileSync(join(folder, '.aws', name), text);
}
const toProfile = (id, secret) => `[work]\naws_access_key_id = ${id}\naws_secret_access_key = ${secret}\n`;

test('a Bedrock API key comes before the credential chain', async () => {
  const { proxy, cloud } = await startOnCloud('bedrock', { env: { AWS_BEARER_TOKEN_BEDROCK: BEDROCK_KEY } });
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
  expect(cloud.received[0].headers.authorization).toBe(`Bearer ${BEDROCK_KEY}`);
});

test('a login after the start, and a later renewal of the profile, need no restart', async () => {
  const keys = { FIRST: { secret: 'first-secret' }, SECOND: { secret: 'second-secret' } };
  const options = { env: { ...NO_AWS_KEY, AWS_PROFILE: 'work' }, simulator: { keys } };
  const { proxy, cloud, folder } = await startOnCloud('bedrock', options);
  expect(await ask(proxy)).toMatchObject(rejected('`aws sso login --profile work`'));
  expect(cloud.received).toEqual([]);
  expect((await proxy.last()).costUsd).toBe(0);

  writeAwsFile(folder, 'credentials', toProfile('FIRST', 'first-secret'));
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
  keys.FIRST.expired = true;
  expect(await ask(proxy)).toMatchObject(rejected('is expired. Renew your AWS credentials'));
  keys.FIRST.expired = false;
  await ask(proxy);

  keys.FIRST.expired = true;
  writeAwsFile(folder, 'credentials', toProfile('SECOND', 'second-secret'));
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
});

test("a profile's command runs once, and what it prints when it fails is shown nowhere", async () => {
  const { proxy, folder } = await startOnCloud('bedrock', { provider: { profile: 'work' } });
  writeAwsFile(folder, 'config', '[profile work]\ncredential_process = sh -c "echo hunter2-secret >&2; exit 1"\n');
  const failed = await ask(proxy);
  expect(failed).toMatchObject(rejected('aws sts get-caller-identity'));
  expect(failed.raw + proxy.logged.join()).not.toContain('hunter2');

  const { id: AccessKeyId, secret: SecretAccessKey, sessionToken: SessionToken } = AWS_KEY;
  const file = join(folder, 'key.json');
  writeFileSync(file, JSON.stringify({ Version: 1, AccessKeyId, SecretAccessKey, SessionToken }));
  writeAwsFile(folder, 'config', `[profile work]\ncredential_process = cat ${file}\n`);
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
  rmSync(file);
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
});

test("a role's credentials are fetched through the corporate proxy", async () => {
  const { id, secret, sessionToken } = AWS_KEY;
  const fields = `<AccessKeyId>${id}</AccessKeyId><SecretAccessKey>${secret}</SecretAccessKey><SessionToken>${sessionToken}</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>`;
  const result = `<AssumeRoleWithWebIdentityResult><Credentials>${fields}</Credentials></AssumeRoleWithWebIdentityResult>`;
  const asked = [];
  let isDown = true;
  // It is the proxy, and the token service at the other end of its tunnels.
  const corporate = createServer((_, res) => res.end(`<Response>${result}</Response>`));
  corporate.on('connect', ({ url }, socket) => {
    asked.push(url);
    if (isDown) return void socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    corporate.emit('connection', socket);
  });
  await once(corporate.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => corporate.close().closeAllConnections());
  const tokenFile = join(scratchHome(), 'token');
  writeFileSync(tokenFile, 'made-up-token');
  const env = {
    ...NO_AWS_KEY,
    HTTP_PROXY: `http://127.0.0.1:${corporate.address().port}`,
    AWS_ENDPOINT_URL_STS: 'http://sts.test',
    AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/test',
    AWS_WEB_IDENTITY_TOKEN_FILE: tokenFile,
    AWS_MAX_ATTEMPTS: '1',
  };
  const { proxy } = await startOnCloud('bedrock', { env });
  expect(await ask(proxy)).toMatchObject({ status: 502, error: expect.stringContaining('HTTPS_PROXY') });
  expect((await proxy.last()).costUsd).toBe(0);
  isDown = false;
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
  expect(new Set(asked)).toEqual(new Set(['sts.test:80']));
});

test.each([
  ['bedrock', { AWS_SECRET_ACCESS_KEY: 'wrong-secret-value' }, 'Renew AWS_ACCESS_KEY_ID'],
  ['bedrock', { AWS_BEARER_TOKEN_BEDROCK: 'wrong-secret-value' }, 'Make AWS_BEARER_TOKEN_BEDROCK give'],
  ['vertex', { GOOGLE_APPLICATION_CREDENTIALS: '' }, 'gcloud auth application-default login'],
  ['vertex', { ANTHROPIC_VERTEX_PROJECT_ID: '' }, 'Set providers.vertex.project'],
  ['foundry', { ANTHROPIC_FOUNDRY_API_KEY: 'wrong-secret-value' }, 'Make ANTHROPIC_FOUNDRY_API_KEY give'],
])('%s with %j names the fix, tries no other tier, and shows no secret', async (use, env, fix) => {
  const { proxy, cloud } = await startOnCloud(use, { env });
  const answer = await ask(proxy);
  expect(answer).toMatchObject(rejected(fix));
  expect(cloud.received.length).toBeLessThanOrEqual(1);
  const shown = answer.raw + proxy.logged.join() + JSON.stringify(await proxy.last());
  for (const secret of ['wrong-secret-value', AWS_KEY.sessionToken]) expect(shown).not.toContain(secret);
});

test('a Google token is fetched once, and again when it is revoked', async () => {
  const { proxy, cloud } = await startOnCloud('vertex');
  const countTokenCalls = () => cloud.received.filter(({ path }) => path === '/v1/token').length;
  await Promise.all([ask(proxy), ask(proxy)]);
  expect(countTokenCalls()).toBe(1);
  cloud.tokens.clear();
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
  expect(countTokenCalls()).toBe(2);
});

test('a missing permission has the credentials read again once, since a new login may have it', async () => {
  const { proxy, cloud } = await startOnCloud('vertex', { provider: { project: 'other-project' } });
  expect(await agent(proxy, { model: 'claude-opus-5-6' }).say('Hi')).toMatchObject({ status: 403 });
  const count = (pattern) => cloud.received.filter(({ path }) => pattern.test(path)).length;
  expect([count(/^\/v1\/token$/), count(/claude-opus/)]).toEqual([2, 2]);
});

test('a broken file of Google credentials is not quoted, and works once it is mended', async () => {
  const { proxy, cloud, folder } = await startOnCloud('vertex');
  writeFileSync(join(folder, 'google.json'), '{"private_key": hunter2-secret');
  const failed = await ask(proxy);
  expect(failed).toMatchObject(rejected('GOOGLE_APPLICATION_CREDENTIALS'));
  expect(failed.raw + proxy.logged.join()).not.toContain('hunter2');
  writeGoogleCredentials(folder, cloud.url);
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
});

test.each([
  ['foundry', ENTRA_TOKEN, {}],
  ['vertex', 'ya29.from-a-command', { apiKey: 'ya29.from-a-command' }],
  ['bedrock', BEDROCK_KEY, {}],
])("%s takes a command's token as a bearer token", async (use, token, simulator) => {
  const { proxy, cloud } = await startOnCloud(use, { provider: { apiKeyCommand: `echo ${token}` }, simulator });
  expect(await ask(proxy)).toMatchObject({ stop: 'done' });
  expect(cloud.received.map(({ headers }) => headers.authorization)).toEqual([`Bearer ${token}`]);
});

test.each([
  ['bedrock', { provider: { geography: 'eu' } }, 404, 'Check providers.bedrock.region and .geography'],
  ['vertex', { provider: { region: 'us-east5' } }, 404, 'need global, us or eu'],
  ['vertex', { provider: { project: 'other-project' } }, 403, 'The project other-project needs'],
  ['foundry', { simulator: { aliases: {} } }, 404, 'models.claude-opus-5-6.sentId'],
])('%s with %j says why the model is not there', async (use, options, status, fix) => {
  const { proxy } = await startOnCloud(use, options);
  const answer = await agent(proxy, { model: 'claude-opus-5-6' }).say('Hi');
  expect(answer).toMatchObject({ status, error: expect.stringContaining(fix) });
});
