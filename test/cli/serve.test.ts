import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runCli, scratchHome, serveCli } from '../support/cli.ts';

it.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)('serves until %s, and then stops cleanly', async (signal) => {
  const { url, child, exited } = await serveCli();
  expect(await (await fetch(`${url}/health`)).json()).toMatchObject({ mode: 'preview' });
  child.kill(signal);
  const { code, stdout, stderr } = await exited;
  expect(code).toBe(0);
  expect(stdout).toMatch(/mode +preview: .*ANTHROPIC_API_KEY.*fable +claude-fable-5-2.*cap +\$50.00 a day/s);
  expect(stdout).toContain(`ANTHROPIC_BASE_URL=${url} ANTHROPIC_AUTH_TOKEN=unused claude --model auto`);
  expect(stderr).toContain(`"signal":"${signal}"`);
});

it('names a taken port, and never prints its token', async () => {
  const { url, output } = await serveCli({ env: { TIERGATE_PROXY_AUTH_TOKEN: 'SECRET' } });
  const { port } = new URL(url);
  expect(await runCli(['router', port])).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(port) });
  expect((await runCli(['serve', '--port', port])).stderr).toContain(`:${port}: the port is in use`);
  expect(output.stdout + output.stderr).not.toContain('SECRET');
});

it('names a home that cannot be written', async () => {
  const result = await runCli(['serve', '0'], { home: join(scratchHome(''), 'tiergate.yaml', 'home') });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('TIERGATE_HOME') });
});

it('does not start off loopback without a token', async () => {
  const result = await runCli(['serve', '0', '--host', '0.0.0.0']);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('TIERGATE_PROXY_AUTH_TOKEN') });
});
