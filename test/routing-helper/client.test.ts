// The client that pi's extension uses, against the real helper and against broken ones.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createHelperClient } from '../../src/agents/shared/helper-client.ts';
import { NO_USAGE } from '../../src/core/record.ts';
import { REQUEST_ID_HEADER } from '../../src/gateway/headers.ts';
import { shippedPath } from '../../src/lib/package.ts';
import { runCli, scratchHome } from '../support/cli.ts';
import { says, startHelper, USAGE } from './support.ts';

const PLAN = 'tier:fable Design a parser.';
const withScript = (script) => [process.execPath, '-e', script, '--'];

function openClient({
  program = [process.execPath, shippedPath('bin', 'tiergate.js')],
  home = scratchHome(),
  ...given
} = {}) {
  const warnings = [];
  const client = createHelperClient({
    self: { program, flags: [], env: { HOME: home, TIERGATE_HOME: home } },
    cwd: home,
    modelIds: ['claude-fable-5', 'claude-fable-5-1', 'claude-opus-5-5'],
    callModel: async () => ({ usage: NO_USAGE }),
    warn: (cause) => warnings.push(cause),
    ...given,
  });
  onTestFinished(() => client.close());
  function start() {
    client.connect();
    const thread = { thread: 'one', isSubagent: false, headers: {}, system: '', model: 'claude-opus-5-5', windows: [] };
    return client.ask('start', ({ diffHistory }) => ({ ...thread, ...diffHistory('one', says(PLAN)) }));
  }
  return { client, warnings, start };
}

test("a tier gets a model that the agent has, and is billed whatever Claude Code's windows say", async () => {
  const subscriber = startHelper();
  const { home } = subscriber;
  const windows = [{ name: 'five-hour', percentUsed: 95 }];
  await subscriber.end(await subscriber.start(says('Add a flag.')), 'ok', { windows });
  await subscriber.close();

  const { client, start } = openClient({ home });
  const { step, target } = await start();
  expect(target.model).toBe('claude-fable-5-1');
  const answer = { text: 'Done.', callIds: [], outputChars: 5 };
  await client.ask('end', () => ({ step, outcome: 'ok', usage: USAGE, isCommitted: true, answer, windows: [] }));
  const log = JSON.parse((await runCli(['log', '--json'], { home })).stdout);
  expect(log.map(({ subscription }) => Boolean(subscription))).toEqual([false, true]);
  expect((await startHelper({ home }).start(says('Add a test.'))).status).toContain('not billed');
});

test('it stands aside for a proxy, without a warning', async () => {
  const server = createServer((_, response) => response.setHeader(REQUEST_ID_HEADER, 'req_1').end());
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { start, warnings } = openClient({ baseUrl: `http://127.0.0.1:${server.address().port}` });
  expect([await start(), await start(), warnings]).toEqual([undefined, undefined, []]);
});

const OPENED = `console.log('{"id":0,"result":{"isProxied":false}}')`;

test.for([
  ['could not be started', [shippedPath('no-such-program')]],
  ['has ended', withScript('')],
  ['could not be read', withScript('console.log("hello")')],
])('a helper that fails is reported once: %s', async ([cause, program]) => {
  const { start, warnings } = openClient({ program });
  expect([await start(), await start()]).toEqual([undefined, undefined]);
  expect(warnings).toEqual([expect.stringContaining(cause)]);
});

test('a helper that falls silent is given up', async () => {
  const { start, warnings } = openClient({ program: withScript(`process.stdin.once('data', () => ${OPENED})`) });
  expect(await start()).toBeUndefined();
  expect(warnings).toEqual(['its helper process did not answer in time']);
});

test('the helper inherits no credential', async () => {
  for (const name of ['API_KEY', 'AUTH_TOKEN', 'OAUTH_TOKEN']) vi.stubEnv(`ANTHROPIC_${name}`, 'made-up');
  onTestFinished(() => void vi.unstubAllEnvs());
  const count = `console.error('tiergate: found', Object.values(process.env).filter((value) => value === 'made-up').length)`;
  const { start, warnings } = openClient({ program: withScript(count) });
  await start();
  expect(warnings).toEqual(['found 0']);
});
