import { defineConfig } from 'vitest/config';

/** These start many processes or run many cases, and are left to `npm run test:full`. */
export const SLOW = [
  'test/full/**/*.test.ts',
  'test/agents/{cline,continue,copilot,crush,kilo}.test.ts',
  'test/{clouds/*,simulators/clouds}.test.ts',
  'test/{doctor,routing-helper,service}/*.test.ts',
  'test/adviser/{arch-eval,review,consult,plan-commands,providers,with-login}.test.ts',
  'test/{install/{install,hosts},hooks/hosts,memory/conversations,replay/replay,reports/outcomes,reports/baseline}.test.ts',
  'test/{cli/models,cli/run,cli/provider-keys,evidence/commands,evidence/verified,mcp/adviser}.test.ts',
  'test/loop/{autonomy,everyday,faults,optional,goals,supervise,sandbox,isolation,upgrade,remote-git}.test.ts',
  'test/trial/trial.test.ts',
  'test/cli/{prompt-and-assets,project-files}.test.ts',
  'test/redteam/{scan,heal}.test.ts',
  'test/loop/diff-policy-*.test.ts',
  'test/{budget/trials,budget/unsent,cli/reload,evidence/shell-results,gateway/{hosts,long-calls,upstream-errors},install/git}.test.ts',
  'test/properties/{histories,streams,tagged-context}.test.ts',
  'test/routes/{history-cache,value-limit}.test.ts',
  'test/upstreams/{chat-providers,openrouter,endings,gemini,images,responses,streamed-calls,transport}.test.ts',
];

export default defineConfig({
  // No test mocks a module, so files share their workers' loaded code, which is much of the run's time.
  test: {
    include: ['test/**/*.test.ts'],
    exclude: SLOW,
    setupFiles: ['test/support/no-metadata-server.ts'],
    isolate: false,
    unstubEnvs: true,
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000 } },
    maxWorkers: 3,
  },
});
