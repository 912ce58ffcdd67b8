// The built command, with every upstream on loopback and no port of the machine's own.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { type CliOptions, runCli, scratchHome } from '../support/cli.ts';
import { type AnthropicOptions, startAnthropic } from '../support/simulators.ts';

export const KEY = 'sk-test-anthropic';

export async function serve(listener: RequestListener, wanted = 0) {
  const server = createServer(listener);
  await once(server.listen(wanted, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const { port } = server.address();
  return { url: `http://127.0.0.1:${port}`, port: String(port), close };
}

/** A gateway in front of a simulator. It lists `models`, and may `rewrite` what is posted. */
export function serveInFront(upstream: string, { models = [], rewrite = (body) => body }) {
  return serve(async (incoming, response) => {
    if (incoming.method === 'GET') {
      const found = /^\/v1\/models(\?|$)/.test(incoming.url);
      return response.writeHead(found ? 200 : 404).end(JSON.stringify({ data: models.map((id) => ({ id })) }));
    }
    const { 'content-length': _, ...headers } = incoming.headers;
    const body = rewrite(await text(incoming));
    const reply = await fetch(upstream + incoming.url, { method: 'POST', headers, body });
    response.writeHead(reply.status).end(await reply.text());
  });
}

export async function startRig(settings?: string, options?: AnthropicOptions) {
  const claude = await startAnthropic(options);
  onTestFinished(claude.close);
  const home = scratchHome(settings);
  const usual = { TIERGATE_ANTHROPIC_BASE_URL: claude.url, ANTHROPIC_API_KEY: KEY, TIERGATE_PORT: '0' };
  const cli = (args: string[], { env, cwd = home }: CliOptions = {}) =>
    runCli(args, { home, cwd, env: { ...usual, ...env } });

  /** `is` has each check's status, and `says` its words. */
  async function doctor({ live = false, ...more }: CliOptions & { live?: boolean } = {}) {
    const result = await cli(['doctor', '--json', ...(live ? ['--live'] : [])], more);
    const report = JSON.parse(result.stdout || JSON.stringify({ checks: [{ check: result.stderr }] }));
    const each = (value) => Object.fromEntries(report.checks.map((finding) => [finding.check, value(finding)]));
    return { ...result, report, is: each(({ status }) => status), says: each(({ detail, fix }) => `${detail} ${fix}`) };
  }
  return { claude, home, usual, cli, doctor };
}

/** An answer that comes in two parts. Translated deltas that arrive together are joined, as if a gateway buffered them. */
export const SLOW_COUNT = { text: Array.from({ length: 40 }, (_, n) => `${n + 1} `), stallAfter: 20, stallMs: 1500 };
