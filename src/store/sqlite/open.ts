import { realpathSync } from 'node:fs';
import type { Engine } from '../engine.ts';
import { connect } from './connection.ts';
import { holdersIn } from './holders.ts';
import { migrate } from './migrations.ts';

export async function openSqlite(path: string): Promise<Engine> {
  const connection = connect(path);
  const holders = holdersIn(`${realpathSync(path)}-holders`);
  await migrate(connection, path).catch(async (error: unknown) => {
    await connection.close();
    throw error;
  });
  return {
    ...connection,
    ...holders,
    unwrittenFolder: `${realpathSync(path)}-unwritten`,
    enrol() {
      connection.assertInPlace();
      return holders.enrol();
    },
    tidy: () => connection.write(holders.removeDeadFiles),
    async close() {
      await connection.close();
      holders.leave();
    },
  };
}
