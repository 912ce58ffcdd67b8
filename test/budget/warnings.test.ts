import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { record } from '../store/fixtures.ts';
import { runCli } from '../support/cli.ts';
import { agent } from '../support/clients.ts';
import { SONNET, startProxy } from '../support/proxy.ts';
import { soon } from '../support/wait.ts';
import { NOON, setUp } from './fixtures.ts';

test('a cap warns once among processes, and again when it is raised or resets', async () => {
  const first = await setUp({ daily: 10e9 });
  const second = await setUp({ daily: 10e9 }, { path: first.path });
  const asked = vi.spyOn(first.store, 'firstTime');
  await first.spend(7.99);
  expect(asked).not.toHaveBeenCalled();
  await first.spend(0.01);
  await first.spend(0.5);
  await second.spend(0.5);
  expect(asked).toHaveBeenCalledOnce();
  await second.budget.raiseToday(10e9);
  await second.spend(7);
  second.clock.at += 86_400_000;
  await second.spend(9);
  await Promise.all([first.budget.close(), second.budget.close()]);
  expect([...first.warnings, ...second.warnings]).toEqual([
    'tiergate: $8.00 of the $10.00 daily budget is spent. It resets at 2026-12-26 00:00 UTC.',
    expect.stringContaining('$16.00 of the $20.00'),
    expect.stringContaining('$9.00 of the $10.00'),
  ]);
});

test('every kind of cap warns, and a warning that the store held up comes with the next request', async () => {
  const posted = [];
  const limits = {
    daily: 1e9,
    monthly: 1e9,
    tierDaily: { fable: 1e9 },
    conversation: 1e9,
    run: { id: 'r', limit: 1e9 },
  };
  const { spend, store, budget } = await setUp(limits, { announce: async (warning) => void posted.push(warning) });
  const key = { name: 'ci', daily: 1e9, monthly: 1e9 };
  const fields = () => ({ key, record: record({ at: NOON, key: 'ci', conversation: '<!channel>' }) });
  vi.spyOn(store, 'firstTime').mockRejectedValueOnce(new Error('locked'));
  await spend(0.8, fields());
  await spend(0, fields());
  await budget.close();
  expect(posted.map(({ scope }) => scope).join(' ')).toBe(
    'monthly tier:fable key:daily key:monthly conversation run daily',
  );
  expect(posted[4]).toMatchObject({ key: 'ci', conversation: '<!channel>', resetsAt: null });
  expect(posted[4].text).not.toContain('channel');
});

async function startHook(answer) {
  const posts = [];
  const server = createServer(async (request, response) => {
    posts.push(await json(request));
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return { posts, server, url: `http://127.0.0.1:${server.address().port}/SECRET` };
}

async function spendMost(budgets, env) {
  const proxy = await startProxy({ settings: { budgets: { dailyUsd: 1, ...budgets } }, env });
  proxy.claude.next({ usage: { input_tokens: 400_000, output_tokens: 0 } });
  expect((await agent(proxy, { model: SONNET }).say('Go')).stop).toBe('done');
  return proxy;
}

test('the webhook does not hold up the request, and a server that stops waits for it', async () => {
  const replies = [];
  const hook = await startHook((response) => replies.push(response));
  const proxy = await spendMost({ webhook: hook.url });
  await soon(() => expect(replies).toHaveLength(1));
  setTimeout(() => replies[0].writeHead(307, { location: '/elsewhere' }).end(), 50);
  await proxy.restart();
  expect(hook.posts).toEqual([
    {
      event: 'budget.warning',
      text: expect.stringContaining('$0.80 of the $1.00 daily budget'),
      scope: 'daily',
      limitUsd: 1,
      spentUsd: 0.8,
      resetsAt: expect.any(String),
    },
  ]);
  expect(proxy.logged.join('')).toMatch(/\$0\.80 of the \$1\.00.*did not reach the webhook \(it answered 307\)/s);
  expect(proxy.logged.join('')).not.toContain('SECRET');
});

test('the webhook goes through the corporate proxy, and a failure does not quote it', async () => {
  const { server, url } = await startHook(() => {});
  const tunnels = [];
  server.on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const proxy = await spendMost({ webhook: 'https://secret.invalid/SECRET' }, { HTTPS_PROXY: new URL(url).origin });
  await proxy.restart();
  expect(tunnels).toEqual(['secret.invalid:443']);
  expect(proxy.logged.join('')).toContain('did not reach the webhook');
  expect(proxy.logged.join('')).not.toMatch(/secret/i);
});

test("the status line warns of the last turn's conversation", async () => {
  const { home } = await spendMost({ dailyUsd: 50, conversationUsd: 1 });
  expect((await runCli(['status', '--line'], { home })).stdout).toContain('$0.80 of $1.00 conversation!');
});
