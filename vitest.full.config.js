import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'vitest/config';
import quick, { SLOW } from './vitest.config.js';

/** The files with cases for each engine of the store. `npm test` runs them on SQLite alone. */
const ON_EACH_ENGINE = readdirSync('test', { recursive: true })
  .map((name) => `test/${name}`)
  .filter((file) => file.endsWith('.test.ts') && /\bENGINES\b/.test(readFileSync(file, 'utf8')));

export default defineConfig({
  test: {
    ...quick.test,
    include: [...SLOW, ...ON_EACH_ENGINE],
    exclude: [],
    globalSetup: ['test/support/postgres-setup.ts'],
    testTimeout: 240_000,
  },
});
