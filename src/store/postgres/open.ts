import { join } from 'node:path';
import { digest } from '../../lib/hash.ts';
import type { StoreEngine } from '../engine.ts';
import { connect } from './connection.ts';
import { redactUrl } from './errors.ts';
import { createPostgresLiveness } from './liveness.ts';
import { migrate } from './migrations.ts';

export async function openPostgres(url: string, home?: string): Promise<StoreEngine> {
  const connection = connect(url);
  const holders = createPostgresLiveness(url, connection);
  await migrate(connection, redactUrl(url)).catch(async (error: unknown) => {
    await connection.close();
    throw error;
  });
  return {
    ...connection,
    ...holders,
    unwrittenFolder: home && join(home, `postgres-${digest(redactUrl(url))}-unwritten`),
    async close() {
      await connection.close();
      await holders.leave();
    },
  };
}
