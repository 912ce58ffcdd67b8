import { join } from 'node:path';
import { digest } from '../../core/hash.ts';
import type { Engine } from '../engine.ts';
import { connect } from './connection.ts';
import { titleOf } from './faults.ts';
import { holdersAt } from './holders.ts';
import { migrate } from './migrations.ts';

export async function openPostgres(url: string, home?: string): Promise<Engine> {
  const connection = connect(url);
  const holders = holdersAt(url, connection);
  await migrate(connection, titleOf(url)).catch(async (error: unknown) => {
    await connection.close();
    throw error;
  });
  return {
    ...connection,
    ...holders,
    unwrittenFolder: home && join(home, `postgres-${digest(titleOf(url))}-unwritten`),
    async close() {
      await connection.close();
      await holders.leave();
    },
  };
}
