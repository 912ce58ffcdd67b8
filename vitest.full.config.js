import { defineConfig } from 'vitest/config';
import quick, { SLOW } from './vitest.config.js';

// The slow cases, and the store's and the budget's cases on PostgreSQL too.
export default defineConfig({
  test: {
    ...quick.test,
    include: [...SLOW, 'test/{store,budget,reports}/**/*.test.ts'],
    exclude: [],
    globalSetup: ['test/support/postgres-setup.ts'],
    testTimeout: 240_000,
  },
});
