import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Real agents race their own timers and background jobs, so a case fails only if it fails twice.
  test: {
    include: ['.ci/*.test.ts'],
    setupFiles: ['test/support/no-metadata-server.ts'],
    testTimeout: 120_000,
    hookTimeout: 60_000,
    retry: 1,
    reporters: ['verbose'],
  },
});
