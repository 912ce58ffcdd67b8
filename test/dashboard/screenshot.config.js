import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/dashboard/screenshot.ts'],
    setupFiles: ['test/support/no-metadata-server.ts'],
    testTimeout: 120_000,
  },
});
