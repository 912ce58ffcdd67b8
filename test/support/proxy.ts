// The proxy on a real socket, in front of the two strict simulators. Everything ends with the test.
import { onTestFinished } from 'vitest';
import { startServer } from '../../routes/server.ts';
import { createLogger } from '../../src/cli/logger.ts';
import { loadConfig } from '../../src/config/load.ts';
import type { Clock } from '../../src/gateway/clock.ts';
import type { RequestOverrides } from '../../src/gateway/services.ts';
import { scratchHome } from './cli.ts';
import type { Json } from './simulator-types.ts';
import { type AnthropicOptions, type OpenAIOptions, startAnthropic, startOpenAI } from './simulators.ts';

export const FABLE = 'claude-fable-5-2';
export const OPUS = 'claude-opus-5-6';
export const SONNET = 'claude-sonnet-5-6';
export const HAIKU = 'claude-haiku-5-5';
/** The model on the Chat simulator. */
export const SMALL = 'small-1';

export interface ProxyOptions {
  /**
   * Merged over a file that declares SMALL, one section deep. The file turns the judge off, since its calls would take
   * a test's scripted replies. For the default, pass `routing: { judge: undefined }`.
   */
  settings?: Json;
  env?: Record<string, string | undefined> | ((urls: { claude: string; host: string }) => Json);
  anthropic?: AnthropicOptions;
  openai?: OpenAIOptions;
  clock?: Partial<Clock>;
  overrides?: RequestOverrides;
}

export async function startProxy({ settings = {}, env, anthropic, openai, clock, overrides }: ProxyOptions = {}) {
  const claude = await startAnthropic(anthropic);
  const host = await startOpenAI(openai);
  const variables = typeof env === 'function' ? env({ claude: claude.url, host: host.url }) : env;
  const prices = { input: 0.3, output: 1.2, cacheRead: 0.006 };
  const { providers, models, ...others } = settings;
  const routing = { judge: false, ...settings.routing };
  const declared = {
    providers: {
      ...providers,
      host: { api: 'openai-chat', baseUrl: `${host.url}/v1`, apiKeyEnv: 'HOST_KEY', ...providers?.host },
    },
    models: {
      ...models,
      [SMALL]: { provider: 'host', prices, context: 200_000, maxOutput: 16_000, documents: true, ...models?.[SMALL] },
    },
  };
  const home = scratchHome(
    JSON.stringify({ ...(variables?.UPSTREAM_OPENAI_URL ? settings : { ...declared, ...others }), routing }),
  );
  const logged: string[] = [];

  function start() {
    const config = loadConfig({
      port: '0',
      env: {
        TIERGATE_HOME: home,
        TIERGATE_LOG_LEVEL: 'trace',
        TIERGATE_ANTHROPIC_BASE_URL: claude.url,
        ANTHROPIC_API_KEY: 'sk-test-anthropic',
        HOST_KEY: 'sk-test-openai',
        ...variables,
      },
    });
    return startServer(config, createLogger(config, { write: (line) => logged.push(line) }), {
      clock: { retryMs: 5, ...clock },
      overrides,
    });
  }

  let server = await start();
  onTestFinished(async () => {
    await server.close(0);
    await Promise.all([claude.close(), host.close()]);
  });

  const get = async (path: string): Promise<Json> => (await fetch(server.url + path)).json();
  return {
    claude,
    host,
    home,
    logged,
    get url() {
      return server.url;
    },
    get,
    /** The newest record. */
    last: async (): Promise<Json> => (await get('/tiergate/requests?limit=1'))[0],
    post: (path: string, body: Json, init: RequestInit = {}) =>
      fetch(server.url + path, {
        ...init,
        method: 'POST',
        headers: { 'content-type': 'application/json', ...init.headers },
        body: typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body),
      }),
    async restart(meanwhile?: () => unknown, deadlineMs?: number) {
      await server.close(deadlineMs);
      await meanwhile?.();
      server = await start();
    },
  };
}

export type Proxy = Awaited<ReturnType<typeof startProxy>>;
